// Package faults harms real Feedline, Postgres and Redis processes while a
// checked load runs on them. The soak test draws on the same faults.
package faults

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model"
	"github.com/feedline/feedline/test/testenv"
)

// Site is two servers, a worker process and their stores, under load.
type Site struct {
	Servers [2]*feedtest.Process
	Worker  *feedtest.Process
	Load    *model.Load

	t        *testing.T
	env      feedtest.Env
	dir      string
	db       database
	postgres *local.Postgres // nil if the site shares one
	redis    *local.Redis
	keys     *redis.Client
}

// NewSite starts a site whose log is short enough to outrun in a second or two. The second server also gets the given settings.
func NewSite(t *testing.T, ownPostgres bool, communities int, settings ...string) *Site {
	t.Helper()
	s := &Site{t: t, dir: testenv.Dir(t), redis: startRedis(t)}
	if ownPostgres {
		var err error
		s.postgres, err = local.StartPostgres(t.Context(), s.dir, testenv.FastPostgres())
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.postgres.Stop()) })
		s.db = database{t, s.postgres.URL()}
	} else {
		s.db = database{t, testenv.Database(t)}
	}
	s.keys = feedtest.Redis(t, s.redis.URL())
	s.env = feedtest.EnvFor(s.db.url, s.redis.URL()).With(model.Tiny...).With("FEEDLINE_WORKERS=0", "FEEDLINE_LOG_LEVEL=error",
		"FEEDLINE_REDIS_TIMEOUT=300ms", "FEEDLINE_RECENT_CHANGES=128", "FEEDLINE_LOG_RETENTION=1s", "FEEDLINE_POST_CACHE=256KiB")
	s.Servers = [2]*feedtest.Process{feedtest.StartProcess(t, s.env), feedtest.StartProcess(t, s.env.With(settings...))}
	s.Worker = feedtest.StartProcess(t, s.env.With("FEEDLINE_WORKERS=2"))
	s.Load = model.StartLoad(t.Context(), []*feedtest.Client{s.Servers[0].Client, s.Servers[1].Client}, communities)
	t.Cleanup(s.Load.Stop)
	return s
}

func startRedis(t *testing.T) *local.Redis {
	t.Helper()
	r, err := local.StartRedis(t.Context(), testenv.Dir(t), local.RedisOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Stop()) })
	return r
}

func (s *Site) ok(err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

// until waits for a condition, and gives up at the load's first wrong answer.
func (s *Site) until(what string, holds func() bool) {
	s.t.Helper()
	feedtest.Eventually(s.t, what, func() bool {
		s.ok(errors.Join(s.Load.Tally().Wrong...))
		return holds()
	})
}

// Work waits until the load has had a good many more writes and pages answered.
func (s *Site) Work() {
	s.t.Helper()
	before := s.Load.Tally()
	s.until("more writes and pages", func() bool {
		now := s.Load.Tally()
		return now.Writes >= before.Writes+60 && now.Pages >= before.Pages+120
	})
}

// Recover waits until fan-out delivers again and both servers read from the cache.
func (s *Site) Recover() {
	s.t.Helper()
	for _, process := range []*feedtest.Process{s.Servers[0], s.Servers[1], s.Worker} {
		name := "feedline_timeline_hits_total"
		if process == s.Worker {
			name = "feedline_deliveries_total"
		}
		before := Metric(s.t, process.Client, name)
		s.until(name+" to rise", func() bool { return Metric(s.t, process.Client, name) >= before+10 })
	}
}

// write makes a post outside the load, and returns its position.
func (s *Site) write(server *feedtest.Process) (position string) {
	s.t.Helper()
	s.until("a write", func() bool {
		response := server.Do(http.MethodPost, "/v1/posts", feedtest.Object{"author": "bystander"})
		position = response.Header.Get("Feedline-Position")
		return response.Status == http.StatusCreated
	})
	return position
}

// outrun writes until the log has been pruned well past its present head.
func (s *Site) outrun(server *feedtest.Process) {
	s.t.Helper()
	s.write(server)
	head := s.write(server)
	s.until("the log to be pruned", func() bool {
		return s.db.number(`SELECT (pruned >= $1::text::bigint)::int FROM feedline.log_state`, head) == 1
	})
}

// Metric reads one of a server's metrics that have no labels.
func Metric(t *testing.T, server *feedtest.Client, name string) float64 {
	t.Helper()
	_, rest, found := strings.Cut(string(server.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body), "\n"+name+" ")
	require.True(t, found, "no metric %s", name)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return value
}

// database reaches past Feedline to its Postgres. Each call connects anew, so it outlives restarts.
type database struct {
	t   *testing.T
	url string
}

func (d database) connect() (conn *pgx.Conn, hangUp func()) {
	d.t.Helper()
	conn, err := pgx.Connect(d.t.Context(), d.url)
	require.NoError(d.t, err)
	return conn, func() { _ = conn.Close(context.Background()) }
}

func (d database) number(sql string, args ...any) (n int64) {
	d.t.Helper()
	conn, hangUp := d.connect()
	defer hangUp()
	require.NoError(d.t, conn.QueryRow(d.t.Context(), sql, args...).Scan(&n))
	return n
}

// hold runs sql in a transaction, and keeps its locks until release.
func (d database) hold(sql string) (release func()) {
	d.t.Helper()
	conn, hangUp := d.connect()
	d.t.Cleanup(hangUp)
	_, err := conn.Exec(d.t.Context(), "BEGIN; "+sql)
	require.NoError(d.t, err)
	return hangUp
}

// stallRebuilds stops every rebuild just after it has taken its snapshot.
func (d database) stallRebuilds() (release func()) { return d.hold(`LOCK feedline.mutes`) }

// stalled counts the calls of one of Feedline's SQL functions that wait for a lock.
func (d database) stalled(function string) int64 {
	d.t.Helper()
	return d.number(`SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock' AND strpos(query, 'feedline.' || $1 || '(') > 0`, function)
}
