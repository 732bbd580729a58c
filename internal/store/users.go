package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// KeyOf returns the user's key, or feed.Nobody.
func (s *Store) KeyOf(ctx context.Context, need feed.Point, user feed.UserID) (feed.UserKey, error) {
	return collectOne(ctx, s, query{s.lookups, need,
		`SELECT coalesce((SELECT key FROM feedline.users WHERE id = $1), 0)`, []any{user}}, pgx.RowTo[feed.UserKey])
}

// EraseUser hides everything of a user at once. Sweep removes the rows.
func (s *Store) EraseUser(ctx context.Context, user feed.UserID) (feed.Position, error) {
	o, err := s.committer.write(ctx, request{Op: "erase", Actor: user})
	return o.Position, err
}

// Sweep removes a bounded number of erased users' rows. It returns 0 when none are left.
func (s *Store) Sweep(ctx context.Context) (removed int64, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT feedline.sweep(5000)`).Scan(&removed)
	return removed, err
}

// Marker returns where the user stopped reading. ok is false if they never said.
func (s *Store) Marker(ctx context.Context, user feed.UserID) (marker feed.Cursor, ok bool, err error) {
	found, err := collect(ctx, s, query{s.lookups, primary,
		`SELECT marker_rank, marker_seen FROM feedline.readers WHERE id = $1 AND marker_rank IS NOT NULL`, []any{user}}, scanMarker)
	if len(found) == 0 {
		return feed.Cursor{Direction: feed.Newer}, false, err
	}
	return found[0], true, err
}

// AdvanceMarker moves the marker to cursor unless it is further on, and returns where it is.
func (s *Store) AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (feed.Cursor, error) {
	if err := s.markers.enter(ctx); err != nil {
		return cursor, err
	}
	defer s.markers.leave()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	rows, _ := s.writes.Query(ctx, `
		INSERT INTO feedline.readers AS r (id, marker_rank, marker_seen) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET marker_rank = greatest(r.marker_rank, $2),
			marker_seen = CASE WHEN r.marker_rank > $2 THEN r.marker_seen ELSE $3 END
		RETURNING marker_rank, marker_seen`, user, cursor.Rank, cursor.Seen)
	marker, err := pgx.CollectOneRow(rows, scanMarker)
	return marker, unavailable(err)
}

func scanMarker(row pgx.CollectableRow) (feed.Cursor, error) {
	marker := feed.Cursor{Direction: feed.Newer}
	err := row.Scan(&marker.Rank, &marker.Seen)
	return marker, err
}

// MarkActive records that the known ones among users were active just now, to
// within ten minutes. Sorting keeps two servers from deadlocking.
func (s *Store) MarkActive(ctx context.Context, users []feed.UserID) error {
	_, err := s.jobs.Exec(ctx, `
		INSERT INTO feedline.readers (id, active_at)
		SELECT u.id, now() FROM feedline.users u WHERE u.id = ANY ($1) AND NOT EXISTS (
			SELECT FROM feedline.readers r WHERE r.id = u.id AND r.active_at > now() - interval '10 minutes')
		ORDER BY u.id
		ON CONFLICT (id) DO UPDATE SET active_at = excluded.active_at`, users)
	return err
}
