package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// LogSnapshot reads, in one snapshot, the last n changes, the revocations, and the
// pulled posts and erasures that matter to a timeline built within the horizon.
func (s *Store) LogSnapshot(ctx context.Context, n int, horizon time.Duration) (past feed.LogSnapshot, err error) {
	err = pgx.BeginTxFunc(ctx, s.log, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if err := scanHead(tx.QueryRow(ctx, headSQL), &past.Head); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `SELECT `+changeColumns+` FROM feedline.changes ORDER BY position DESC LIMIT $1`, n+1)
		if past.Changes, err = pgx.CollectRows(rows, scanChange); err != nil {
			return err
		}
		slices.Reverse(past.Changes)
		if past.Start = past.Pruned; len(past.Changes) > n {
			past.Start, past.Changes = past.Changes[0].Position, past.Changes[1:]
		}

		if err := tx.QueryRow(ctx, `SELECT pg_current_snapshot()::text`).Scan((*string)(&past.Markers)); err != nil {
			return err
		}

		since := past.Position.Add(-horizon)
		rows, _ = tx.Query(ctx, `SELECT position, $2::smallint, false, author, rank, '', created_at FROM feedline.posts
			WHERE pulled AND position > $1 ORDER BY rank`, since, feed.PostedPulled)
		if past.Pulled, err = pgx.CollectRows(rows, scanChange); err != nil {
			return err
		}
		rows, _ = tx.Query(ctx, `SELECT key, position, coalesce(swept, $2) FROM feedline.erasures WHERE swept IS NULL OR swept >= $1`, since, feed.Forever)
		if past.Erasures, err = pgx.CollectRows(rows, pgx.RowToStructByPos[feed.Erasure]); err != nil {
			return err
		}
		rows, _ = tx.Query(ctx, `SELECT id_hash, erased_at FROM feedline.revocations`)
		past.Revocations, err = pgx.CollectRows(rows, pgx.RowToStructByPos[feed.Revocation])
		return err
	})
	return past, unavailable(err)
}

// Imports returns the chunks after one position and up to another, in no order.
// It lists at most maxUsers users, those of the newest chunks.
func (s *Store) Imports(ctx context.Context, after, upto feed.Position, maxUsers int) ([]feed.ImportChunk, error) {
	rows, _ := s.log.Query(ctx, `
		SELECT position, kind, CASE WHEN sum(user_count) OVER (ORDER BY position DESC) <= $3 THEN user_keys END
		FROM feedline.imports WHERE position > $1 AND position <= $2
		UNION ALL SELECT least(oldest_usable, $2), 0::smallint, NULL FROM feedline.log_state WHERE oldest_usable > $1`, after, upto, maxUsers)
	imports, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (chunk feed.ImportChunk, err error) {
		var keys []int64
		err = row.Scan((*int64)(&chunk.Position), (*int16)(&chunk.Kind), &keys)
		chunk.Users, chunk.Everyone = convert[feed.UserKey](keys), keys == nil
		return chunk, err
	})
	return imports, unavailable(err)
}
