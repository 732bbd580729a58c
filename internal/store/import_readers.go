package store

import (
	"context"
	"slices"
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

// Readers loads a chunk of markers and times of activity. It makes the users
// whom the export named nowhere else, since nothing is stored for an id that has none.
func (im *Importer) Readers(ctx context.Context, readers []*ImportedReader) ([]error, error) {
	var users cast
	ids, markers, active := make([]string, len(readers)), make([]*feed.Rank, len(readers)), make([]*time.Time, len(readers))
	for i, r := range readers {
		ids[i], markers[i], active[i] = string(r.User), r.Marker, r.ActiveAt
		users.place(r.User)
	}
	if err := im.createUsers(ctx, &users); err != nil {
		return nil, err
	}
	written, err := write(ctx, im.store, statement{im.store.jobs,
		`SELECT feedline.import_readers($1, $2, $3)`, []any{ids, markers, active}}, pgx.RowTo[feed.UserID])
	changed := make(map[feed.UserID]bool, len(written))
	for _, id := range written {
		changed[id] = true
	}
	verdicts := make([]error, len(readers))
	for i, r := range readers {
		if !changed[r.User] {
			verdicts[i] = ErrPresent
		}
		delete(changed, r.User)
	}
	return verdicts, err
}

func (im *Importer) createUsers(ctx context.Context, users *cast) error {
	if err := im.catchUp(ctx, ""); err != nil {
		return err
	}
	if err := im.resolve(ctx, users); err != nil || !slices.Contains(users.keys, int64(feed.Nobody)) {
		return err
	}
	return im.store.exec(ctx, `SELECT feedline.import_users($1, $2, $3, $4)`, im.since, users.ids, users.keys, users.partitions)
}
