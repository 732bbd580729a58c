package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// KeyOf returns the user's key, or feed.Nobody.
func (s *Store) KeyOf(ctx context.Context, need feed.Point, user feed.UserID) (feed.UserKey, error) {
	return collectOne(ctx, s, query{s.lookups, need,
		`SELECT coalesce((SELECT key FROM feedline.users WHERE id = $1), 0)`, []any{user}}, pgx.RowTo[feed.UserKey])
}

// EraseUser hides everything of a user at once. Sweep removes the rows.
func (s *Store) EraseUser(ctx context.Context, user feed.UserID) (feed.Position, error) {
	o, err := s.committer.write(ctx, request{Op: "erase", Actor: user})
	return o.Position, err
}
