package recent

import (
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// pulledSources holds the newest ranks of the sources whose posts are never fanned out.
type pulledSources struct {
	byKey  map[feed.SourceKey]*pulledSource
	cap    int
	newest feed.Position
}

type pulledSource struct {
	newest    feed.Position
	ranks     []feed.Rank   // ascending
	dropped   feed.Rank     // the highest rank that did not fit
	backdated feed.Position // the last post whose rank is not its position
}

func newPulledSources(timelineCap int) pulledSources {
	return pulledSources{byKey: map[feed.SourceKey]*pulledSource{}, cap: timelineCap}
}

func (p *pulledSources) add(c feed.Change) {
	source := p.byKey[c.Source()]
	if source == nil {
		source = new(pulledSource)
		p.byKey[c.Source()] = source
	}
	p.newest, source.newest = max(p.newest, c.Position), max(source.newest, c.Position)
	if feed.Position(c.Rank) != c.Position {
		source.backdated = max(source.backdated, c.Position)
	}
	i, _ := slices.BinarySearch(source.ranks, c.Rank)
	if source.ranks = slices.Insert(source.ranks, i, c.Rank); len(source.ranks) > p.cap {
		source.dropped, source.ranks = max(source.dropped, source.ranks[0]), source.ranks[1:]
	}
}

func (p *pulledSources) expire(horizon feed.Position) {
	for key, source := range p.byKey {
		if source.newest <= horizon {
			delete(p.byKey, key)
		} else if source.backdated <= horizon {
			i, _ := slices.BinarySearch(source.ranks, feed.Rank(horizon))
			source.ranks = source.ranks[i:]
		}
	}
}

// merge adds the pulled posts of sources that a timeline built at built may lack.
// If a source has had more posts since then than are kept, the floor rises to the oldest that is.
func (p *pulledSources) merge(c feed.Candidates, span feed.Span, sources feed.SourceSet, built feed.Position) feed.Candidates {
	if p.newest <= built {
		return c
	}
	for i := range sources.Len() {
		source := p.byKey[sources.At(i)]
		if source == nil || source.newest <= built {
			continue
		}
		c.Ranks = span.Merge(c.Ranks, source.ranks)
		if source.dropped != 0 && max(feed.Position(source.dropped), source.backdated) > built {
			c.Floor = max(c.Floor, source.dropped+1)
		}
	}
	return c
}
