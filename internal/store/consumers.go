package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/job"
)

// Checkpoint returns how far a consumer of the log has got. A new consumer is at the zero Point.
func (s *Store) Checkpoint(ctx context.Context, consumer job.Group) (saved feed.Point, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT generation, position FROM feedline.consumers WHERE name = $1`, consumer).
		Scan(&saved.Generation, &saved.Position)
	if errors.Is(err, pgx.ErrNoRows) {
		return feed.Point{}, nil
	}
	return saved, err
}

// SaveCheckpoint records that a consumer has dealt with every change up to done.
// A worker that has just lost its lease may move the checkpoint back, which only repeats work.
func (s *Store) SaveCheckpoint(ctx context.Context, consumer job.Group, done feed.Point) error {
	return s.exec(ctx, `
		INSERT INTO feedline.consumers (name, generation, position) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET generation = $2, position = $3`, consumer, done.Generation, done.Position)
}
