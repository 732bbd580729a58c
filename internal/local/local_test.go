package local_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/testenv"
)

// ownerEnv makes the test binary play a server that holds the named data folder.
const ownerEnv = "LOCAL_TEST_OWN"

func TestMain(m *testing.M) {
	dir := os.Getenv(ownerEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	stores, err := local.Start(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(stores.Postgres.URL())
	_, _ = io.Copy(io.Discard, os.Stdin) // Until the test goes away.
	if err := stores.Stop(); err != nil {
		panic(err)
	}
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, url, sql string) {
	t.Helper()
	_, err := connect(t, url).Exec(t.Context(), sql)
	require.NoError(t, err)
}

func query(t *testing.T, url, sql string) (value string) {
	t.Helper()
	require.NoError(t, connect(t, url).QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func redisClient(t *testing.T, url string) *redis.Client {
	t.Helper()
	opts, err := redis.ParseURL(url)
	require.NoError(t, err)
	client := redis.NewClient(opts)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func start(t *testing.T, dir string) *local.Stores {
	t.Helper()
	stores, err := local.Start(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stores.Stop()) })
	return stores
}

func mode(t *testing.T, path string) os.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func pidOf(t *testing.T, dir, store string) int {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, store+".pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	require.NoError(t, err)
	return pid
}

const createNote = "CREATE TABLE notes AS SELECT 'kept' AS body"

func TestStoresInAnAwkwardFolder(t *testing.T) {
	home := filepath.Join(testenv.Dir(t), "home")
	require.NoError(t, os.Mkdir(home, 0o700))
	dir := filepath.Join(home, "Ann's data, "+strings.Repeat("long ", 30)+"name")
	_, _, err := local.Find(dir)
	require.ErrorIs(t, err, local.ErrNotRunning)

	stores := start(t, dir)
	databaseURL, redisURL, err := local.Find(dir)
	require.NoError(t, err)
	require.Equal(t, stores.Postgres.URL(), databaseURL)
	require.Equal(t, stores.Redis.URL(), redisURL)

	for name, want := range map[string]string{"fsync": "on", "server_encoding": "UTF8", "jit": "off", "listen_addresses": ""} {
		assert.Equal(t, want, query(t, databaseURL, "SHOW "+name), name)
	}
	for name, want := range map[string]string{"port": "0", "save": ""} {
		assert.Equal(t, map[string]string{name: want}, redisClient(t, redisURL).ConfigGet(t.Context(), name).Val())
	}
	sockets := []string{connect(t, databaseURL).Config().Host, filepath.Dir(stores.Redis.Socket())}
	for _, private := range append(sockets, home) {
		assert.Equal(t, os.FileMode(0o700), mode(t, private), private)
	}
	for _, store := range []string{"postgres", "redis"} {
		group, err := syscall.Getpgid(pidOf(t, dir, store))
		require.NoError(t, err)
		assert.NotEqual(t, syscall.Getpgrp(), group, "Ctrl-C would reach %s", store)
	}

	_, err = local.Start(t.Context(), dir)
	require.ErrorIs(t, err, local.ErrInUse)
	execute(t, databaseURL, createNote)

	require.NoError(t, stores.Stop())
	_, _, err = local.Find(dir)
	require.ErrorIs(t, err, local.ErrNotRunning)
	for _, folder := range sockets {
		assert.NoDirExists(t, folder)
	}
	assert.Equal(t, "kept", query(t, start(t, dir).Postgres.URL(), "TABLE notes"))
}

func TestDataSurvivesAKilledServer(t *testing.T) {
	dir := testenv.Dir(t)
	server := exec.CommandContext(t.Context(), os.Args[0])
	server.Env = append(os.Environ(), ownerEnv+"="+dir)
	server.Stderr = os.Stderr
	_, err := server.StdinPipe()
	require.NoError(t, err)
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	execute(t, strings.TrimSpace(url), createNote)

	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())

	stores := start(t, dir)
	assert.Equal(t, "kept", query(t, stores.Postgres.URL(), "TABLE notes"))
	assert.NoError(t, redisClient(t, stores.Redis.URL()).Ping(t.Context()).Err())
}

func TestCrashedStoresComeBack(t *testing.T) {
	dir := testenv.Dir(t)
	stores := start(t, dir)
	execute(t, stores.Postgres.URL(), createNote)
	crashed := map[string]int{"postgres": pidOf(t, dir, "postgres"), "redis": pidOf(t, dir, "redis")}
	for _, pid := range crashed {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	}

	cache := redisClient(t, stores.Redis.URL())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		conn, err := pgx.Connect(t.Context(), stores.Postgres.URL())
		require.NoError(c, err)
		require.NoError(c, conn.Close(t.Context()))
		require.NoError(c, cache.Ping(t.Context()).Err())
	}, time.Minute, 50*time.Millisecond)
	for store, pid := range crashed {
		assert.NotEqual(t, pid, pidOf(t, dir, store))
	}
	assert.Equal(t, "kept", query(t, stores.Postgres.URL(), "TABLE notes"))
}

func TestKeyIsMadeOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	key, path, err := local.Key(dir)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, len(key), 32)
	assert.Equal(t, os.FileMode(0o600), mode(t, path))

	again, _, err := local.Key(dir)
	require.NoError(t, err)
	assert.Equal(t, key, again)
	other, _, err := local.Key(t.TempDir())
	require.NoError(t, err)
	assert.NotEqual(t, key, other)

	require.NoError(t, os.WriteFile(path, []byte("a\n"), 0o600))
	_, _, err = local.Key(dir)
	require.ErrorContains(t, err, "under 16 bytes")
}
