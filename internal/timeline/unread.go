package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// MaxUnread is where counting stops.
const MaxUnread = 500

// Unread is how many entries lie beyond a reader's marker.
type Unread struct {
	Count int  `json:"count"`
	More  bool `json:"more"`
}

// Marker returns where the user stopped reading. ok is false if they never said.
func (s *Service) Marker(ctx context.Context, user feed.UserID) (marker feed.Cursor, ok bool, err error) {
	return s.store.Marker(ctx, user)
}

// AdvanceMarker moves the marker forward to cursor, and returns where it is.
func (s *Service) AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (feed.Cursor, error) {
	if cursor.Direction != feed.Newer {
		return cursor, feed.Invalid("cursor is not a newer cursor: send a page's newer cursor")
	}
	// A marker never moves back, so one from the future would stay wrong.
	view, err := s.log.Await(ctx, feed.Position(cursor.Rank))
	if err != nil {
		return cursor, err
	}
	cursor.Rank = min(cursor.Rank, feed.Rank(view.Position))
	return s.store.AdvanceMarker(ctx, user, cursor)
}

// Unread counts the entries newer than the user's marker.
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
		entries, rest, err := r.take(ctx, marker, MaxUnread)
		return Unread{len(entries), rest != nil}, r, err
	})
}
