package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// ImportedReader is what a user's reading left behind.
type ImportedReader struct {
	User     feed.UserID
	Marker   *feed.Rank
	ActiveAt *time.Time
}

// Readers loads a chunk of markers and times of activity. Neither moves back,
// and a marker stops at the head, or it would hide posts that are yet to come.
func (im *Importer) Readers(ctx context.Context, readers []*ImportedReader) ([]error, error) {
	ids, markers, active := make([]string, len(readers)), make([]*feed.Rank, len(readers)), make([]*time.Time, len(readers))
	for i, r := range readers {
		ids[i], markers[i], active[i] = string(r.User), r.Marker, r.ActiveAt
	}
	// The order is that of MarkActive, with which it would otherwise deadlock.
	rows, _ := im.store.jobs.Query(ctx, `
		INSERT INTO feedline.readers AS r (id, marker_rank, marker_seen, active_at)
		SELECT id, max(CASE WHEN marker > position THEN position ELSE marker END), max(position), max(active)
		FROM unnest($1::text[], $2::bigint[], $3::timestamptz[]) u (id, marker, active), feedline.clock
		GROUP BY id ORDER BY id COLLATE "C"
		ON CONFLICT (id) DO UPDATE SET marker_rank = greatest(r.marker_rank, excluded.marker_rank),
			marker_seen = coalesce(r.marker_seen, excluded.marker_seen), active_at = greatest(r.active_at, excluded.active_at)
		WHERE excluded.marker_rank > coalesce(r.marker_rank, -1) OR excluded.active_at > coalesce(r.active_at, '-infinity')
		RETURNING id`, ids, markers, active)
	changed := map[feed.UserID]bool{}
	var id feed.UserID
	_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
		changed[id] = true
		return nil
	})
	verdicts := make([]error, len(readers))
	for i, r := range readers {
		if !changed[r.User] {
			verdicts[i] = ErrPresent
		}
		delete(changed, r.User)
	}
	return verdicts, err
}
