package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/internal/feed"
)

// Why the log cannot be read on from a point.
var (
	ErrPruned   = errors.New("the change log has been pruned past this position")
	ErrRenewed  = errors.New("the database has a new generation")
	ErrDiverged = errors.New("the database has been restored or has failed over")
)

// LostPlace reports whether err is one of those, which no retry mends.
func LostPlace(err error) bool {
	return errors.Is(err, ErrPruned) || errors.Is(err, ErrRenewed) || errors.Is(err, ErrDiverged)
}

// Head is the state of the clock.
type Head struct {
	feed.Point
	Pruned   feed.Position // changes up to here have left the log
	Imported feed.Position // the last bulk load
	Moved    bool          // the database is not the one its generation began in
}

const (
	headColumns   = `generation, position, pruned, imported, lineage <> feedline.lineage()`
	changeColumns = `position, kind, reposted, user_key, rank, user_id`
)

func (h *Head) targets() []any {
	return []any{(*string)(&h.Generation), (*int64)(&h.Position), (*int64)(&h.Pruned), (*int64)(&h.Imported), &h.Moved}
}

func scanChange(row pgx.CollectableRow) (c feed.Change, err error) {
	err = row.Scan((*int64)(&c.Position), (*int16)(&c.Kind), &c.Reposted, (*int64)(&c.Key), (*int64)(&c.Rank), (*string)(&c.User))
	return c, err
}

// Head reads the clock.
func (s *Store) Head(ctx context.Context) (h Head, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT `+headColumns+` FROM feedline.clock`).Scan(h.targets()...)
	return h, err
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
	batch.Queue(`SELECT ` + headColumns + ` FROM feedline.clock`).QueryRow(func(row pgx.Row) error { return row.Scan(head.targets()...) })
	if err := pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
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
	SELECT p FROM unnest($1::bigint[]) p, feedline.clock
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
	_, err := s.jobs.Exec(ctx, `SELECT feedline.renew($1)`, old)
	return err
}

// Prune removes a bounded number of changes older than keep, and says how many.
func (s *Store) Prune(ctx context.Context, keep time.Duration) (pruned int64, err error) {
	err = s.jobs.QueryRow(ctx, `
		WITH gone AS (
			DELETE FROM feedline.changes WHERE position BETWEEN (SELECT pruned FROM feedline.clock) AND (
				SELECT max(position) FROM (
					SELECT position, logged_at FROM feedline.changes
					WHERE position > (SELECT pruned FROM feedline.clock) ORDER BY position LIMIT 10000) oldest
				WHERE logged_at < now() - $1::interval)
			RETURNING position),
		last AS (SELECT max(position) AS position, count(*) AS n FROM gone),
		mark AS (UPDATE feedline.clock SET pruned = last.position FROM last WHERE last.position > pruned)
		SELECT n FROM last`, keep).Scan(&pruned)
	return pruned, err
}

// Past is what a server needs to know of the log before it can follow it.
type Past struct {
	Head
	Start    feed.Position // Changes holds every change after it
	Changes  []feed.Change
	Pulled   []feed.Change // the pulled posts within the horizon, by rank
	Erasures map[feed.UserKey]feed.Position
}

// Past reads, in one snapshot, the last n changes, and the pulled posts and
// erasures that matter to a timeline built within the horizon.
func (s *Store) Past(ctx context.Context, n int, horizon time.Duration) (past Past, err error) {
	err = pgx.BeginTxFunc(ctx, s.log, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, `SELECT `+headColumns+` FROM feedline.clock`).Scan(past.targets()...); err != nil {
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

		since := past.Position.Add(-horizon)
		rows, _ = tx.Query(ctx, `SELECT position, $2::smallint, false, author, rank, '' FROM feedline.posts
			WHERE pulled AND position > $1 ORDER BY rank`, since, feed.PostedPulled)
		if past.Pulled, err = pgx.CollectRows(rows, scanChange); err != nil {
			return err
		}

		var key feed.UserKey
		var position feed.Position
		past.Erasures = map[feed.UserKey]feed.Position{}
		rows, _ = tx.Query(ctx, `SELECT key, position FROM feedline.erasures WHERE swept IS NULL OR swept >= $1`, since)
		_, err = pgx.ForEachRow(rows, []any{&key, &position}, func() error {
			past.Erasures[key] = position
			return nil
		})
		return err
	})
	return past, err
}
