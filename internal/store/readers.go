package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// An erasure waits for a statement that records activity, so each is kept short.
const activeUsersAtOnce = 1000

// Marker returns where the user stopped reading.
func (s *Store) Marker(ctx context.Context, user feed.UserID) (feed.Marker, error) {
	done, err := s.turns.Take(ctx, user)
	if err != nil {
		return feed.Marker{}, err
	}
	defer done()
	return onlyMarker(collect(ctx, s, query{s.lookups, primary,
		`SELECT marker_rank, marker_seen FROM feedline.readers WHERE user_id = $1 AND marker_rank IS NOT NULL`, []any{user}}, scanMarker))
}

// AdvanceMarker moves the marker to cursor unless it is further on, and returns
// where it is. If the id has no user, nothing is stored.
func (s *Store) AdvanceMarker(ctx context.Context, user feed.UserID, cursor feed.Cursor) (feed.Marker, error) {
	done, err := s.turns.Take(ctx, user)
	if err != nil {
		return feed.Marker{}, err
	}
	defer done()
	if err := s.markers.Enter(ctx); err != nil {
		return feed.Marker{}, err
	}
	defer s.markers.Leave()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	return onlyMarker(write(ctx, s, statement{s.writes,
		`SELECT marker_rank, marker_seen FROM feedline.advance_marker($1, $2, $3)`, []any{user, cursor.Rank, cursor.Seen}}, scanMarker))
}

func scanMarker(row pgx.CollectableRow) (feed.Cursor, error) {
	marker := feed.Cursor{Direction: feed.Newer}
	err := row.Scan(&marker.Rank, &marker.Seen)
	return marker, err
}

func onlyMarker(found []feed.Cursor, err error) (feed.Marker, error) {
	if len(found) == 0 {
		return feed.Marker{Cursor: feed.Cursor{Direction: feed.Newer}}, err
	}
	return feed.Marker{Cursor: found[0], Set: true}, err
}

// MarkActive records that the known ones among users were active just now.
func (s *Store) MarkActive(ctx context.Context, users []feed.UserID) error {
	for some := range slices.Chunk(users, activeUsersAtOnce) {
		if err := s.exec(ctx, `SELECT feedline.mark_active($1)`, some); err != nil {
			return err
		}
	}
	return nil
}
