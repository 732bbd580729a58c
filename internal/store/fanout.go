package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Followers returns the authors' followers in the given partitions, and the
// position of the snapshot they were read in.
func (s *Store) Followers(ctx context.Context, authors []feed.UserKey, partitions []feed.Partition) (map[feed.UserKey][]feed.UserID, feed.Point, error) {
	var mask int64
	for _, p := range partitions {
		mask |= 1 << p
	}
	var (
		seen      feed.Point
		author    feed.UserKey
		ids       string
		followers = make(map[feed.UserKey][]feed.UserID, len(authors))
	)
	rows, _ := s.jobs.Query(ctx, `
		SELECT s.generation, (SELECT feedline.head()), coalesce(f.author, 0), coalesce(f.ids, '')
		FROM feedline.log_state s LEFT JOIN feedline.followers($1, $2) f ON true`, convert[int64](authors), mask)
	_, err := pgx.ForEachRow(rows, []any{(*string)(&seen.Generation), (*int64)(&seen.Position), (*int64)(&author), &ids}, func() error {
		for id := range strings.Lines(ids) {
			followers[author] = append(followers[author], feed.UserID(strings.TrimSuffix(id, "\n")))
		}
		return nil
	})
	return followers, seen, err
}

// WorkerID names one fan-out worker for as long as it runs.
type WorkerID string

// Heartbeat records that a worker is alive, and returns its place among the n
// that have sent one within the timeout.
func (s *Store) Heartbeat(ctx context.Context, id WorkerID, timeout time.Duration) (place, n int, err error) {
	alive, err := write(ctx, s, statement{s.jobs, `
		WITH me AS (INSERT INTO feedline.workers VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET heartbeat_at = now()),
		dead AS (DELETE FROM feedline.workers WHERE id IN (
			SELECT id FROM feedline.workers WHERE id <> $1 AND heartbeat_at < now() - interval '1 minute' FOR UPDATE SKIP LOCKED))
		SELECT id FROM feedline.workers WHERE heartbeat_at BETWEEN now() - $2::interval AND now() + $2::interval
		UNION SELECT $1 ORDER BY 1`, []any{id, timeout}}, pgx.RowTo[WorkerID])
	return slices.Index(alive, id), len(alive), err
}

// Leave hands a worker's partitions to the others without their waiting for the timeout.
func (s *Store) Leave(ctx context.Context, id WorkerID) error {
	return s.exec(ctx, `DELETE FROM feedline.workers WHERE id = $1`, id)
}
