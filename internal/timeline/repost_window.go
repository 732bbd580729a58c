package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// repostWindow returns the entries just older than the i-th of passed. It looks beyond the
// page if it must, so that whether a repost shows never depends on where the page began.
// ahead is how many more entries will probably need their windows.
func (w *walk) repostWindow(ctx context.Context, i, ahead int) ([]feed.Entry, error) {
	size := w.timeline.RepostWindow
	if w.start.Direction == feed.Older { // older entries lie ahead
		return w.lookAhead(ctx, i+1, size, ahead, w.hiddenBefore[i]+maxHidden)
	}

	// Older entries lie behind: first those that the walk has passed, and then those before its start.
	first := max(i-size, 0)
	for w.hiddenBefore[i]-w.hiddenBefore[first] >= maxHidden {
		first++
	}
	if i >= size || w.hiddenBefore[i] >= maxHidden {
		return w.passed[first:i], nil
	}
	if w.behind == nil {
		w.behind = w.newWalk(feed.Cursor{Direction: feed.Older, Rank: w.start.Rank + 1}, size)
	}
	older, err := w.behind.lookAhead(ctx, 0, size-i, 0, maxHidden-w.hiddenBefore[i])
	return slices.Concat(w.passed[:i], older), err
}

// lookAhead returns up to n entries of passed from index first on, but none that lies past
// hiddenLimit hidden candidates. If it has to fill passed, it tries for spare entries more.
func (w *walk) lookAhead(ctx context.Context, first, n, spare int, hiddenLimit int32) ([]feed.Entry, error) {
	if len(w.passed) < first+n {
		for goal := first + n + spare; len(w.passed) < goal && w.hidden < hiddenLimit && !w.ended(); {
			// Ask for a quarter more than is missing, since some will be hidden. fill doubles the guess, hence 5/8 and not 5/4.
			if err := w.fill(ctx, (goal-len(w.passed))*5/8+1); err != nil {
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
