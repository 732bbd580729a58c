package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// MaxUnread is where counting stops.
const MaxUnread = 500

// Unread is how many of other people's entries lie beyond a reader's marker.
type Unread struct {
	Count int  `json:"count"`
	More  bool `json:"more"` // there may be others
}

// Unread counts other people's entries that are newer than the user's marker.
func (s *Service) Unread(ctx context.Context, user feed.UserID, marker feed.Cursor) (Unread, error) {
	open := func(view *recent.View) (*pageReader, error) {
		return s.openHome(ctx, view, user, marker.Span(s.InitialDepth()))
	}
	return readAtOnePosition(ctx, s.log, open, func(r *pageReader) (Unread, error) { return r.unread(ctx, marker) })
}

// unread counts up from the marker. If a run of hidden posts stops that, it counts down from the top to the same place.
func (r *pageReader) unread(ctx context.Context, marker feed.Cursor) (Unread, error) {
	w := r.newWalk(marker, 0)
	n := w.countOthers(ctx, MaxUnread+1)
	if w.gaveUp {
		stoppedAt := w.cursor.Rank
		w = r.newWalk(feed.Top, 0)
		w.stopAt = stoppedAt
		n += w.countOthers(ctx, MaxUnread+1-n)
	}
	return Unread{Count: min(n, MaxUnread), More: n > MaxUnread || w.gaveUp}, w.err
}

func (w *walk) countOthers(ctx context.Context, limit int) (n int) {
	w.othersOnly = true
	for n < limit && w.next(ctx, limit-n) {
		n++
	}
	return n
}
