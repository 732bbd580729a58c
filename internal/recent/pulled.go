package recent

import (
	"slices"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

// pulledAuthors holds the newest ranks of the authors whose posts are never fanned out.
type pulledAuthors struct {
	byKey  map[feed.UserKey]*pulledAuthor
	cap    int
	newest feed.Position
}

type pulledAuthor struct {
	newest    feed.Position
	ranks     []feed.Rank   // ascending
	dropped   feed.Rank     // the highest rank that did not fit
	backdated feed.Position // the last post whose rank is not its position
}

func newPulledAuthors(cfg config.Config) pulledAuthors {
	return pulledAuthors{byKey: map[feed.UserKey]*pulledAuthor{}, cap: cfg.TimelineCap}
}

func (p *pulledAuthors) add(c feed.Change) {
	a := p.byKey[c.Key]
	if a == nil {
		a = new(pulledAuthor)
		p.byKey[c.Key] = a
	}
	p.newest, a.newest = max(p.newest, c.Position), max(a.newest, c.Position)
	if feed.Position(c.Rank) != c.Position {
		a.backdated = max(a.backdated, c.Position)
	}
	i, _ := slices.BinarySearch(a.ranks, c.Rank)
	if a.ranks = slices.Insert(a.ranks, i, c.Rank); len(a.ranks) > p.cap {
		a.dropped, a.ranks = max(a.dropped, a.ranks[0]), a.ranks[1:]
	}
}

func (p *pulledAuthors) expire(horizon feed.Position) {
	for key, a := range p.byKey {
		if a.newest <= horizon {
			delete(p.byKey, key)
		} else if a.backdated <= horizon {
			i, _ := slices.BinarySearch(a.ranks, feed.Rank(horizon))
			a.ranks = a.ranks[i:]
		}
	}
}

// merge adds the followed authors' pulled posts that a timeline built at built
// may lack. An author who has had more since than fit is one more floor.
func (p *pulledAuthors) merge(ranks []feed.Rank, span feed.Span, follows feed.KeySet, built feed.Position) (_ []feed.Rank, floor feed.Rank) {
	if p.newest <= built {
		return ranks, feed.MinRank
	}
	for i := range follows.Len() {
		a := p.byKey[follows.At(i)]
		if a == nil || a.newest <= built {
			continue
		}
		ranks = span.Merge(ranks, a.ranks)
		if a.dropped != 0 && max(feed.Position(a.dropped), a.backdated) > built {
			floor = max(floor, a.dropped+1)
		}
	}
	return ranks, floor
}
