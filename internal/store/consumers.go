package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Claim makes id the holder of a named consumer of the log for a while, unless
// another still holds it, and returns the consumer's checkpoint. If id was the
// holder already, done becomes the checkpoint. A new consumer's is the zero Point.
func (s *Store) Claim(ctx context.Context, name string, id WorkerID, done feed.Point, lease time.Duration) (saved feed.Point, held bool, err error) {
	// A claim that ends far in the future was made under a wrong clock.
	err = s.jobs.QueryRow(ctx, `
		INSERT INTO feedline.consumers AS c (name, holder, held_until, generation, position)
		VALUES ($1, $2, now() + $3::interval, '', 0)
		ON CONFLICT (name) DO UPDATE SET holder = $2, held_until = excluded.held_until,
			generation = CASE WHEN c.holder = $2 THEN $4 ELSE c.generation END,
			position = CASE WHEN c.holder = $2 THEN $5 ELSE c.position END
		WHERE c.holder = $2 OR c.held_until NOT BETWEEN now() AND now() + 2 * $3::interval
		RETURNING generation, position`, name, id, lease, done.Generation, done.Position).Scan(&saved.Generation, &saved.Position)
	if errors.Is(err, pgx.ErrNoRows) {
		return feed.Point{}, false, nil
	}
	return saved, err == nil, err
}
