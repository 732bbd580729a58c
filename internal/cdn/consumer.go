package cdn

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/job"
	"github.com/feedline/feedline/internal/metrics"
)

// MaxFetch is the longest that a cacheable answer may take to make. An answer that
// began before a change can reach the cache after that change's purge, so every
// key is purged a second time, when all such answers have arrived.
const MaxFetch = time.Second

const (
	repeatAfter    = 2 * MaxFetch
	pollInterval   = 100 * time.Millisecond
	heartbeatEvery = time.Second
	leaseTTL       = 3 * time.Second // then another process takes over
	saveEvery      = time.Second
	maxBackOff     = 15 * time.Second
	passTimeout    = 30 * time.Second
	readChanges    = 1000
)

// Store is what a Consumer needs from Postgres.
type Store interface {
	job.Leases
	Head(ctx context.Context) (feed.Head, error)
	Changes(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error)
	Checkpoint(ctx context.Context, consumer job.Group) (feed.Point, error)
	SaveCheckpoint(ctx context.Context, consumer job.Group, done feed.Point) error
}

// Consumer purges one cache, at least once for each change. Every process runs one, but only
// the longest-serving is active. If two overlap during a takeover, some keys are purged more often.
type Consumer struct {
	store   Store
	purger  Purger
	metrics *metrics.Metrics
	logger  *slog.Logger
	group   job.Group

	active  bool       // the fields below are valid
	read    feed.Point // changes up to here have been purged once
	done    feed.Point // changes up to here have been purged twice; this is the checkpoint
	repeats []repeat   // the batches between done and read, oldest first
	savedAt time.Time  // when done was last saved
}

// batch is the keys, at most maxKeys, that a range of the log makes stale.
type batch struct {
	keys Keys
	upto feed.Point
}

// repeat is a batch that is waiting for its second purge.
type repeat struct {
	batch
	due time.Time
}

// NewConsumer prepares the consumer of one purger.
func NewConsumer(s Store, p Purger, m *metrics.Metrics, logger *slog.Logger) *Consumer {
	return &Consumer{store: s, purger: p, metrics: m, logger: logger.With("cache", p.name), group: job.Group(p.name)}
}

// Run works until ctx ends, and then saves the checkpoint for the process that takes over.
func (c *Consumer) Run(ctx context.Context) {
	job.Shared{
		Name: "purge the CDN", Logger: c.logger, Interval: pollInterval, Timeout: passTimeout, MaxBackOff: maxBackOff,
		Leases: c.store, Group: c.group, Heartbeat: heartbeatEvery, TTL: leaseTTL,
	}.Run(ctx, c.pass)
	if c.active {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = c.store.SaveCheckpoint(ctx, c.group, c.done) // if this fails, some purges are repeated
	}
}

// pass makes at most two calls to the cache, and reports whether more are waiting.
func (c *Consumer) pass(ctx context.Context, share job.Share) (more bool, err error) {
	if !share.Owns(0) {
		c.active = false
		return false, nil
	}
	if err := c.syncCheckpoint(ctx); err != nil {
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

// syncCheckpoint loads the checkpoint when this process takes over, and from then on saves it at intervals.
func (c *Consumer) syncCheckpoint(ctx context.Context) error {
	if !c.active {
		saved, err := c.store.Checkpoint(ctx, c.group)
		c.active, c.read, c.done, c.repeats, c.savedAt = err == nil, saved, saved, nil, time.Now()
		return err
	}
	if time.Since(c.savedAt) < saveEvery {
		return nil
	}
	err := c.store.SaveCheckpoint(ctx, c.group, c.done)
	if err == nil {
		c.savedAt = time.Now()
	}
	return err
}

// next reads the batch that follows c.read.
func (c *Consumer) next(ctx context.Context) (b batch, more bool, err error) {
	changes, err := c.store.Changes(ctx, c.read, readChanges)
	if feed.IsLogGap(err) {
		// Purge everything, because the log cannot say what changed. A cache with no checkpoint yet starts here too.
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
		return fmt.Errorf("the CDN is %w: %w", job.ErrUnavailable, err)
	}
	c.metrics.PurgedKeys.Add(float64(len(keys)))
	return nil
}
