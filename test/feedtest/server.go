// Package feedtest starts real Feedline servers for tests, in this process or
// as processes of their own, and talks to them as a client would.
package feedtest

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/test/testenv"
)

// Key is the service key of every test server.
const Key = "test-service-key"

// Patience is how long a test waits for a condition. It is generous, since it
// passes only when the test fails.
const Patience = 30 * time.Second

// BeginWrite is SQL that lets the rest of a test's transaction call the functions that write.
const BeginWrite = `feedline.begin_write(feedline.schema_version())`

// LockLog is SQL that holds every write up until its transaction ends.
const LockLog = `SELECT feedline.lock_log() FROM ` + BeginWrite

// NoReaderCache is the setting that sends every read to Redis.
const NoReaderCache = "FEEDLINE_READER_CACHE=0"

// Env is settings as KEY=value pairs, of which the last wins.
type Env []string

// NewEnv returns settings for a fresh database and a private Redis prefix,
// with prompt workers and a Redis timeout that a busy machine will not reach.
func NewEnv(t testing.TB, more ...string) Env {
	t.Helper()
	return EnvFor(testenv.Database(t), testenv.RedisURL()).With(more...)
}

// EnvFor is NewEnv on stores of the test's own.
func EnvFor(databaseURL, redisURL string) Env {
	return Env{
		"DATABASE_URL=" + databaseURL, "REDIS_URL=" + redisURL, "FEEDLINE_REDIS_PREFIX=t" + rand.Text()[:8],
		"FEEDLINE_API_KEY=" + Key, "FEEDLINE_FANOUT_DELAY=40ms", "FEEDLINE_REDIS_TIMEOUT=5s",
	}
}

// With returns a copy with more settings.
func (e Env) With(more ...string) Env { return append(e[:len(e):len(e)], more...) }

// Open connects to the stores as a command would, until the test ends.
func Open(t testing.TB, env Env) *app.App {
	t.Helper()
	a := open(t, env, testLogger(t))
	t.Cleanup(a.Close)
	return a
}

func testLogger(t testing.TB) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func open(t testing.TB, env Env, logger *slog.Logger) *app.App {
	t.Helper()
	cfg, err := config.Load(env)
	require.NoError(t, err)
	a, err := app.Open(t.Context(), cfg, store.Upgrade, logger)
	require.NoError(t, err)
	return a
}

// Server is a server in this process.
type Server struct {
	*Client
	App  *app.App
	Stop func() // shuts it down in order; the end of the test does too
}

// Start runs a server on a loopback port.
func Start(t testing.TB, env Env) *Server {
	t.Helper()
	return StartLogging(t, env, testLogger(t))
}

// StartLogging is Start with the test's own logger.
func StartLogging(t testing.TB, env Env, logger *slog.Logger) *Server {
	t.Helper()
	a := open(t, env, logger)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- a.Serve(ctx, listener) }()

	s := &Server{Client: NewClient(t, "http://"+listener.Addr().String()), App: a}
	s.Stop = sync.OnceFunc(func() {
		s.HTTP.CloseIdleConnections()
		cancel()
		err := <-served
		a.Close()
		require.NoError(t, err)
	})
	t.Cleanup(s.Stop)
	return s
}

// Drain waits until fan-out has applied every change so far.
func Drain(t testing.TB, a *app.App) {
	t.Helper()
	head, err := a.Store.Head(t.Context())
	require.NoError(t, err)
	Eventually(t, "fan-out to reach the head", func() bool {
		checkpoints, err := a.Cache.Checkpoints(t.Context(), head.Generation, feed.AllPartitions())
		for _, cp := range checkpoints {
			if cp.Through < head.Position {
				return false
			}
		}
		return err == nil
	})
}

// Eventually waits for a condition, which runs on the caller's goroutine and so may use require.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// Redis returns a plain client of a single Redis, for tests that look at keys or harm them.
func Redis(t testing.TB, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Flush removes every Redis key of one Feedline, and leaves other tests' alone.
func Flush(t testing.TB, a *app.App) {
	t.Helper()
	options, err := redis.ParseURL(a.Config.RedisURL)
	require.NoError(t, err)
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	const flush = `for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end return 0`
	require.NoError(t, client.Eval(t.Context(), flush, nil, a.Config.RedisPrefix+":*").Err())
}

// EditRanks changes a cached timeline as no worker would, and leaves the rest of Redis as it is.
// It gives each rank a member of its own.
func EditRanks(t testing.TB, a *app.App, user feed.UserID, edit func(ascending []feed.Rank) []feed.Rank) {
	t.Helper()
	ctx, client := t.Context(), Redis(t, a.Config.RedisURL)
	lookup, err := a.Cache.Read(ctx, a.Log.Latest().Generation, user, cache.Whole, false)
	require.NoError(t, err)
	keys := client.Keys(ctx, a.Config.RedisPrefix+":*:t:"+string(user)).Val()
	require.Len(t, keys, 1)
	_, err = client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.Del(ctx, keys[0])
		for _, rank := range edit(lookup.Ranks) {
			tx.ZAdd(ctx, keys[0], redis.Z{Score: float64(rank), Member: binary.BigEndian.AppendUint64(nil, uint64(rank))[1:]})
		}
		return nil
	})
	require.NoError(t, err)
}
