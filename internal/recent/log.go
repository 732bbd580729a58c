// Package recent is this process's view of the change log: the latest changes,
// the ranks of pulled posts, and encoded posts. A cached timeline says how much
// of the log it includes, and this package supplies the rest.
package recent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/job"
	"github.com/feedline/feedline/internal/limit"
	"github.com/feedline/feedline/internal/metrics"
)

const (
	// Polling works behind PgBouncer, and spares every commit the lock that NOTIFY takes.
	pollInterval = 20 * time.Millisecond
	pollTimeout  = 2 * time.Second
	pollLimit    = 5000
	loadTimeout  = 2 * time.Minute
)

// Store is what a Log needs of Postgres.
type Store interface {
	LogSnapshot(ctx context.Context, changes int, horizon time.Duration) (feed.LogSnapshot, error)
	Tail(ctx context.Context, after feed.Point, limit int) ([]feed.Change, error)
	Imports(ctx context.Context, after, upto feed.Position, maxUsers int) ([]feed.ImportChunk, error)
	Posts(ctx context.Context, at feed.Point, ranks []feed.Rank, skipLargeBodies bool) ([]*feed.Post, error)
	StartGeneration(ctx context.Context, old feed.Generation) error
}

// Settings are the ones that a Log uses.
type Settings struct {
	RecentChanges  int // how many changes it keeps
	PostCacheBytes int64
	TimelineCap    int           // how many ranks it keeps of each pulled source
	TimelineTTL    time.Duration // the age past which a cached timeline is a miss
}

// Log tails the change log into memory.
type Log struct {
	store    Store
	settings Settings
	metrics  *metrics.Metrics
	logger   *slog.Logger

	view       atomic.Pointer[View]
	caughtUpAt atomic.Pointer[time.Time] // when the last poll that reached the head began
	lastWrite  atomic.Int64              // the position of this process's last write
	failure    atomic.Pointer[error]     // of the last poll
	nextPoll   atomic.Pointer[poll]
	wake       chan struct{}
	turns      limit.PerUser // to load posts
}

// poll is one read of the log up to its head. Reads can wait for it from before it begins.
type poll struct {
	done chan struct{}
	err  error
}

// Open loads the recent past, so that the Log is usable at once. Run keeps it current.
func Open(ctx context.Context, s Store, settings Settings, m *metrics.Metrics, logger *slog.Logger) (*Log, error) {
	l := &Log{store: s, settings: settings, metrics: m, logger: logger, wake: make(chan struct{}, 1)}
	l.nextPoll.Store(&poll{done: make(chan struct{})})
	l.failure.Store(new(error))
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	m.ObserveLogLag(func() float64 { return l.lag().Seconds() })
	return l, nil
}

// Run polls until ctx ends, and at once when a read is waiting.
func (l *Log) Run(ctx context.Context) {
	schedule := job.Job{Name: "follow the change log", Logger: l.logger, FailureLevel: slog.LevelError, Interval: pollInterval, FixedRate: true, Wake: l.wake}
	schedule.Run(ctx, func(ctx context.Context) (bool, error) {
		p := l.nextPoll.Swap(&poll{done: make(chan struct{})})
		defer close(p.done)
		p.err = l.readToHead(ctx)
		l.failure.Store(&p.err)
		return false, p.err
	})
}

func (l *Log) readToHead(ctx context.Context) error {
	for {
		view, began := l.view.Load(), time.Now()
		changes, imports, err := l.fetchChanges(ctx, view.Point)
		if errors.Is(err, feed.ErrSchemaNewer) {
			l.caughtUpAt.Store(new(time.Time)) // nothing may be served any more
		}
		if feed.IsLogGap(err) {
			return l.reset(ctx, view, err)
		} else if err != nil {
			return err
		}
		if len(changes) > 0 {
			l.publish(view.advance(changes, imports))
		}
		if len(changes) < pollLimit {
			l.caughtUpAt.Store(&began)
			return nil
		}
	}
}

func (l *Log) fetchChanges(ctx context.Context, after feed.Point) (changes []feed.Change, imports []feed.ImportChunk, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	changes, err = l.store.Tail(ctx, after, pollLimit)
	if slices.ContainsFunc(changes, func(c feed.Change) bool { return c.IsImport() }) {
		imports, err = l.store.Imports(ctx, after.Position, changes[len(changes)-1].Position, maxImportedUsers)
	}
	return changes, imports, err
}

// reset reloads everything after a gap in the log. If Postgres may have lost commits,
// every cache may hold them, so it also starts a new generation.
func (l *Log) reset(ctx context.Context, old *View, cause error) error {
	l.logger.Warn("reloading the recent log", "cause", cause)
	l.metrics.Resets.Inc()
	l.caughtUpAt.Store(new(time.Time)) // nothing may be served from the old memory
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	if errors.Is(cause, feed.ErrDiverged) {
		if err := l.store.StartGeneration(ctx, old.Generation); err != nil {
			return err
		}
	}
	return l.load(ctx)
}

func (l *Log) load(ctx context.Context) error {
	began := time.Now()
	past, err := l.store.LogSnapshot(ctx, l.settings.RecentChanges, l.settings.TimelineTTL)
	if err != nil {
		return err
	}
	if past.Diverged {
		if err := l.store.StartGeneration(ctx, past.Generation); err != nil {
			return err
		}
		return l.load(ctx)
	}
	imports, err := l.store.Imports(ctx, past.Position.Add(-l.settings.TimelineTTL), past.Position, maxImportedUsers)
	if err != nil {
		return err
	}
	l.publish(newView(past, imports, l))
	l.caughtUpAt.Store(&began)
	return nil
}

func (l *Log) publish(v *View) {
	if old := l.view.Swap(v); old != nil {
		close(old.superseded)
	}
}
