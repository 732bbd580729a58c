package recent

import (
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// sourceIndex holds the newest ranks of one kind of post, by source. With it, the cost
// of completing a timeline depends on its sources, and not on how much has been posted since.
type sourceIndex struct {
	kind   feed.ChangeKind
	byKey  map[feed.SourceKey]sourceRanks
	cap    int           // of one source's ranks
	start  feed.Position // posts up to here have been removed
	newest feed.Position
}

type sourceRanks struct {
	newest    feed.Position
	ranks     []feed.Rank   // ascending
	dropped   feed.Rank     // the highest rank that did not fit
	backdated feed.Position // the last post whose rank is not its position
}

func newSourceIndex(kind feed.ChangeKind, timelineCap int) sourceIndex {
	return sourceIndex{kind: kind, byKey: map[feed.SourceKey]sourceRanks{}, cap: timelineCap}
}

// add ignores a change of another kind, as remove does.
func (x *sourceIndex) add(c *feed.Change) {
	if c.Kind != x.kind {
		return
	}
	source := x.byKey[c.Source()]
	x.newest, source.newest = max(x.newest, c.Position), max(source.newest, c.Position)
	if feed.Position(c.Rank) != c.Position {
		source.backdated = max(source.backdated, c.Position)
	}
	i, _ := slices.BinarySearch(source.ranks, c.Rank)
	if source.ranks = slices.Insert(source.ranks, i, c.Rank); len(source.ranks) > x.cap {
		source.dropped, source.ranks = max(source.dropped, source.ranks[0]), source.ranks[1:]
	}
	x.byKey[c.Source()] = source
}

// remove forgets the oldest change in the index.
func (x *sourceIndex) remove(c *feed.Change) {
	if c.Kind != x.kind {
		return
	}
	x.start = c.Position
	if source := x.byKey[c.Source()]; source.newest == c.Position {
		delete(x.byKey, c.Source())
	} else if i, found := slices.BinarySearch(source.ranks, c.Rank); found {
		source.ranks = slices.Delete(source.ranks, i, i+1)
		x.byKey[c.Source()] = source
	}
}

// expire forgets most of the posts up to horizon.
func (x *sourceIndex) expire(horizon feed.Position) {
	for key, source := range x.byKey {
		if source.newest <= horizon {
			delete(x.byKey, key)
		} else {
			source.ranks = source.since(horizon)
			x.byKey[key] = source
		}
	}
}

// since returns the ranks of the posts after a position, and perhaps some others.
func (s *sourceRanks) since(position feed.Position) []feed.Rank {
	if s.backdated > position || len(s.ranks) == 0 || s.ranks[0] > feed.Rank(position) {
		return s.ranks
	}
	i, _ := slices.BinarySearch(s.ranks, feed.Rank(position)+1)
	return s.ranks[i:]
}

// merge adds the posts that sources have had after a position.
// If a source has had more since then than are kept, the floor rises to the oldest that is.
func (x *sourceIndex) merge(c feed.Candidates, span feed.Span, sources feed.SourceSet, after feed.Position) feed.Candidates {
	for i := range sources.Len() {
		source := x.byKey[sources.At(i)]
		if source.newest <= after {
			continue
		}
		c.Ranks = span.Merge(c.Ranks, source.since(after))
		if source.dropped != 0 && max(feed.Position(source.dropped), source.backdated) > after {
			c.Floor = max(c.Floor, source.dropped+1)
		}
	}
	return c
}
