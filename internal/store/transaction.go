package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var errReadOnly = errors.New("this command does not write to Postgres")

// statement is one that writes.
type statement struct {
	pool *pgxpool.Pool
	sql  string
	args []any
}

// write runs st in a transaction of its own, and scans every row.
func write[T any](ctx context.Context, s *Store, st statement, scan pgx.RowToFunc[T]) ([]T, error) {
	return writeThen(ctx, s, st, scan, nil)
}

// writeThen is write, and then in the same round trip whatever afterCommit queues, which cannot fail the write.
// Every write goes through here, so none depends on the database's defaults: see feedline.begin_write.
//
// Read committed lets a statement that has waited for a lock see what its holder did.
// The commit is sent along with the rest, so a client that freezes holds no lock.
func writeThen[T any](ctx context.Context, s *Store, st statement, scan pgx.RowToFunc[T], afterCommit func(*pgx.Batch)) (found []T, err error) {
	if s.access == ReadOnly {
		return nil, errReadOnly
	}
	var batch pgx.Batch
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	batch.Queue(`SELECT feedline.begin_write($1)`, SchemaVersion)
	batch.Queue(st.sql, st.args...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	committed := false
	batch.Queue(`COMMIT`).Exec(func(pgconn.CommandTag) error {
		committed = true
		return nil
	})
	if afterCommit != nil {
		afterCommit(&batch)
	}
	// After a failure the pool closes the connection, which also finds a new primary.
	if err := st.pool.SendBatch(ctx, &batch).Close(); !committed {
		return nil, unavailable(err)
	}
	return found, nil
}

// writeOne runs a statement that always gives one row.
func writeOne[T any](ctx context.Context, s *Store, st statement, scan pgx.RowToFunc[T]) (T, error) {
	return first(write(ctx, s, st, scan))
}

// exec runs a job's statement, and ignores what it returns.
func (s *Store) exec(ctx context.Context, sql string, args ...any) error {
	_, err := write(ctx, s, statement{s.jobs, sql, args}, func(pgx.CollectableRow) (none struct{}, _ error) { return none, nil })
	return err
}

// count runs a job's statement that says how much it did.
func (s *Store) count(ctx context.Context, sql string, args ...any) (int64, error) {
	return writeOne(ctx, s, statement{s.jobs, sql, args}, pgx.RowTo[int64])
}

func first[T any](found []T, err error) (one T, _ error) {
	if err != nil {
		return one, err
	}
	return found[0], nil
}
