package store

import (
	"context"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// Each job here removes a bounded number of rows and says how many. It returns 0 when none are left.

// Prune removes changes older than keep.
func (s *Store) Prune(ctx context.Context, keep time.Duration) (int64, error) {
	return s.count(ctx, `SELECT feedline.prune_log($1, 10000)`, keep)
}

// PruneRecords removes the records of erasures and imports that no usable timeline is older than, and old revocations.
func (s *Store) PruneRecords(ctx context.Context, timelineTTL time.Duration) (int64, error) {
	return s.count(ctx, `SELECT feedline.prune_records($1, $2, 1000)`, timelineTTL, feed.RevocationLife)
}

// Sweep removes erased users' rows.
func (s *Store) Sweep(ctx context.Context) (int64, error) {
	return s.count(ctx, `SELECT feedline.sweep(5000)`)
}

// SweepReposts removes the data of reposts whose originals are deleted.
func (s *Store) SweepReposts(ctx context.Context) (int64, error) {
	return s.count(ctx, `SELECT feedline.sweep_reposts(1000)`)
}

// PruneMarkerMoves removes the records of moves that every running server has seen. There are only a few minutes' worth.
func (s *Store) PruneMarkerMoves(ctx context.Context) (int64, error) {
	return 0, s.exec(ctx, `DELETE FROM feedline.marker_moves WHERE moved_at NOT BETWEEN now() - $1::interval AND now() + $1`, feed.MarkerMoveLife)
}
