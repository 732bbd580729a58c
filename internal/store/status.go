package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Backlog returns how many changes follow a position, and how long the first of them has waited.
func (s *Store) Backlog(ctx context.Context, after feed.Position) (changes int64, waited time.Duration, err error) {
	err = s.jobs.QueryRow(ctx, `
		SELECT count(*), greatest(now() - min(logged_at), '0') FROM feedline.changes WHERE position > $1`,
		int64(after)).Scan(&changes, &waited)
	return changes, waited, err
}

// PulledAuthors counts the authors with a pulled post after a position.
func (s *Store) PulledAuthors(ctx context.Context, after feed.Position) (n int64, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT count(DISTINCT author) FROM feedline.posts WHERE pulled AND position > $1`, int64(after)).Scan(&n)
	return n, err
}

// LiveUsers returns the users that have the given keys, which erased ones do not.
func (s *Store) LiveUsers(ctx context.Context, keys []feed.UserKey) ([]feed.User, error) {
	rows, _ := s.jobs.Query(ctx, `SELECT key, id FROM feedline.users WHERE key = ANY ($1) ORDER BY key`, convert[int64](keys))
	return pgx.CollectRows(rows, pgx.RowToStructByName[feed.User])
}
