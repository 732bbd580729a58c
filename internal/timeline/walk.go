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
func (r *reading) take(ctx context.Context, cursor feed.Cursor, limit int) (shown []feed.Entry, rest *feed.Cursor, err error) {
	w := r.newWalk(cursor, limit+1)
	if cursor.Direction == feed.Older {
		shown = w.passed // windows lie ahead, so the entries behind may be overwritten
	}
	for {
		e, found, err := w.next(ctx, limit+1-len(shown))
		switch {
		case err != nil:
			return nil, nil, err
		case !found && w.gaveUp:
			return shown, &w.cursor, nil
		case !found:
			return shown, nil, nil
		case len(shown) < limit:
			shown = append(shown, e)
			continue
		case limit > 0:
			cursor.Rank = shown[limit-1].Rank
		}
		return shown, &feed.Cursor{Direction: cursor.Direction, Rank: cursor.Rank}, nil
	}
}

// walk goes through a timeline from a cursor, as far as it is asked to.
type walk struct {
	*reading
	origin     feed.Cursor
	lowest     feed.Rank // a walk towards older ends above this
	othersOnly bool      // the reader's own posts are skipped

	cursor  feed.Cursor // every candidate up to here has been judged
	pending []feed.Rank // the candidates that follow
	last    bool        // no candidate follows those
	steps   int

	// passed holds the entries that pass every rule but the repost window, which are what the window counts.
	passed       []feed.Entry
	hidden       int32   // the candidates that did not pass
	hiddenBefore []int32 // what hidden was at each entry of passed
	behind       *walk   // older than origin, for the windows of a walk towards newer

	taken    int   // the entries of passed that next has dealt with
	runStart int32 // what hidden was at the last entry that next returned
	skipped  int32 // the entries of passed that next has left out since then
	gaveUp   bool
}

func (r *reading) newWalk(from feed.Cursor, expected int) *walk {
	return &walk{reading: r, origin: from, cursor: from, passed: make([]feed.Entry, 0, expected), hiddenBefore: make([]int32, 0, expected)}
}

func (w *walk) ended() bool { return w.last && len(w.pending) == 0 }

// next returns the next visible entry. If it finds none, the walk has either
// ended or given up at w.cursor. want is how many more the caller expects to ask for.
func (w *walk) next(ctx context.Context, want int) (e feed.Entry, found bool, err error) {
	for {
		for w.taken == len(w.passed) {
			if w.ended() || (w.origin.Direction == feed.Older && w.cursor.Rank <= w.lowest) {
				return e, false, nil
			}
			if w.gaveUp = w.hidden-w.runStart+w.skipped >= maxHidden; w.gaveUp {
				return e, false, nil
			}
			if err := w.step(ctx, want); err != nil {
				return e, false, err
			}
		}
		i := w.taken
		if e, w.taken = w.passed[i], i+1; e.Rank <= w.lowest {
			return e, false, nil
		}
		shows, err := w.shows(ctx, i, want-1)
		if shows || err != nil {
			w.runStart, w.skipped = w.hiddenBefore[i], 0
			return e, shows, err
		}
		w.skipped++
	}
}

// shows applies the remaining rules to the i-th entry that passed.
func (w *walk) shows(ctx context.Context, i, ahead int) (bool, error) {
	e := w.passed[i]
	switch {
	case w.othersOnly && e.Post.Author == w.reader.Key:
		return false, nil
	case e.Original == nil || w.window == 0:
		return true, nil
	}
	before, err := w.before(ctx, i, ahead)
	return err == nil && feed.Judge(&w.reader, e, before) == feed.Visible, err
}

// step judges some more candidates. want is a guess at how many will do; each
// time that proves too few, it is doubled.
func (w *walk) step(ctx context.Context, want int) (err error) {
	if w.steps > 0 {
		if err := w.inTime(ctx); err != nil {
			return err
		}
		want = min(max(want, 4)<<min(w.steps, 10), maxBatch)
	}
	w.steps++
	if len(w.pending) == 0 {
		if w.pending, w.last, err = w.candidates(ctx, w.cursor.Span(max(want, w.fetch))); err != nil {
			return err
		}
	}
	batch := w.pending[:min(want, len(w.pending))]
	if len(batch) == 0 {
		return nil
	}
	kept := len(w.passed)
	if w.passed, err = w.hydrate(ctx, w.passed, batch); err != nil {
		return err
	}
	for _, e := range w.passed[kept:] {
		if feed.Judge(&w.reader, e, nil) == feed.Visible {
			w.passed[kept], w.hiddenBefore = e, append(w.hiddenBefore, w.hidden)
			kept++
		} else {
			w.hidden++
			w.noteDeletes(e)
		}
	}
	w.passed, w.pending = w.passed[:kept], w.pending[len(batch):]
	w.cursor.Rank = batch[len(batch)-1]
	w.hydrated += len(batch)
	return nil
}

// before returns the repost window of the i-th entry that passed. It looks as far
// as it must, so the answer never depends on where the page began. ahead is how
// many more entries will probably need theirs.
func (w *walk) before(ctx context.Context, i, ahead int) ([]feed.Entry, error) {
	if w.origin.Direction == feed.Older {
		return w.stretch(ctx, i+1, w.window, ahead, w.hiddenBefore[i]+maxHidden)
	}
	first := max(i-w.window, 0)
	for w.hiddenBefore[i]-w.hiddenBefore[first] >= maxHidden {
		first++
	}
	if i >= w.window || w.hiddenBefore[i] >= maxHidden {
		return w.passed[first:i], nil
	}
	if w.behind == nil {
		w.behind = w.newWalk(feed.Cursor{Direction: feed.Older, Rank: w.origin.Rank + 1}, w.window)
	}
	older, err := w.behind.stretch(ctx, 0, w.window-i, 0, maxHidden-w.hiddenBefore[i])
	return slices.Concat(w.passed[:i], older), err
}

// stretch returns up to n entries of passed from the first-th on, but none that lies past
// hiddenLimit hidden candidates. If it must extend the walk, it goes for spare entries more.
func (w *walk) stretch(ctx context.Context, first, n, spare int, hiddenLimit int32) ([]feed.Entry, error) {
	if len(w.passed) < first+n {
		for goal := first + n + spare; len(w.passed) < goal && w.hidden < hiddenLimit && !w.ended(); {
			if err := w.step(ctx, (goal-len(w.passed))*5/8+1); err != nil {
				return nil, err
			}
		}
	}
	end := min(first+n, len(w.passed))
	for end > first && w.hiddenBefore[end-1] >= hiddenLimit {
		end--
	}
	return w.passed[first:end], nil
}
