package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// MaxUnread is where counting stops.
const MaxUnread = 500

// usualUnread is how many candidates a count takes at first.
const usualUnread = 64

// Unread is how many of other people's entries lie beyond a reader's marker.
type Unread struct {
	Count int  `json:"count"`
	More  bool `json:"more"` // there may be others
}

// Unread counts other people's entries that are newer than the user's marker.
func (s *Service) Unread(ctx context.Context, user feed.UserID, marker feed.Cursor) (Unread, error) {
	h := homeRead{Service: s, user: user, want: cache.Whole}
	return readHome(ctx, h, func(r *pageReader) (Unread, error) { return r.unread(ctx, marker) })
}

// unread counts down from the top, where the posts are in memory. If a run of
// hidden posts stops that, it counts up from the marker to the same place.
func (r *pageReader) unread(ctx context.Context, marker feed.Cursor) (Unread, error) {
	w := r.newWalk(feed.Top, usualUnread)
	w.stopAt = marker.Rank
	n := w.countOthers(ctx, MaxUnread+1)
	if w.gaveUp {
		stoppedAt := w.cursor.Rank
		w = r.newWalk(marker, 0)
		w.stopAt = stoppedAt
		n += w.countOthers(ctx, MaxUnread+1-n)
	}
	return Unread{Count: min(n, MaxUnread), More: n > MaxUnread || w.gaveUp}, w.err
}

func (w *walk) countOthers(ctx context.Context, limit int) (n int) {
	w.othersOnly = true
	for n < limit && w.next(ctx, min(limit-n, usualUnread)) {
		n++
	}
	return n
}
