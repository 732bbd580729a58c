package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/job"
)

// RenewLease records that a worker is alive, and removes the rows of workers that are long dead.
// A worker whose lease had expired joins its group again as the newest member.
func (s *Store) RenewLease(ctx context.Context, group job.Group, id job.WorkerID, ttl time.Duration) error {
	return s.exec(ctx, `
		WITH dead AS (DELETE FROM feedline.workers WHERE id IN (
			SELECT id FROM feedline.workers WHERE id <> $2 AND heartbeat_at < now() - interval '1 minute' FOR UPDATE SKIP LOCKED))
		INSERT INTO feedline.workers AS w (group_name, id, heartbeat_at, joined_at) VALUES ($1, $2, now(), now())
		ON CONFLICT (id) DO UPDATE SET heartbeat_at = now(),
			joined_at = CASE WHEN w.heartbeat_at < now() - $3::interval THEN now() ELSE w.joined_at END`, group, id, ttl)
}

// LeaseHolders lists the workers of a group that have renewed their lease within ttl, the longest-serving first.
// It ignores a heartbeat from far in the future, which was recorded while the clock was wrong.
func (s *Store) LeaseHolders(ctx context.Context, group job.Group, ttl time.Duration) ([]job.WorkerID, error) {
	rows, _ := s.jobs.Query(ctx, `
		SELECT id FROM feedline.workers
		WHERE group_name = $1 AND heartbeat_at BETWEEN now() - $2::interval AND now() + $2::interval
		ORDER BY joined_at, id`, group, ttl)
	return pgx.CollectRows(rows, pgx.RowTo[job.WorkerID])
}

// ReleaseLease lets the other workers take over without waiting for the lease to expire.
func (s *Store) ReleaseLease(ctx context.Context, id job.WorkerID) error {
	return s.exec(ctx, `DELETE FROM feedline.workers WHERE id = $1`, id)
}
