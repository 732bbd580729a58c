package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

const (
	// A walk gives up after this many hidden posts in a row, and a repost window looks past no more than this many.
	maxHidden = 10_000
	maxBatch  = 2000
)

// take returns up to limit visible entries beyond cursor, in walking order,
// and the cursor of the rest, which is nil if there is none.
func (r *pageReader) take(ctx context.Context, cursor feed.Cursor, limit int) (shown []feed.Entry, rest *feed.Cursor, err error) {
	// One entry more than the limit shows whether there is a rest.
	w, n := r.newWalk(cursor, limit+1), 0
	for ; w.next(ctx, limit+1-n); n++ {
		if n == limit {
			return w.firstFound(n), &feed.Cursor{Direction: cursor.Direction, Rank: cursor.Rank}, nil
		}
		cursor.Rank = w.entry.Rank
	}
	if w.err != nil {
		return nil, nil, w.err
	} else if w.gaveUp {
		rest = &w.cursor
	}
	return w.firstFound(n), rest, nil
}

// firstFound ends the walk, and returns the first n entries that next found. It reuses passed, so a page is not copied.
func (w *walk) firstFound(n int) []feed.Entry {
	found := w.passed
	if len(w.leftOut) > 0 {
		found = slices.DeleteFunc(found, func(e feed.Entry) bool { return w.leftOut[e.Rank] })
	}
	clear(found[n:]) // or the page would keep those posts in memory
	return found[:n]
}

// walk goes through the visible entries of a timeline from a cursor, in the manner of a bufio.Scanner.
//
// It has two stages. fill judges candidates a batch at a time, and appends those that pass to passed.
// next takes them from there one by one and applies the repost window, for which it may need to fill further ahead.
type walk struct {
	*pageReader
	start      feed.Cursor
	stopAt     feed.Rank // if set, the walk ends just short of this
	othersOnly bool      // skip the viewer's own posts

	// What next found.
	entry  feed.Entry
	gaveUp bool // at cursor, after maxHidden hidden posts in a row
	err    error

	// The first stage.
	cursor       feed.Cursor // every candidate up to here has been judged
	pending      batch       // the candidates that follow
	fills        int
	passed       []feed.Entry // visible but for the repost window, so these are what that counts
	hidden       int32        // the candidates that did not pass
	hiddenBefore []int32      // what hidden was at each entry of passed

	// The second stage.
	taken        int                // the entries of passed that next has dealt with
	hiddenAtLast int32              // what hidden was at the last entry that next found
	skipped      int32              // the entries of passed that next has left out since then
	leftOut      map[feed.Rank]bool // all that next has left out
	behind       *walk              // goes older from start, for the first repost windows of a walk towards newer
}

func (r *pageReader) newWalk(start feed.Cursor, expected int) *walk {
	return &walk{pageReader: r, start: start, cursor: start, passed: make([]feed.Entry, 0, expected), hiddenBefore: make([]int32, 0, expected)}
}

// next finds the next visible entry. It returns false at the end, after an error,
// or when it gives up. want is how many entries the caller still expects to ask for.
func (w *walk) next(ctx context.Context, want int) bool {
	for w.haveUntaken(ctx, want) {
		i := w.taken
		if w.entry, w.taken = w.passed[i], i+1; w.reachedStop(w.entry.Rank) {
			return false
		}
		skip := w.othersOnly && w.entry.Post.Author == w.viewer.Key
		if !skip && w.entry.Original != nil && w.timeline.RepostWindow > 0 {
			var window []feed.Entry
			if window, w.err = w.repostWindow(ctx, i, want-1); w.err != nil {
				return false
			}
			skip = feed.Repeats(w.entry, window)
		}
		if !skip {
			w.hiddenAtLast, w.skipped = w.hiddenBefore[i], 0
			return true
		}
		if w.leftOut == nil {
			w.leftOut = map[feed.Rank]bool{}
		}
		w.leftOut[w.entry.Rank] = true
		w.skipped++
	}
	return false
}

// haveUntaken fills passed until it has an entry that next has not dealt with, if it can.
func (w *walk) haveUntaken(ctx context.Context, want int) bool {
	for w.taken == len(w.passed) {
		if w.ended() || w.reachedStop(w.cursor.Rank) || (len(w.pending.ranks) > 0 && w.reachedStop(w.pending.ranks[0])) {
			return false
		}
		if w.gaveUp = w.hidden-w.hiddenAtLast+w.skipped >= maxHidden; w.gaveUp {
			return false
		}
		if w.err = w.fill(ctx, want); w.err != nil {
			return false
		}
	}
	return true
}

func (w *walk) ended() bool { return w.pending.last && len(w.pending.ranks) == 0 }

func (w *walk) reachedStop(rank feed.Rank) bool {
	if w.start.Direction == feed.Older {
		return rank <= w.stopAt
	}
	return w.stopAt != 0 && rank >= w.stopAt
}

// fill judges some more candidates. want is a guess at how many will do.
// Each further call doubles the guess, so that a run of hidden posts takes few round trips.
func (w *walk) fill(ctx context.Context, want int) (err error) {
	if w.maxExamined > 0 && w.examined > w.maxExamined {
		return errLongRead
	}
	if w.fills > 0 {
		if err := w.checkDeadline(ctx); err != nil {
			return err
		}
		want = min(max(want, 4)<<min(w.fills, 10), maxBatch)
	}
	w.fills++
	if len(w.pending.ranks) == 0 {
		if w.pending, err = w.candidates(ctx, w.cursor.Span(max(want, w.minFetch))); err != nil || len(w.pending.ranks) == 0 {
			return err
		}
	}
	ranks := w.pending.ranks[:min(want, len(w.pending.ranks))]
	if w.reachedStop(ranks[len(ranks)-1]) && !w.reachedStop(w.cursor.Rank) { // only a repost window needs those beyond the stop
		ranks = ranks[:max(slices.IndexFunc(ranks, w.reachedStop), 1)]
	}
	w.pending.ranks, w.cursor.Rank = w.pending.ranks[len(ranks):], ranks[len(ranks)-1]
	w.examined += len(ranks)

	// The entries are appended to passed, and then those that fail are squeezed out.
	kept := len(w.passed)
	if w.passed, err = w.hydrate(ctx, w.passed, ranks); err != nil {
		return err
	}
	w.hiddenBefore = slices.Grow(w.hiddenBefore, len(ranks))
	for _, e := range w.passed[kept:] {
		if w.judge(e) == feed.Visible {
			w.passed[kept], w.hiddenBefore = e, append(w.hiddenBefore, w.hidden)
			kept++
		} else {
			w.hidden++
			w.exactFrom = max(w.exactFrom, e.DeletedAt())
		}
	}
	w.passed = w.passed[:kept]
	return nil
}
