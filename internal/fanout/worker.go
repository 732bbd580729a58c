// Package fanout applies the change log to the warm timelines in Redis. No page
// depends on its keeping up: reads fill in whatever it has not applied.
package fanout

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/store"
)

const (
	attendEvery = 500 * time.Millisecond
	deadAfter   = 2500 * time.Millisecond // then the others share a worker's partitions
	passBudget  = time.Second             // a pass starts no new batch after this
	passTimeout = 30 * time.Second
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

	share    []feed.Partition
	attended time.Time
	heads    []sighting // oldest first; the first is the next to be reached
	level    time.Time  // when the head that was last reached was seen
	cutOff   bool       // from all of Redis
}

type sighting struct {
	head feed.Point
	at   time.Time
}

func (w *worker) run(ctx context.Context) {
	defer w.leave()
	ticker := time.NewTicker(min(max(w.Config.FanoutDelay/4, 10*time.Millisecond), attendEvery))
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
	if err := w.attend(ctx); err != nil {
		return err
	}
	head, err := w.Store.Head(ctx)
	if err != nil {
		return err
	}
	target, ripe := w.ripe(head.Point)
	if !ripe {
		return nil
	}
	checkpoints, redisErr := w.Cache.Checkpoints(ctx, target.head.Generation, w.share)
	w.cutOff = redisErr != nil && len(checkpoints) == 0
	done, err := w.pass(ctx, checkpoints, target.head, time.Now().Add(passBudget))
	if err == nil {
		err = redisErr
	}
	if done && err == nil {
		w.level = target.at
	}
	return err
}

// attend renews the worker's claim to a share. One that cannot reach Redis
// lets the claim lapse, in case the others can.
func (w *worker) attend(ctx context.Context) error {
	if time.Since(w.attended) < attendEvery || (w.cutOff && len(w.share) > 0) {
		return nil
	}
	place, n, err := w.Store.Attend(ctx, w.id, deadAfter)
	if err != nil {
		return err
	}
	w.share, w.attended = w.share[:0], time.Now()
	for p := place; p < feed.Partitions; p += n {
		w.share = append(w.share, feed.Partition(p))
	}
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
