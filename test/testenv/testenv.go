// Package testenv gives a test binary a real Postgres and a real Redis.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
)

const startTimeout = 2 * time.Minute

var (
	postgres  *local.Postgres
	redis     *local.Redis
	databases atomic.Int64
)

// Main is the body of a TestMain: it starts the stores, runs the tests, stops
// the stores and exits. If the stores cannot start, the binary fails.
func Main(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "testenv:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	dir, err := makeDir()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	if postgres, err = local.StartPostgres(ctx, dir, FastPostgres()); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	if redis, err = local.StartRedis(ctx, dir, local.RedisOptions{}); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, redis.Stop()) }()
	return m.Run(), nil
}

// FastPostgres returns options for a small Postgres that never waits for the
// disk. It survives the death of its processes, but not of the machine.
func FastPostgres() local.PostgresOptions {
	return local.PostgresOptions{Settings: map[string]string{
		"fsync":           "off",
		"shared_buffers":  "64MB",
		"max_connections": "400",
	}}
}

// Database returns the URL of a new, empty database, dropped when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	require.NotNil(t, postgres, "TestMain must call testenv.Main")
	name := fmt.Sprintf("test_%d", databases.Add(1))
	require.NoError(t, execute("CREATE DATABASE "+name))
	t.Cleanup(func() { require.NoError(t, execute("DROP DATABASE "+name+" WITH (FORCE)")) })
	return postgres.DatabaseURL(name)
}

func execute(sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, postgres.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// RedisURL returns the URL of the Redis that all tests of this binary share.
func RedisURL() string {
	if redis == nil {
		panic("TestMain must call testenv.Main")
	}
	return redis.URL()
}

// Dir returns a folder for stores of the test's own, removed when it ends. Its
// path is short enough for sockets, and other users may pass through it.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := makeDir()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	return dir
}

func makeDir() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "feedline-test-")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o711)
}

// Port returns a TCP port that was free on 127.0.0.1 a moment ago.
func Port(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return l.Addr().(*net.TCPAddr).Port
}
