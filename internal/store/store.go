// Package store is Postgres: the schema, writes, the change log and queries.
// Postgres is the only source of truth; everything else is derived from it.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/config"
)

const (
	connectTimeout = 5 * time.Second
	oldestPostgres = 14
	writeConns     = 3
)

// Store is a migrated Feedline database. Each kind of work has its own pool,
// so that a flood of reads can starve neither writes nor the log follower.
type Store struct {
	log, writes, reads, jobs *pgxpool.Pool

	replicas []*replica
	// Scans of many authors queue apart from lookups and get only some of the
	// connections, so a storm of rebuilds leaves warm pages their hydration.
	scans, lookups *gate
	// Markers share the pool of writes, and must leave the committer a connection.
	markers   *gate
	rebuilds  *gate // twice as wide as scans, so that those stay busy while others publish
	committer *committer
}

// Open connects to the database and migrates Feedline's schema.
func Open(ctx context.Context, cfg config.Config) (_ *Store, err error) {
	base, err := parseURL("DATABASE_URL", cfg.DatabaseURL)
	if err != nil {
		return nil, err
	}
	if err := adapt(ctx, base.ConnConfig); err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	if err := migrate(ctx, base.ConnConfig); err != nil {
		return nil, fmt.Errorf("migrate the feedline schema: %w", err)
	}
	s := &Store{
		log:      newPool(base, 1),
		writes:   newPool(base, writeConns),
		reads:    newPool(base, cfg.ReadConns),
		jobs:     newPool(base, cfg.Workers+3),
		scans:    newGate(cfg.ReadConns / 2),
		lookups:  newGate(cfg.ReadConns - cfg.ReadConns/2),
		markers:  newGate(writeConns - 1),
		rebuilds: newGate(cfg.ReadConns),
	}
	s.committer = startCommitter(s.writes, cfg)
	for _, url := range cfg.ReplicaURLs {
		replicaConfig, err := parseURL("FEEDLINE_REPLICA_URLS", url)
		if err != nil {
			s.Close()
			return nil, err
		}
		// A replica need not be up yet, so there is no asking whether it is behind a pooler.
		replicaConfig.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		s.replicas = append(s.replicas, &replica{pool: newPool(replicaConfig, cfg.ReadConns)})
	}
	return s, nil
}

// Close finishes the writes under way and closes every connection.
func (s *Store) Close() {
	s.committer.stop()
	for _, pool := range []*pgxpool.Pool{s.log, s.writes, s.reads, s.jobs} {
		pool.Close()
	}
	for _, r := range s.replicas {
		r.pool.Close()
	}
}

func parseURL(setting, url string) (*pgxpool.Config, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil { // its text can hold the password
		return nil, fmt.Errorf("%s is not a Postgres URL such as postgres://user:password@host:5432/database", setting)
	}
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = connectTimeout
	}
	if _, named := cfg.ConnConfig.RuntimeParams["application_name"]; !named {
		cfg.ConnConfig.RuntimeParams["application_name"] = "feedline"
	}
	return cfg, nil
}

// adapt checks that the server will do, and gives up named prepared statements
// behind a pooler, which shows itself by making up a backend process id.
func adapt(ctx context.Context, cfg *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	var (
		pid      uint32
		version  int
		encoding string
	)
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid(), current_setting('server_version_num')::int / 10000, getdatabaseencoding()::text`,
		pgx.QueryExecModeSimpleProtocol).Scan(&pid, &version, &encoding)
	switch {
	case err != nil:
		return err
	case version < oldestPostgres:
		return fmt.Errorf("the server is Postgres %d, and Feedline needs %d or later", version, oldestPostgres)
	case encoding != "UTF8":
		return errors.New("the database's encoding is " + encoding + ", and Feedline needs UTF8")
	case pid != conn.PgConn().PID():
		cfg.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return nil
}

func newPool(base *pgxpool.Config, conns int) *pgxpool.Pool {
	cfg := base.Copy()
	cfg.MaxConns, cfg.MinConns = int32(conns), 0
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		panic(err) // only for a size below 1: connections are made on demand
	}
	return pool
}

// convert changes the type of integers. pgx handles []int64 without reflection.
func convert[To, From ~int64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
