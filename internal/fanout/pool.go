// Package fanout applies the change log to the warm timelines in Redis. Pages
// stay correct when it falls behind, because reads add whatever it has not applied.
package fanout

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/job"
	"github.com/feedline/feedline/internal/metrics"
)

// Group names the leases of the fan-out workers.
const Group job.Group = "fan-out"

const (
	heartbeatEvery = 500 * time.Millisecond
	leaseTTL       = 2500 * time.Millisecond // then the others share a worker's partitions
	passTimeout    = 30 * time.Second
)

// Store is what fan-out needs from Postgres.
type Store interface {
	job.Leases
	Head(ctx context.Context) (feed.Head, error)
	Changes(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error)
	Unlogged(ctx context.Context, positions []feed.Position) ([]feed.Position, error)
	Followers(ctx context.Context, authors []feed.UserKey, partitions []feed.Partition) (map[feed.UserKey][]feed.UserKey, feed.Point, error)
}

// Cache is what fan-out needs from Redis.
type Cache interface {
	Checkpoints(ctx context.Context, g feed.Generation, partitions []feed.Partition) ([]cache.Checkpoint, error)
	Apply(ctx context.Context, b cache.Batch)
	EndEpoch(ctx context.Context, g feed.Generation, cp cache.Checkpoint) error
}

// Settings says how many workers a process runs, and when they apply a change.
type Settings struct {
	Workers int
	Delay   time.Duration // the age at which a change is applied
}

// Pool is this process's workers.
type Pool struct {
	Store    Store
	Cache    Cache
	Settings Settings
	Metrics  *metrics.Metrics
	Logger   *slog.Logger

	mu       sync.Mutex
	backlogs []time.Duration // of each worker
}

// Run works until ctx ends.
func (p *Pool) Run(ctx context.Context) {
	schedule := job.Shared{
		Name: "fan out", Logger: p.Logger, Timeout: passTimeout,
		Interval: min(max(p.Settings.Delay/4, 10*time.Millisecond), heartbeatEvery), FixedRate: true,
		Leases: p.Store, Group: Group, Heartbeat: heartbeatEvery, TTL: leaseTTL,
	}
	p.backlogs = make([]time.Duration, p.Settings.Workers)
	var workers sync.WaitGroup
	for i := range p.Settings.Workers {
		w := &worker{Pool: p, index: i, caughtUpTo: time.Now()}
		workers.Go(func() { schedule.Run(ctx, w.pass) })
	}
	workers.Wait()
}

// reportBacklog notes one worker's backlog, and publishes the longest.
func (p *Pool) reportBacklog(worker int, backlog time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.backlogs[worker] = backlog
	p.Metrics.Backlog.Set(slices.Max(p.backlogs).Seconds())
}
