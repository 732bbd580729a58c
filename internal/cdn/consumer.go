package cdn

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/store"
)

// MaxFetch is the longest that a cacheable answer may take to make. One that
// began before a change can land in the cache after the change's purge, so
// every key is purged again once all such answers have landed.
const MaxFetch = time.Second

const (
	repeatAfter  = 2 * MaxFetch
	pollInterval = 100 * time.Millisecond
	claimEvery   = time.Second
	claimFor     = 3 * time.Second // then another process takes over
	maxBackOff   = 15 * time.Second
	stepTimeout  = 30 * time.Second
	readChanges  = 1000
)

// Consumer purges one cache, at least once for each change. Every process runs
// one, and the one that holds the claim works. The claim only avoids waste:
// two that overlap purge some keys twice.
type Consumer struct {
	store   *store.Store
	purger  Purger
	metrics *metrics.Metrics
	logger  *slog.Logger
	id      store.WorkerID

	claimed time.Time // when it last asked
	holding bool
	read    feed.Point // changes up to here have been purged once,
	done    feed.Point // and up to here twice: the checkpoint
	repeats []repeat   // what lies between, oldest first
}

// batch is a stretch of the log as at most maxKeys keys.
type batch struct {
	keys Keys
	upto feed.Point
}

type repeat struct {
	batch
	due time.Time
}

// NewConsumer prepares the consumer of one purger.
func NewConsumer(s *store.Store, p Purger, m *metrics.Metrics, logger *slog.Logger) *Consumer {
	return &Consumer{store: s, purger: p, metrics: m, logger: logger.With("cache", p.name), id: store.WorkerID(rand.Text())}
}

// Run works until ctx ends. A long back-off lets the claim lapse, in case
// another process can reach the cache.
func (c *Consumer) Run(ctx context.Context) {
	defer c.release()
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.Multiplier, retry.MaxInterval = 2*pollInterval, 2, maxBackOff
	for failing := false; ; {
		more, err := c.step(ctx)
		wait := pollInterval
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if !failing {
				c.logger.Warn("purging is held up, and will keep trying", "error", err)
			}
			wait = retry.NextBackOff()
		case more:
			wait = 0
		}
		if failing = err != nil; !failing {
			retry.Reset()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// step makes at most two calls to the cache, and reports whether more are waiting.
func (c *Consumer) step(ctx context.Context) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := c.claim(ctx); err != nil || !c.holding {
		return false, err
	}
	b, more, err := c.next(ctx)
	if err != nil {
		return false, err
	}
	if b.upto != c.read {
		if err := c.purge(ctx, b.keys); err != nil {
			return false, err
		}
		c.read, c.repeats = b.upto, append(c.repeats, repeat{b, time.Now().Add(repeatAfter)})
	}
	return more, c.purgeAgain(ctx)
}

// claim saves the checkpoint and keeps the claim, or takes over a lapsed one.
func (c *Consumer) claim(ctx context.Context) error {
	if time.Since(c.claimed) < claimEvery {
		return nil
	}
	saved, held, err := c.store.Claim(ctx, c.purger.name, c.id, c.done, claimFor)
	if err != nil {
		return err
	}
	if !c.holding || saved != c.done {
		c.read, c.done, c.repeats = saved, saved, nil
	}
	c.claimed, c.holding = time.Now(), held
	return nil
}

func (c *Consumer) release() {
	if c.holding {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _, _ = c.store.Claim(ctx, c.purger.name, c.id, c.done, 0) // else the claim lapses
	}
}

// next reads the batch that follows c.read.
func (c *Consumer) next(ctx context.Context) (b batch, more bool, err error) {
	changes, err := c.store.Changes(ctx, c.read, readChanges)
	if feed.IsLogGap(err) {
		// Nobody knows what was missed. A cache that has no checkpoint yet starts here too.
		head, err := c.store.Head(ctx)
		return batch{Keys{everything}, head.Point}, false, err
	}
	b.upto = c.read
	for _, change := range changes {
		keys := b.keys.with(outdatedBy(change)...)
		if len(keys) > maxKeys {
			return b, true, nil
		}
		b.keys, b.upto.Position = keys, change.Position
	}
	return b, len(changes) == readChanges, err
}

// purgeAgain repeats as many of the batches that are due as fit in one call.
func (c *Consumer) purgeAgain(ctx context.Context) error {
	due, rest := batch{upto: c.done}, c.repeats
	for ; len(rest) > 0 && time.Now().After(rest[0].due); rest = rest[1:] {
		keys := due.keys.with(rest[0].keys...)
		if len(keys) > maxKeys {
			break
		}
		due = batch{keys, rest[0].upto}
	}
	if err := c.purge(ctx, due.keys); err != nil {
		return err
	}
	c.done, c.repeats = due.upto, rest
	return nil
}

func (c *Consumer) purge(ctx context.Context, keys Keys) error {
	if len(keys) == 0 {
		return nil
	}
	if err := c.purger.purge(ctx, keys); err != nil {
		c.metrics.PurgeErrors.Inc()
		return err
	}
	c.metrics.PurgedKeys.Add(float64(len(keys)))
	return nil
}
