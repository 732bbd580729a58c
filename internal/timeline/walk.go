package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

const (
	maxHiddenRun = 10_000 // a page gives up, short, after this many hidden posts in a row
	maxBatch     = 2000
)

// take returns up to limit visible entries beyond cursor, in walking order,
// and the cursor of the rest, which is nil if there is none.
func (r *reading) take(ctx context.Context, cursor feed.Cursor, limit int) (shown []feed.Entry, rest *feed.Cursor, err error) {
	w := &walk{reading: r, origin: cursor, cursor: cursor, passed: make([]feed.Entry, 0, limit+1)}
	if cursor.Direction == feed.Older {
		shown = w.passed // windows lie ahead, so the entries behind may be overwritten
	}
	for i := 0; ; i++ {
		for i == len(w.passed) {
			if w.ended() {
				return shown, nil, nil
			} else if w.hidden >= maxHiddenRun {
				return shown, &w.cursor, nil
			} else if err := w.step(ctx, limit+1-len(shown)); err != nil {
				return nil, nil, err
			}
		}
		e := w.passed[i]
		if e.Original != nil {
			before, err := w.before(ctx, i, limit-len(shown))
			if err != nil {
				return nil, nil, err
			}
			if feed.Judge(&r.reader, e, before) != feed.Visible {
				w.hidden++
				continue
			}
		}
		if len(shown) == limit {
			if limit > 0 {
				cursor.Rank = shown[limit-1].Rank
			}
			return shown, &feed.Cursor{Direction: cursor.Direction, Rank: cursor.Rank}, nil
		}
		shown, w.hidden = append(shown, e), 0
	}
}

// walk lists, as far as it is asked to, the entries beyond a cursor that pass
// every rule but the repost window. Those are what the window counts.
type walk struct {
	*reading
	origin feed.Cursor
	passed []feed.Entry

	cursor  feed.Cursor // everything up to here has been judged
	pending []feed.Rank // the candidates that follow
	last    bool        // no candidate follows those
	steps   int
	hidden  int   // since the last entry shown
	behind  *walk // older than origin, for the windows of a walk towards newer
}

func (w *walk) ended() bool { return w.last && len(w.pending) == 0 }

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
	if w.passed, err = w.view.Hydrate(ctx, w.passed, batch); err != nil {
		return err
	}
	for _, e := range w.passed[kept:] {
		if feed.Judge(&w.reader, e, nil) == feed.Visible {
			w.passed[kept] = e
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

// reach extends the walk to n entries, or to its end.
func (w *walk) reach(ctx context.Context, n int) error {
	for len(w.passed) < n && !w.ended() {
		if err := w.step(ctx, (n-len(w.passed))*5/8+1); err != nil {
			return err
		}
	}
	return nil
}

// before returns the repost window of the i-th entry. It looks as far as it
// must, so the answer never depends on where the page began. ahead is how many
// more entries will probably need theirs.
func (w *walk) before(ctx context.Context, i, ahead int) ([]feed.Entry, error) {
	if w.origin.Direction == feed.Older {
		if end := i + 1 + w.window; len(w.passed) < end && w.window > 0 {
			if err := w.reach(ctx, end+ahead); err != nil {
				return nil, err
			}
		}
		return w.passed[i+1 : min(i+1+w.window, len(w.passed))], nil
	}
	if i >= w.window {
		return w.passed[i-w.window : i], nil
	}
	if w.behind == nil {
		w.behind = &walk{reading: w.reading, cursor: feed.Cursor{Direction: feed.Older, Rank: w.origin.Rank + 1}}
	}
	err := w.behind.reach(ctx, w.window-i)
	return slices.Concat(w.passed[:i], w.behind.passed[:min(w.window-i, len(w.behind.passed))]), err
}
