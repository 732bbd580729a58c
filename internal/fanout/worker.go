// Package fanout applies the change log to the warm timelines in Redis. No page
// depends on its keeping up: reads fill in whatever it has not applied.
package fanout

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/store"
)

const (
	heartbeatEvery = 500 * time.Millisecond
	deadAfter      = 2500 * time.Millisecond // then the others share a worker's partitions
	passBudget     = time.Second             // a pass starts no new batch after this
	passTimeout    = 30 * time.Second
)

// Pool is this process's workers.
type Pool struct {
	Store   *store.Store
	Cache   *cache.Cache
	Config  config.Config
	Metrics *metrics.Metrics
	Logger  *slog.Logger

	mu       sync.Mutex
	backlogs []time.Duration
}

// Run works until ctx ends.
func (p *Pool) Run(ctx context.Context) {
	p.backlogs = make([]time.Duration, p.Config.Workers)
	var workers sync.WaitGroup
	for i := range p.Config.Workers {
		w := &worker{Pool: p, index: i, id: store.WorkerID(rand.Text()), level: time.Now()}
		workers.Go(func() { w.run(ctx) })
	}
	workers.Wait()
}

// worker serves a share of the partitions. Shares are only a way to avoid
// waste: checkpoint-cas makes it safe for any two workers to overlap.
type worker struct {
	*Pool
	index int
	id    store.WorkerID

	share  atomic.Pointer[[]feed.Partition] // nil until the first heartbeat
	heads  []sighting                       // oldest first; the first is the next to be reached
	level  time.Time                        // when the head that was last reached was seen
	cutOff atomic.Bool                      // from all of Redis
}

type sighting struct {
	head feed.Point
	at   time.Time
}

func (w *worker) run(ctx context.Context) {
	var heartbeats sync.WaitGroup
	defer w.leave()
	defer heartbeats.Wait()
	heartbeats.Go(func() { w.sendHeartbeats(ctx) })
	ticker := time.NewTicker(min(max(w.Config.FanoutDelay/4, 10*time.Millisecond), heartbeatEvery))
	defer ticker.Stop()
	for failing := false; ; {
		err := w.work(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			w.Logger.Warn("fan-out is held up, and will keep trying", "error", err)
		}
		failing = err != nil
		w.reportBacklog()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (w *worker) work(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	head, err := w.Store.Head(ctx)
	if err != nil {
		return err
	}
	target, ripe := w.ripe(head.Point)
	share := w.share.Load()
	if !ripe || share == nil {
		return nil
	}
	checkpoints, redisErr := w.Cache.Checkpoints(ctx, target.head.Generation, *share)
	w.cutOff.Store(redisErr != nil && len(checkpoints) == 0)
	done, err := w.pass(ctx, checkpoints, target.head, time.Now().Add(passBudget))
	if err == nil {
		err = redisErr
	}
	if done && err == nil {
		w.level = target.at
	}
	return err
}

// sendHeartbeats renews the worker's claim to a share, however long a pass takes.
// A worker that cannot reach Redis lets the claim lapse, in case the others can.
func (w *worker) sendHeartbeats(ctx context.Context) {
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for failing := false; ; {
		if !w.cutOff.Load() {
			err := w.heartbeat(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				w.Logger.Warn("a fan-out worker cannot send its heartbeat, and will keep trying", "error", err)
			}
			failing = err != nil
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (w *worker) heartbeat(ctx context.Context) error {
	// It does not end with ctx, or it could still commit after the worker has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deadAfter)
	defer cancel()
	place, n, err := w.Store.Heartbeat(ctx, w.id, deadAfter)
	if err != nil {
		return err
	}
	var share []feed.Partition
	for p := place; p < feed.Partitions; p += n {
		share = append(share, feed.Partition(p))
	}
	w.share.Store(&share)
	return nil
}

func (w *worker) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = w.Store.Leave(ctx, w.id) // else the claim lapses
}

// ripe notes the head and returns the newest one seen at least the fan-out
// delay ago. The delay lets rebuilds publish before a checkpoint passes them.
func (w *worker) ripe(head feed.Point) (sighting, bool) {
	w.heads = append(w.heads, sighting{head, time.Now()})
	isRipe := func(s sighting) bool { return time.Since(s.at) >= w.Config.FanoutDelay }
	for len(w.heads) > 1 && isRipe(w.heads[1]) {
		w.heads = w.heads[1:]
	}
	return w.heads[0], isRipe(w.heads[0]) && w.heads[0].head.Generation == head.Generation
}

func (w *worker) reportBacklog() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlogs[w.index] = time.Since(w.level)
	w.Metrics.Backlog.Set(slices.Max(w.backlogs).Seconds())
}
