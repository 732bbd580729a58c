package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/internal/feed"
)

const (
	replicaTimeout = time.Second
	// How long a replica is left alone after it failed, and after it was behind.
	replicaFaultRest       = 5 * time.Second
	minLagRest, maxLagRest = 10 * time.Millisecond, time.Second
)

type replica struct {
	pool      *pgxpool.Pool
	restUntil atomic.Pointer[time.Time]
	lagRest   atomic.Int64 // a time.Duration

	served, fellBack atomic.Uint64
}

var errReplicaBehind = errors.New("the replica is behind")

func (s *Store) pickReplica(at feed.Point) *replica {
	if at == primary || len(s.replicas) == 0 {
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

// note rests a replica that could not answer. One that was behind has run the
// query for nothing, so its rest doubles for as long as it stays behind.
func (r *replica) note(err error) {
	if err == nil {
		r.served.Add(1)
		r.lagRest.Store(0)
		return
	}
	r.fellBack.Add(1)
	rest := replicaFaultRest
	if errors.Is(err, errReplicaBehind) {
		rest = min(max(2*time.Duration(r.lagRest.Load()), minLagRest), maxLagRest)
		r.lagRest.Store(int64(rest))
	}
	r.restUntil.Store(new(time.Now().Add(rest)))
}

// ReplicaReads counts the reads that replicas answered, and those that they left to the primary.
func (s *Store) ReplicaReads() (served, fellBack uint64) {
	for _, r := range s.replicas {
		served, fellBack = served+r.served.Load(), fellBack+r.fellBack.Load()
	}
	return served, fellBack
}

// collectFromReplica asks how far the replica has got just before the query,
// on one connection and in one round trip. A promoted replica has a history of
// its own, and never counts.
func collectFromReplica[T any](ctx context.Context, r *replica, q query, scan pgx.RowToFunc[T]) (found []T, err error) {
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	var batch pgx.Batch
	var reached bool
	batch.Queue(`SELECT pg_is_in_recovery() AND generation = $1 AND feedline.head() >= $2 FROM feedline.log_state`,
		q.at.Generation, q.at.Position).QueryRow(func(row pgx.Row) error { return row.Scan(&reached) })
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
