package local_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/testenv"
)

func startPostgres(t *testing.T, dir string) *local.Postgres {
	t.Helper()
	pg, err := local.StartPostgres(t.Context(), dir, testenv.FastPostgres())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pg.Stop()) })
	return pg
}

func startRedis(t *testing.T, dir string, opts local.RedisOptions) *local.Redis {
	t.Helper()
	r, err := local.StartRedis(t.Context(), dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Stop()) })
	return r
}

func TestPostgresFaults(t *testing.T) {
	dir := testenv.Dir(t)
	pg := startPostgres(t, dir)
	execute(t, pg.URL(), createNote)

	t.Run("a freeze reaches backends", func(t *testing.T) {
		frozen, thawed := connect(t, pg.URL()), connect(t, pg.URL())
		require.NoError(t, pg.Signal(syscall.SIGSTOP))
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, frozen.Ping(ctx), context.DeadlineExceeded)
		require.NoError(t, pg.Signal(syscall.SIGCONT))
		require.NoError(t, thawed.Ping(t.Context()))
	})
	t.Run("a frozen server stops", func(t *testing.T) {
		require.NoError(t, pg.Signal(syscall.SIGSTOP))
		require.NoError(t, pg.Restart(t.Context()))
	})
	t.Run("a killed server recovers", func(t *testing.T) {
		conn := connect(t, pg.URL())
		require.NoError(t, pg.Kill())
		require.Error(t, conn.Ping(t.Context()))
		require.ErrorIs(t, pg.Signal(syscall.SIGCONT), os.ErrProcessDone)
		require.NoError(t, pg.Restart(t.Context()))
		assert.Equal(t, "kept", query(t, pg.URL(), "TABLE notes"))
	})
	t.Run("an orphan gives way", func(t *testing.T) {
		orphan := pidOf(t, dir, "postgres")
		require.NoError(t, pg.Signal(syscall.SIGSTOP))
		assert.Equal(t, "kept", query(t, startPostgres(t, dir).URL(), "TABLE notes"))
		assert.NotEqual(t, orphan, pidOf(t, dir, "postgres"))
	})
}

func TestReplicaAndTools(t *testing.T) {
	primary := startPostgres(t, testenv.Dir(t))
	dir := testenv.Dir(t)
	require.NoError(t, primary.BaseBackup(t.Context(), dir, "--write-recovery-conf", "--no-sync"))
	replica := startPostgres(t, dir)
	execute(t, primary.URL(), createNote)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		dump, err := replica.Run(t.Context(), "pg_dump")
		require.NoError(c, err)
		assert.Contains(c, string(dump), "kept")
	}, time.Minute, 50*time.Millisecond)

	_, err := replica.Run(t.Context(), "pg_ctl", "promote")
	require.NoError(t, err)
	execute(t, replica.URL(), "DROP TABLE notes")
	_, err = replica.Run(t.Context(), "pg_ctl", "promote")
	require.ErrorContains(t, err, "not in standby mode")
}

func TestPostgresOfAnotherVersionIsNamed(t *testing.T) {
	dir := testenv.Dir(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, "postgres"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "postgres", "PG_VERSION"), []byte("7\n"), 0o600))
	_, err := local.Start(t.Context(), dir)
	require.ErrorContains(t, err, "made by Postgres 7")
}

func TestRedisRestartsFromItsSnapshot(t *testing.T) {
	port := testenv.Port(t)
	r := startRedis(t, testenv.Dir(t), local.RedisOptions{Port: port, Args: []string{"--requirepass", "secret"}})
	client := redisClient(t, fmt.Sprintf("redis://:secret@127.0.0.1:%d", port))
	require.NoError(t, client.Set(t.Context(), "k", "saved", 0).Err())
	require.NoError(t, client.Save(t.Context()).Err())
	require.NoError(t, client.Set(t.Context(), "k", "lost", 0).Err())
	require.NoError(t, r.Kill())
	require.NoError(t, r.Restart(t.Context()))
	assert.Equal(t, "saved", client.Get(t.Context(), "k").Val())
}

func TestSentinel(t *testing.T) {
	port := testenv.Port(t)
	startRedis(t, testenv.Dir(t), local.RedisOptions{Port: port})
	sentinel := startRedis(t, testenv.Dir(t), local.RedisOptions{
		Port:     testenv.Port(t),
		Sentinel: fmt.Sprintf("sentinel monitor main 127.0.0.1 %d 1", port),
	})
	addr, err := redisClient(t, sentinel.URL()).Do(t.Context(), "SENTINEL", "get-master-addr-by-name", "main").StringSlice()
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint([]any{"127.0.0.1", port}), fmt.Sprint(addr))
}

func TestFailedStartQuotesTheLog(t *testing.T) {
	_, err := local.StartRedis(t.Context(), testenv.Dir(t), local.RedisOptions{Args: []string{"--no-such-setting", "1"}})
	require.ErrorContains(t, err, "no-such-setting")
}

func TestFirstFolderOnPathWins(t *testing.T) {
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "valkey-server"), []byte("#!/bin/sh\necho chosen from PATH\n"), 0o700))
	t.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	_, err := local.StartRedis(t.Context(), testenv.Dir(t), local.RedisOptions{})
	require.ErrorContains(t, err, "chosen from PATH")
}
