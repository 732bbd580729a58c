package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Claim makes id the holder of a named consumer of the log for a while, unless
// another still holds it, and returns the consumer's checkpoint. If id was the
// holder already, done becomes the checkpoint. A new consumer's is the zero Point.
func (s *Store) Claim(ctx context.Context, name string, id WorkerID, done feed.Point, lease time.Duration) (saved feed.Point, held bool, err error) {
	// A claim that ends far in the future was made under a wrong clock.
	claimed, err := write(ctx, s, statement{s.jobs, `
		INSERT INTO feedline.consumers AS c (name, holder, lease_until, generation, position)
		VALUES ($1, $2, now() + $3::interval, '', 0)
		ON CONFLICT (name) DO UPDATE SET holder = $2, lease_until = excluded.lease_until,
			generation = CASE WHEN c.holder = $2 THEN $4 ELSE c.generation END,
			position = CASE WHEN c.holder = $2 THEN $5 ELSE c.position END
		WHERE c.holder = $2 OR c.lease_until NOT BETWEEN now() AND now() + 2 * $3::interval
		RETURNING generation, position`, []any{name, id, lease, done.Generation, done.Position}}, pgx.RowToStructByPos[feed.Point])
	if len(claimed) == 0 {
		return feed.Point{}, false, err
	}
	return claimed[0], true, nil
}
