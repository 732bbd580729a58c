// Package users answers what is about a user rather than about posts: their
// lists of other users, their read marker, and whether their tokens are revoked.
package users

import (
	"context"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Store is what this package needs of Postgres.
type Store interface {
	Related(ctx context.Context, at feed.Point, list feed.UserList, before feed.UserKey, limit int) ([]feed.User, error)
	Marker(ctx context.Context, user feed.UserID) (feed.Marker, error)
	AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (feed.Marker, error)
}

// Service answers for any user.
type Service struct {
	store Store
	log   *recent.Log
}

// New makes a Service. The caller keeps log running.
func New(s Store, log *recent.Log) *Service { return &Service{s, log} }

// Page is a stretch of a list of users, newest account first.
type Page struct {
	Users []feed.User
	Older *feed.Cursor // nil at the end
}

// List pages a list of users. Its cursors hold a user key in Rank, and the list's number in Seen.
func (s *Service) List(ctx context.Context, list feed.UserList, cursor feed.Cursor, limit int) (Page, error) {
	number := numberOf(list)
	if cursor.Seen != number && cursor.Seen != 0 {
		return Page{}, feed.Invalid("cursor belongs to another list of users: send one from this list")
	}
	view, err := s.log.Current(ctx)
	if err != nil {
		return Page{}, err
	}
	found, err := s.store.Related(ctx, view.Point, list, feed.UserKey(cursor.Rank), limit+1)
	if len(found) <= limit {
		return Page{Users: found}, err
	}
	return Page{found[:limit], &feed.Cursor{Direction: feed.Listed, Rank: feed.Rank(found[limit-1].Key), Seen: number}}, nil
}

// numberOf is never 0. It is part of cursors that callers hold, so it must not change.
func numberOf(list feed.UserList) feed.Position {
	return feed.Position(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %t %s", list.Relation, list.Incoming, list.User))) + 1
}

// Marker returns where the user stopped reading.
func (s *Service) Marker(ctx context.Context, user feed.UserID) (feed.Marker, error) {
	if _, err := s.log.Current(ctx); err != nil { // a server that is not ready answers nothing
		return feed.Marker{}, err
	}
	return s.store.Marker(ctx, user)
}

// UnreadFrom returns the cursor that the user's unread posts lie beyond. It is the marker, from this process's
// memory if it is there, so only its Rank is sure to be current.
func (s *Service) UnreadFrom(ctx context.Context, user feed.UserID) (feed.Cursor, error) {
	if _, err := s.log.Current(ctx); err != nil {
		return feed.Cursor{}, err
	}
	marker, err := s.log.Marker(ctx, user, s.store.Marker)
	return marker.Cursor, err
}

// AdvanceMarker moves the marker forward to cursor, and returns where it is. An id that has no user gets none.
func (s *Service) AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (feed.Marker, error) {
	if cursor.Direction != feed.Newer {
		return feed.Marker{}, feed.Invalid("cursor is not a newer cursor: send a page's newer cursor")
	}
	// Stop it at the head of the log. A marker never moves back, so one in the future would hide new posts.
	view, err := s.log.CatchUp(ctx, feed.Position(cursor.Rank))
	if err != nil {
		return feed.Marker{}, err
	}
	cursor.Rank = min(cursor.Rank, feed.Rank(view.Position))
	marker, err := s.store.AdvanceMarker(ctx, user, cursor)
	if marker.Set {
		recent.AwaitMarkerMove()
	}
	return marker, err
}

// IsRevoked reports whether an erasure has revoked a token of the user's. It knows of every erasure that an earlier read has seen.
func (s *Service) IsRevoked(ctx context.Context, user feed.UserID, issued time.Time) (bool, error) {
	_, err := s.log.Current(ctx)
	return feed.Revoked(issued, s.log.ErasedAt(user.Hash())) || feed.Revoked(issued, s.log.ErasedAt(feed.EveryUser)), err
}
