// Package local runs private Postgres and Redis processes, for the default
// run, tests and benchmarks.
//
// A data folder holds, for each store, its files (postgres/, redis/), its log
// and its pid file. The stores listen on Unix sockets that only their owner
// can reach.
package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// ErrInUse means that another server owns the data folder.
var ErrInUse = errors.New("another Feedline server is using the data folder")

// ErrNotRunning means that no server has its stores running in the data folder.
var ErrNotRunning = errors.New("no Feedline server is running in the data folder")

// Stores is the pair of private stores in one data folder.
type Stores struct {
	Postgres *Postgres
	Redis    *Redis

	lock         *flock.Flock
	watchers     sync.WaitGroup
	stopWatching context.CancelFunc
}

// Start takes the data folder, creating it on first use, and returns once both
// stores answer. ctx bounds the start only; the stores run until Stop, and one
// that crashes is started again.
func Start(ctx context.Context, dir string) (*Stores, error) {
	dir, err := dataFolder(dir)
	if err != nil {
		return nil, err
	}
	s := &Stores{lock: flock.New(filepath.Join(dir, "lock"))}
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock the data folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("%w %s: stop it, or set FEEDLINE_DATA_DIR to another folder", ErrInUse, dir)
	}
	if s.Postgres, err = StartPostgres(ctx, dir, PostgresOptions{}); err != nil {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	if s.Redis, err = StartRedis(ctx, dir, RedisOptions{}); err != nil {
		return nil, errors.Join(err, s.Postgres.Stop(), s.lock.Unlock())
	}
	ctx, s.stopWatching = context.WithCancel(context.WithoutCancel(ctx))
	s.watchers.Go(func() { s.Postgres.keepRunning(ctx) })
	s.watchers.Go(func() { s.Redis.keepRunning(ctx) })
	return s, nil
}

// Stop shuts both stores down and releases the data folder.
func (s *Stores) Stop() error {
	s.stopWatching()
	s.watchers.Wait()
	return errors.Join(s.Redis.Stop(), s.Postgres.Stop(), s.lock.Unlock())
}

// Find returns the addresses of the stores that a running server keeps in dir.
func Find(dir string) (databaseURL, redisURL string, err error) {
	databaseURL, redisURL, err = find(dir)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w %s: start one, or set FEEDLINE_DATA_DIR, or DATABASE_URL and REDIS_URL", ErrNotRunning, dir)
	}
	return databaseURL, redisURL, err
}

func find(dir string) (databaseURL, redisURL string, err error) {
	if dir, err = realPath(dir); err != nil {
		return "", "", err
	}
	pg, err := socketFolderOf(filepath.Join(dir, postgresName))
	if err != nil {
		return "", "", err
	}
	rd, err := socketFolderOf(filepath.Join(dir, redisName))
	if err != nil {
		return "", "", err
	}
	if err := errors.Join(pg.check(), rd.check()); err != nil {
		return "", "", err
	}
	// A killed store leaves its socket behind, so only a connection tells.
	conn, err := net.Dial("unix", filepath.Join(pg.path, fmt.Sprintf(".s.PGSQL.%d", defaultPort)))
	if errors.Is(err, os.ErrPermission) {
		return "", "", fmt.Errorf("the stores in %s belong to another user: %w", dir, err)
	}
	if err != nil {
		return "", "", os.ErrNotExist
	}
	return postgresURL(pg.path, defaultPort, defaultDatabase), redisSocketURL(rd.path), conn.Close()
}

// dataFolder creates dir if it is missing and returns its one true path. The
// permissions of a folder that exists are never changed.
func dataFolder(dir string) (string, error) {
	if err := os.MkdirAll(dir, folderMode()); err != nil {
		return "", fmt.Errorf("create the data folder: %w", err)
	}
	return realPath(dir)
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
