package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Followers returns the authors' followers in the given partitions, and the
// position of the snapshot they were read in.
func (s *Store) Followers(ctx context.Context, authors []feed.UserKey, partitions []feed.Partition) (map[feed.UserKey][]feed.UserKey, feed.Point, error) {
	var mask int64
	for _, p := range partitions {
		mask |= 1 << p
	}
	var (
		seen      feed.Point
		author    feed.UserKey
		keys      []int64
		followers = make(map[feed.UserKey][]feed.UserKey, len(authors))
	)
	rows, _ := s.jobs.Query(ctx, `
		SELECT s.generation, (SELECT feedline.head()), coalesce(f.author, 0), f.followers
		FROM feedline.log_state s LEFT JOIN feedline.followers($1, $2) f ON true`, convert[int64](authors), mask)
	_, err := pgx.ForEachRow(rows, []any{(*string)(&seen.Generation), (*int64)(&seen.Position), (*int64)(&author), &keys}, func() error {
		followers[author] = convert[feed.UserKey](keys)
		return nil
	})
	return followers, seen, err
}
