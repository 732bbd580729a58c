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

// Marker returns where the user stopped reading. ok is false if they never said.
func (s *Service) Marker(ctx context.Context, user feed.UserID) (marker feed.Cursor, ok bool, err error) {
	if _, err := s.log.Current(ctx); err != nil {
		return marker, false, err
	}
	return s.store.Marker(ctx, user)
}

// AdvanceMarker moves the marker forward to cursor, and returns where it is. An id that has no user gets none, and ok is false.
func (s *Service) AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (marker feed.Cursor, ok bool, err error) {
	if cursor.Direction != feed.Newer {
		return marker, false, feed.Invalid("cursor is not a newer cursor: send a page's newer cursor")
	}
	// A marker never moves back, so one from the future would stay wrong.
	view, err := s.log.Await(ctx, feed.Position(cursor.Rank))
	if err != nil {
		return marker, false, err
	}
	cursor.Rank = min(cursor.Rank, feed.Rank(view.Position))
	return s.store.AdvanceMarker(ctx, user, cursor)
}

// Unread counts other people's entries that are newer than the user's marker.
func (s *Service) Unread(ctx context.Context, user feed.UserID) (Unread, error) {
	marker, _, err := s.store.Marker(ctx, user)
	if err != nil {
		return Unread{}, err
	}
	return consistently(ctx, s, func(view *recent.View) (Unread, *reading, error) {
		r, err := s.open(ctx, view, user, marker.Span(s.FirstFill()))
		if err != nil {
			return Unread{}, nil, err
		}
		unread, err := r.unread(ctx, marker)
		return unread, r, err
	})
}

// unread counts up from the marker. If a run of hidden posts stops that, it counts down from the top to the same place.
func (r *reading) unread(ctx context.Context, marker feed.Cursor) (Unread, error) {
	w := r.newWalk(marker, 0)
	n, err := w.countOthers(ctx, MaxUnread+1)
	if err == nil && w.gaveUp {
		stoppedAt := w.cursor.Rank
		w = r.newWalk(feed.Top, 0)
		w.lowest = stoppedAt
		var above int
		above, err = w.countOthers(ctx, MaxUnread+1-n)
		n += above
	}
	return Unread{Count: min(n, MaxUnread), More: n > MaxUnread || w.gaveUp}, err
}

func (w *walk) countOthers(ctx context.Context, limit int) (n int, err error) {
	w.othersOnly = true
	for ; n < limit; n++ {
		if _, found, err := w.next(ctx, limit-n); !found {
			return n, err
		}
	}
	return n, nil
}
