// Package recent is this process's view of the change log: the latest changes,
// pulled authors' ranks and encoded posts. Redis says how far it has got, and
// this supplies the rest.
package recent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/store"
)

const (
	// Polling works behind PgBouncer, and spares every commit the lock that NOTIFY takes.
	pollInterval = 20 * time.Millisecond
	pollTimeout  = 2 * time.Second
	pollLimit    = 5000
	loadTimeout  = 2 * time.Minute
)

// Log follows the change log into memory.
type Log struct {
	store   *store.Store
	cfg     config.Config
	metrics *metrics.Metrics
	logger  *slog.Logger

	view     atomic.Pointer[View]
	checked  atomic.Pointer[time.Time] // when the last poll that reached the head began
	expected atomic.Int64              // the position of this process's last write
	failure  atomic.Pointer[error]     // of the last poll
	next     atomic.Pointer[round]
	wake     chan struct{}
}

// round is one catching up with the log. Until it begins, it is Log.next.
type round struct {
	done chan struct{}
	err  error
}

// Open loads the recent past, so that the Log is usable at once. Run keeps it current.
func Open(ctx context.Context, s *store.Store, cfg config.Config, m *metrics.Metrics, logger *slog.Logger) (*Log, error) {
	l := &Log{store: s, cfg: cfg, metrics: m, logger: logger, wake: make(chan struct{}, 1)}
	l.next.Store(&round{done: make(chan struct{})})
	l.failure.Store(new(error))
	if err := l.load(ctx); err != nil {
		return nil, err
	}
	m.ObserveLogLag(func() float64 { return l.lag().Seconds() })
	return l, nil
}

// Run polls until ctx ends, and at once when a read is waiting.
func (l *Log) Run(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var failure error
	for {
		wake := l.wake
		if failure != nil {
			wake = nil // waiting reads must not turn into a storm of connections
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-wake:
		}
		r := l.next.Swap(&round{done: make(chan struct{})})
		r.err = l.catchUp(ctx)
		l.failure.Store(&r.err)
		close(r.done)
		if r.err != nil && failure == nil && ctx.Err() == nil {
			l.logger.Error("cannot follow the change log", "error", r.err)
		} else if r.err == nil && failure != nil {
			l.logger.Info("following the change log again")
		}
		failure = r.err
	}
}

func (l *Log) catchUp(ctx context.Context) error {
	for {
		view, began := l.view.Load(), time.Now()
		changes, imports, err := l.poll(ctx, view.Point)
		if errors.Is(err, store.ErrSchemaNewer) {
			l.checked.Store(new(time.Time)) // nothing may be served any more
		}
		if store.LostPlace(err) {
			return l.reset(ctx, view, err)
		} else if err != nil {
			return err
		}
		if len(changes) > 0 {
			l.publish(view.advance(changes, imports))
		}
		if len(changes) < pollLimit {
			l.checked.Store(&began)
			return nil
		}
	}
}

func (l *Log) poll(ctx context.Context, after feed.Point) (changes []feed.Change, imports []store.Import, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	changes, err = l.store.Follow(ctx, after, pollLimit)
	if slices.ContainsFunc(changes, func(c feed.Change) bool { return c.IsImport() }) {
		imports, err = l.store.Imports(ctx, after.Position, changes[len(changes)-1].Position, maxImportedUsers)
	}
	return changes, imports, err
}

// reset starts memory afresh. If history was lost, whatever was cached from it
// is wrong everywhere, so the generation ends too.
func (l *Log) reset(ctx context.Context, old *View, cause error) error {
	l.logger.Warn("reloading the recent log", "cause", cause)
	l.metrics.Resets.Inc()
	l.checked.Store(new(time.Time)) // nothing may be served from the old memory
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	if errors.Is(cause, store.ErrDiverged) {
		if err := l.store.Renew(ctx, old.Generation); err != nil {
			return err
		}
	}
	return l.load(ctx)
}

func (l *Log) load(ctx context.Context) error {
	began := time.Now()
	past, err := l.store.Past(ctx, l.cfg.RecentChanges, l.cfg.TimelineTTL)
	if err != nil {
		return err
	}
	if past.Moved {
		if err := l.store.Renew(ctx, past.Generation); err != nil {
			return err
		}
		return l.load(ctx)
	}
	imports, err := l.store.Imports(ctx, past.Position.Add(-l.cfg.TimelineTTL), past.Position, maxImportedUsers)
	if err != nil {
		return err
	}
	l.publish(newView(past, imports, l))
	l.checked.Store(&began)
	return nil
}

func (l *Log) publish(v *View) {
	if old := l.view.Swap(v); old != nil {
		close(old.superseded)
	}
}
