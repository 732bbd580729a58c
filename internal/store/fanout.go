package store

import (
	"context"
	"strings"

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
