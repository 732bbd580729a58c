package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/limit"
)

const readTimeout = 5 * time.Second

// primary, as the point that a read needs, keeps it off the replicas.
var primary feed.Point

// query is a read made on behalf of a request.
type query struct {
	gate *limit.Gate
	at   feed.Point // a replica may answer once it has replayed this
	sql  string
	args []any
}

// collect runs q and scans every row.
func collect[T any](ctx context.Context, s *Store, q query, scan pgx.RowToFunc[T]) ([]T, error) {
	if err := q.gate.Enter(ctx); err != nil {
		return nil, err
	}
	defer q.gate.Leave()
	// Cancelling a query closes its connection, so a caller who leaves does not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()

	if r := s.pickReplica(q.at); r != nil {
		found, err := collectFromReplica(ctx, r, q, scan)
		if r.note(err); err == nil {
			return found, nil
		}
	}
	rows, _ := s.reads.Query(ctx, q.sql, q.args...)
	found, err := pgx.CollectRows(rows, scan)
	return found, unavailable(err)
}

// collectOne runs a query that always gives one row.
func collectOne[T any](ctx context.Context, s *Store, q query, scan pgx.RowToFunc[T]) (T, error) {
	return first(collect(ctx, s, q, scan))
}

// answer runs, in the viewer's turn, a query that gives an array and the position from which that is exact.
func answer[T ~int64](ctx context.Context, s *Store, viewer feed.UserID, q query) (feed.Answer[T], error) {
	done, err := s.turns.Take(ctx, viewer)
	if err != nil {
		return feed.Answer[T]{}, err
	}
	defer done()
	return collectOne(ctx, s, q, func(row pgx.CollectableRow) (found feed.Answer[T], err error) {
		var items []int64
		err = row.Scan(&items, (*int64)(&found.ExactFrom))
		found.Items = convert[T](items)
		return found, err
	})
}
