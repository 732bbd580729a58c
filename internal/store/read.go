package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/internal/feed"
)

const (
	readTimeout    = 5 * time.Second
	replicaTimeout = time.Second
	// How long a replica is left alone after it was behind, and after it failed.
	replicaLagRest, replicaFaultRest = 20 * time.Millisecond, 5 * time.Second
)

// primary, as the point that a read needs, keeps it off the replicas.
var primary feed.Point

// query is a read made on behalf of a request.
type query struct {
	gate *gate
	need feed.Point // a replica may answer once it has replayed this
	sql  string
	args []any
}

// collect runs q and scans every row.
func collect[T any](ctx context.Context, s *Store, q query, scan pgx.RowToFunc[T]) ([]T, error) {
	if err := q.gate.enter(ctx); err != nil {
		return nil, err
	}
	defer q.gate.leave()
	// Cancelling a query closes its connection, so a caller who leaves does not.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()

	if r := s.pickReplica(q.need); r != nil {
		found, err := collectFromReplica(ctx, r, q, scan)
		if err == nil {
			return found, nil
		}
		r.rest(err)
	}
	rows, _ := s.reads.Query(ctx, q.sql, q.args...)
	found, err := pgx.CollectRows(rows, scan)
	return found, unavailable(err)
}

// collectOne runs a query that always gives one row.
func collectOne[T any](ctx context.Context, s *Store, q query, scan pgx.RowToFunc[T]) (one T, err error) {
	found, err := collect(ctx, s, q, scan)
	if err != nil {
		return one, err
	}
	return found[0], nil
}

type replica struct {
	pool      *pgxpool.Pool
	restUntil atomic.Pointer[time.Time]
}

var errReplicaBehind = errors.New("the replica is behind")

func (s *Store) pickReplica(need feed.Point) *replica {
	if need == primary || len(s.replicas) == 0 {
		return nil
	}
	first := rand.IntN(len(s.replicas))
	for i := range s.replicas {
		r := s.replicas[(first+i)%len(s.replicas)]
		if until := r.restUntil.Load(); until == nil || time.Now().After(*until) {
			return r
		}
	}
	return nil
}

func (r *replica) rest(cause error) {
	rest := replicaFaultRest
	if errors.Is(cause, errReplicaBehind) {
		rest = replicaLagRest
	}
	r.restUntil.Store(new(time.Now().Add(rest)))
}

// collectFromReplica asks how far the replica has got just before the query,
// on one connection and in one round trip. A promoted replica has a history of
// its own, and never counts.
func collectFromReplica[T any](ctx context.Context, r *replica, q query, scan pgx.RowToFunc[T]) (found []T, err error) {
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	var batch pgx.Batch
	var reached bool
	batch.Queue(`SELECT pg_is_in_recovery() AND generation = $1 AND position >= $2 FROM feedline.clock`,
		q.need.Generation, q.need.Position).QueryRow(func(row pgx.Row) error { return row.Scan(&reached) })
	batch.Queue(q.sql, q.args...).Query(func(rows pgx.Rows) error {
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	if err := r.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	if !reached {
		return nil, errReplicaBehind
	}
	return found, nil
}

// unavailable marks an error as one that a retry may mend, unless Postgres
// objected to the statement itself.
func unavailable(err error) error {
	if err == nil || rejected(err) {
		return err
	}
	return &feed.Error{Code: feed.CodeUnavailable, Detail: "Postgres is not answering: retry shortly", Cause: err}
}

// rejected reports whether Postgres refused a statement for what it held: bad
// data, a broken constraint, a size limit or an exception that it raised.
func rejected(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	class := pgErr.Code[:2]
	return class == "22" || class == "23" || class == "54" || class == "P0"
}
