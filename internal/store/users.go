package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// KeyOf returns the user's key, or feed.Nobody.
func (s *Store) KeyOf(ctx context.Context, at feed.Point, user feed.UserID) (feed.UserKey, error) {
	return collectOne(ctx, s, query{s.lookups, at,
		`SELECT coalesce((SELECT key FROM feedline.users WHERE id = $1), 0)`, []any{user}}, pgx.RowTo[feed.UserKey])
}
