package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// maxExtended is the size up to which a window takes in what Postgres has below it. That is enough for any usual unread count.
const maxExtended = 2 * MaxUnread

// batch is the first ranks of a span that may be in the timeline, in walking order and with no gap.
type batch struct {
	ranks []feed.Rank
	last  bool // the span has no others
}

// candidates returns the next batch of a span.
func (r *pageReader) candidates(ctx context.Context, span feed.Span) (batch, error) {
	b, err := r.aboveFloor(span)
	if err != nil {
		return batch{}, err
	}
	// floor: below it, the same span goes on in Postgres.
	if crossesFloor := span.After+1 < r.floor; crossesFloor {
		if span.Direction == feed.Older && len(b.ranks) > 0 {
			return batch{b.ranks, false}, nil // these may fill the page; if not, the next span starts at the floor
		}
		if b, err = r.belowFloor(ctx, span); err != nil {
			return batch{}, err
		}
	}

	// Either store may be ahead of the view. A newer cursor must not pass those ranks, or it would skip their posts.
	if span.Direction == feed.Newer {
		if i, _ := slices.BinarySearch(b.ranks, feed.Rank(r.view.Position)+1); i < len(b.ranks) {
			return batch{b.ranks[:i], true}, nil
		}
	}
	return b, nil
}

// aboveFloor merges the window's ranks with the recent ones, which may raise the floor.
func (r *pageReader) aboveFloor(span feed.Span) (batch, error) {
	startsAbove := span.Before > r.floor
	if span.Direction == feed.Newer {
		startsAbove = span.After+1 >= r.floor
	}
	if r.window == nil || !startsAbove {
		return batch{last: true}, nil
	}
	cutShort := span.Before > r.window.before
	if cutShort && span.Direction == feed.Older {
		return batch{}, errPartialWindow
	}
	span.Before = min(span.Before, r.window.before)
	merged := r.view.Merge(r.window.answer(span), span, r.timeline.Sources, r.window.coverage)
	r.floor = max(r.floor, merged.Floor)
	ranks := slices.DeleteFunc(merged.Ranks, func(rank feed.Rank) bool { return rank < r.floor })
	if cutShort && len(ranks) == 0 {
		return batch{}, errPartialWindow
	}
	return batch{ranks, len(ranks) < span.Limit && !cutShort}, nil
}

// belowFloor asks Postgres, unless a larger window would do.
func (r *pageReader) belowFloor(ctx context.Context, span feed.Span) (batch, error) {
	w := r.window
	windowEnded := w != nil && r.floor == w.floor()
	ranOff := windowEnded && span.Direction == feed.Older && span.Before == r.floor
	switch {
	case windowEnded && w.more:
		return batch{}, errPartialWindow
	case ranOff && r.mayRefill:
		return batch{}, errShortTimeline
	}
	answer, err := r.store.Ranks(ctx, r.view.Point, r.viewer.ID, r.timeline.SourcesFor(&r.viewer), span)
	if err != nil {
		return batch{}, err
	}
	r.origin, r.exactFrom = FromPostgres, max(r.exactFrom, answer.ExactFrom)
	b := batch{answer.Items, len(answer.Items) < span.Limit}
	if ranOff && r.readers != nil && len(w.ranks) > 0 && len(w.ranks) < maxExtended && answer.ExactFrom <= r.view.Position {
		r.window = w.extended(b, r.view.Point)
		r.floor = r.window.floor()
		r.readers.put(r.window)
	}
	return b, nil
}
