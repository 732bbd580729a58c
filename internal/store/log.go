package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/internal/feed"
)

// Why the log cannot be read on from a point.
var (
	ErrPruned   = errors.New("the change log has been pruned past this position")
	ErrRenewed  = errors.New("the database has a new generation")
	ErrDiverged = errors.New("the database has crashed, failed over or been restored")
)

// LostPlace reports whether err is one of those, which no retry mends.
func LostPlace(err error) bool {
	return errors.Is(err, ErrPruned) || errors.Is(err, ErrRenewed) || errors.Is(err, ErrDiverged)
}

// Head is the state of the change log.
type Head struct {
	feed.Point
	Pruned       feed.Position // changes up to here have left the log
	OldestUsable feed.Position // a timeline built before this is a miss
	Moved        bool          // the database may have lost commits since its generation began
}

const (
	headSQL       = `SELECT generation, feedline.head(), pruned, oldest_usable, feedline.moved(), feedline.schema_version() FROM feedline.log_state`
	changeColumns = `position, kind, reposted, user_key, rank, user_id, logged_at`
)

// scan reads the answer to headSQL. Every reader of the log comes through here, so none goes on under a newer schema.
func (h *Head) scan(row pgx.Row) error {
	var version int64
	err := row.Scan((*string)(&h.Generation), (*int64)(&h.Position), (*int64)(&h.Pruned), (*int64)(&h.OldestUsable), &h.Moved, &version)
	if version > SchemaVersion {
		return ErrSchemaNewer
	}
	return err
}

func scanChange(row pgx.CollectableRow) (c feed.Change, err error) {
	err = row.Scan((*int64)(&c.Position), (*int16)(&c.Kind), &c.Reposted, (*int64)(&c.Key), (*int64)(&c.Rank), (*string)(&c.User), &c.LoggedAt)
	return c, err
}

// Head reads the state of the log.
func (s *Store) Head(ctx context.Context) (h Head, err error) {
	err = h.scan(s.jobs.QueryRow(ctx, headSQL))
	return h, unavailable(err)
}

// Follow is Changes on the connection that is kept for a server's own view of the log.
func (s *Store) Follow(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error) {
	return changes(ctx, s.log, after, limit)
}

// Changes returns the next changes after a point, with no gap: if the log no
// longer leads on from there, the error says why.
func (s *Store) Changes(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error) {
	return changes(ctx, s.jobs, after, limit)
}

func changes(ctx context.Context, pool *pgxpool.Pool, after feed.Point, limit int) (found []feed.Change, err error) {
	var head Head
	var batch pgx.Batch
	batch.Queue(`SELECT `+changeColumns+` FROM feedline.changes_from($1, $2)`, int64(after.Position), limit+1).
		Query(func(rows pgx.Rows) error {
			found, err = pgx.CollectRows(rows, scanChange)
			return err
		})
	// The mark is read second and only rises, so it covers any row pruned from the first answer.
	batch.Queue(headSQL).QueryRow(head.scan)
	if err := pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, unavailable(err)
	}
	anchored := len(found) > 0 && found[0].Position == after.Position
	switch {
	case head.Generation != after.Generation:
		return nil, ErrRenewed
	case head.Moved:
		return nil, ErrDiverged
	case anchored:
		return found[1:], nil
	case after.Position < head.Pruned:
		return nil, ErrPruned
	case after.Position > head.Pruned:
		return nil, ErrDiverged
	}
	return found[:min(len(found), limit)], nil
}

const unloggedSQL = `
	SELECT p FROM unnest($1::bigint[]) p, feedline.log_state
	WHERE p <> pruned AND NOT EXISTS (SELECT FROM feedline.changes WHERE position = p OFFSET 0)`

// Unlogged returns those of positions that the log does not lead on from: they
// are pruned, or belong to a history that was lost.
func (s *Store) Unlogged(ctx context.Context, positions []feed.Position) ([]feed.Position, error) {
	rows, _ := s.jobs.Query(ctx, unloggedSQL, convert[int64](positions))
	return pgx.CollectRows(rows, pgx.RowTo[feed.Position])
}

// Logged is Unlogged for one position, on behalf of a request.
func (s *Store) Logged(ctx context.Context, position feed.Position) (bool, error) {
	lost, err := collect(ctx, s, query{s.lookups, primary, unloggedSQL, []any{[]int64{int64(position)}}}, pgx.RowTo[int64])
	return len(lost) == 0, err
}

// Renew ends a generation, and with it everything cached anywhere. It does
// nothing if that generation has already ended.
func (s *Store) Renew(ctx context.Context, old feed.Generation) error {
	if s.access == ReadOnly {
		return fmt.Errorf("%w: start the server, or run feedctl migrate, before this command", ErrDiverged)
	}
	return s.exec(ctx, `SELECT feedline.renew($1)`, old)
}

// renewIfMoved lets commands that only read use a database that has just been migrated or restored.
func (s *Store) renewIfMoved(ctx context.Context) error {
	head, err := s.Head(ctx)
	if err != nil || !head.Moved {
		return err
	}
	return s.Renew(ctx, head.Generation)
}
