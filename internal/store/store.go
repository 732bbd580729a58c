// Package store is Postgres: the schema, writes, the change log and queries.
// Postgres is the only source of truth; everything else is derived from it.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/limit"
)

const (
	connectTimeout = 5 * time.Second
	oldestPostgres = 14
	writeConns     = 3
	// A reader with this many blockers, or as many as make an author pulled, has them looked up rather than cached.
	manyBlockers = 1000
)

// Access says what a process may do to the database.
type Access int

// The kinds of access. None of them takes a schema that is newer than the program.
const (
	ReadOnly  Access = iota // writes nothing
	ReadWrite               // needs the schema to be there
	Create                  // also creates the schema where there is none
	Upgrade                 // also migrates an older schema
)

// Store is a migrated Feedline database. Each kind of work has its own pool,
// so that a flood of one kind can starve neither commits nor the log follower.
type Store struct {
	access                                    Access
	pullThreshold, maxRelations, manyBlockers int

	log, commits, reads, jobs *pgxpool.Pool
	writes                    *pgxpool.Pool // for markers, and for reading back what a commit left

	replicas []*replica
	turns    limit.PerUser
	// Scans of many authors queue apart from lookups and get only some of the
	// connections, so a storm of rebuilds leaves warm pages their hydration.
	scans, lookups *limit.Gate
	markers        *limit.Gate // leaves a connection for reading back

	queued      chan *pendingWrites
	stopCommits chan struct{}
	committer   sync.WaitGroup
	logReader   LogReader
}

// Open connects to the database, and checks or migrates Feedline's schema.
func Open(ctx context.Context, cfg config.Config, access Access, logger *slog.Logger) (_ *Store, err error) {
	base, err := parseURL("DATABASE_URL", cfg.DatabaseURL)
	if err != nil {
		return nil, err
	}
	if err := adapt(ctx, base.ConnConfig); err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	if err := prepareSchema(ctx, base.ConnConfig, access, logger); err != nil {
		return nil, err
	}
	s := &Store{
		access:        access,
		pullThreshold: cfg.PullThreshold,
		maxRelations:  cfg.MaxRelations,
		queued:        make(chan *pendingWrites, maxQueuedWrites),
		stopCommits:   make(chan struct{}),
		manyBlockers:  min(manyBlockers, cfg.PullThreshold),
		log:           newPool(base, 1),
		commits:       newPool(base, 1),
		writes:        newPool(base, writeConns),
		reads:         newPool(base, cfg.ReadConns),
		jobs:          newPool(base, 2*cfg.Workers+3),
		scans:         limit.NewGate(cfg.ReadConns / 2),
		lookups:       limit.NewGate(cfg.ReadConns - cfg.ReadConns/2),
		markers:       limit.NewGate(writeConns - 1),
	}
	s.committer.Go(func() { s.commitQueued(s.stopCommits) })
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	for _, url := range cfg.ReplicaURLs {
		replicaConfig, err := parseURL("FEEDLINE_REPLICA_URLS", url)
		if err != nil {
			return nil, err
		}
		// A replica need not be up yet, so there is no asking whether it is behind a pooler.
		replicaConfig.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		s.replicas = append(s.replicas, &replica{pool: newPool(replicaConfig, cfg.ReadConns)})
	}
	if access != ReadOnly {
		err = s.startGenerationIfDiverged(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close finishes the writes under way and closes every connection.
func (s *Store) Close() {
	close(s.stopCommits)
	s.committer.Wait()
	for _, pool := range []*pgxpool.Pool{s.log, s.commits, s.writes, s.reads, s.jobs} {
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
	if sqlState(err) == undefinedObject { // pgx sends Postgres every option that it does not know, as a setting
		return fmt.Errorf("it has an option that neither pgx nor Postgres takes, such as libpq's keepalives or gssencmode: remove it: %w", err)
	} else if err != nil {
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
	cfg.AfterConnect = readCommitted
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		panic(err) // only for a size below 1: connections are made on demand
	}
	return pool
}

// readCommitted spares reads a default of serializable, which costs locks on a primary and
// is refused on a standby. Behind a pooler the session is not ours to change, and is left alone.
func readCommitted(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT set_config('default_transaction_isolation', 'read committed', false) WHERE pg_backend_pid() = %d;
		COMMIT`, conn.PgConn().PID()))
	return err
}

// convert changes the type of integers. pgx handles []int64 without reflection.
func convert[To, From ~int64](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
