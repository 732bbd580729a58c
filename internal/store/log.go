package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/internal/feed"
)

const (
	headSQL       = `SELECT generation, feedline.head(), pruned, oldest_usable, feedline.diverged(), feedline.schema_version() FROM feedline.log_state`
	changeColumns = `position, kind, reposted, user_key, rank, user_id, logged_at`
)

// scanHead reads the answer to headSQL. Every reader of the log comes through here, so none goes on under a newer schema.
func scanHead(row pgx.Row, h *feed.Head) error {
	var version int64
	err := row.Scan((*string)(&h.Generation), (*int64)(&h.Position), (*int64)(&h.Pruned), (*int64)(&h.OldestUsable), &h.Diverged, &version)
	if version > SchemaVersion {
		return feed.ErrSchemaNewer
	}
	return err
}

func scanChange(row pgx.CollectableRow) (c feed.Change, err error) {
	err = row.Scan((*int64)(&c.Position), (*int16)(&c.Kind), &c.Reposted, (*int64)(&c.Key), (*int64)(&c.Rank), (*string)(&c.User), &c.LoggedAt)
	return c, err
}

// Head reads the state of the log.
func (s *Store) Head(ctx context.Context) (h feed.Head, err error) {
	err = scanHead(s.jobs.QueryRow(ctx, headSQL), &h)
	return h, unavailable(err)
}

// Changes returns the next changes after a point, with no gap: if the log no
// longer leads on from there, the error says why.
func (s *Store) Changes(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error) {
	return changes(ctx, s.jobs, after, limit, func(*pgx.Batch) {})
}

// changes calls queueMore to add other queries to its round trip.
func changes(ctx context.Context, pool *pgxpool.Pool, after feed.Point, limit int, queueMore func(*pgx.Batch)) (found []feed.Change, err error) {
	var head feed.Head
	var batch pgx.Batch
	queueChanges(&batch, after.Position, limit, &found)
	queueMore(&batch)
	// The head is read last. Its Pruned only rises, so it accounts for any row that the first answer lacks.
	batch.Queue(headSQL).QueryRow(func(row pgx.Row) error { return scanHead(row, &head) })
	if err := pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, unavailable(err)
	}
	startIsLogged := len(found) > 0 && found[0].Position == after.Position
	switch {
	case head.Generation != after.Generation:
		return nil, feed.ErrNewGeneration
	case head.Diverged:
		return nil, feed.ErrDiverged
	case startIsLogged:
		return found[1:], nil
	case after.Position < head.Pruned:
		return nil, feed.ErrPruned
	case after.Position > head.Pruned:
		return nil, feed.ErrDiverged
	}
	return found[:min(len(found), limit)], nil
}

// queueChanges reads the change at a position, if it is in the log, and up to limit after it.
func queueChanges(batch *pgx.Batch, from feed.Position, limit int, into *[]feed.Change) {
	batch.Queue(`SELECT `+changeColumns+` FROM feedline.changes_from($1, $2)`, int64(from), limit+1).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectRows(rows, scanChange)
		return err
	})
}

const unloggedSQL = `
	SELECT p FROM unnest($1::bigint[]) p, feedline.log_state
	WHERE p <> pruned AND NOT EXISTS (SELECT FROM feedline.changes WHERE position = p OFFSET 0)`

// Unlogged returns those of positions that are not in the log: they
// are pruned, or belong to a history that was lost.
func (s *Store) Unlogged(ctx context.Context, positions []feed.Position) ([]feed.Position, error) {
	rows, _ := s.jobs.Query(ctx, unloggedSQL, convert[int64](positions))
	return pgx.CollectRows(rows, pgx.RowTo[feed.Position])
}

// IsLogged is Unlogged for one position, on behalf of a request.
func (s *Store) IsLogged(ctx context.Context, position feed.Position) (bool, error) {
	lost, err := collect(ctx, s, query{s.lookups, primary, unloggedSQL, []any{[]int64{int64(position)}}}, pgx.RowTo[int64])
	return len(lost) == 0, err
}

// StartGeneration ends a generation, and with it everything cached anywhere. It does
// nothing if that generation has already ended.
func (s *Store) StartGeneration(ctx context.Context, old feed.Generation) error {
	if s.access == ReadOnly {
		return fmt.Errorf("%w: start the server, or run feedctl migrate, before this command", feed.ErrDiverged)
	}
	return s.exec(ctx, `SELECT feedline.start_generation($1)`, old)
}

// startGenerationIfDiverged lets commands that only read use a database that has just been migrated or restored.
func (s *Store) startGenerationIfDiverged(ctx context.Context) error {
	head, err := s.Head(ctx)
	if err != nil || !head.Diverged {
		return err
	}
	return s.StartGeneration(ctx, head.Generation)
}
