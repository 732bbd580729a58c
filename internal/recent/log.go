// Package recent is this process's view of the change log: the latest changes, their
// ranks by source, encoded posts and read markers. A cached timeline says how much
// of the log it includes, and this package supplies the rest.
package recent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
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
	Tail(ctx context.Context, after feed.Point, limit int, markers feed.MarkerSnapshot) (feed.Tail, feed.MarkerMoves, error)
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

	publishing sync.Mutex // held to replace view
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
		more, err := l.readOn(ctx, view, began)
		if errors.Is(err, feed.ErrSchemaNewer) {
			l.caughtUpAt.Store(new(time.Time)) // nothing may be served any more
		}
		if feed.IsLogGap(err) {
			return l.reset(ctx, view, err)
		} else if err != nil {
			return err
		}
		if !more {
			l.caughtUpAt.Store(&began)
			return nil
		}
	}
}

// readOn makes one query for what follows a view, and reports whether there is more.
func (l *Log) readOn(ctx context.Context, view *View, began time.Time) (more bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	tail, moves, err := l.store.Tail(ctx, view.Point, pollLimit, view.markers.upto)
	var imports []feed.ImportChunk
	if err == nil && slices.ContainsFunc(tail.Changes, func(c feed.Change) bool { return c.IsImport() }) {
		imports, err = l.store.Imports(ctx, view.Position, tail.Changes[len(tail.Changes)-1].Position, maxImportedUsers)
	}
	if err != nil {
		return false, err
	}
	view.markers.apply(moves, began)
	l.extend(tail, imports)
	return len(tail.Changes) == pollLimit, nil
}

// Point is how far the log has been read.
func (l *Log) Point() feed.Point { return l.Latest().Point }

// Extend takes the end of the log as a commit of this process's has found it, so that no
// read has to wait for a poll to see the write. It leaves the rare changes that need more work to the poll.
func (l *Log) Extend(tail feed.Tail) {
	if i := slices.IndexFunc(tail.Changes, func(c feed.Change) bool { return c.IsImport() || c.Kind == feed.NewGeneration }); i >= 0 {
		tail.Changes = tail.Changes[:i]
	}
	if l.Ready() == nil {
		l.extend(tail, nil)
	}
}

// extend applies the part of a tail that is new. A poll and a commit may each have read the same changes.
func (l *Log) extend(tail feed.Tail, imports []feed.ImportChunk) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	view := l.Latest()
	first := slices.IndexFunc(tail.Changes, func(c feed.Change) bool { return c.Position > view.Position })
	if first < 0 || view.Generation != tail.After.Generation || view.Position < tail.After.Position {
		return
	}
	// The view may have passed an edit of a post that it has, and then that post here could be the old version.
	posts := slices.DeleteFunc(tail.Posts, func(p *feed.Post) bool { return p.Position <= view.Position })
	l.publish(view.advance(tail.Changes[first:], posts, imports))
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
	l.publishing.Lock()
	defer l.publishing.Unlock()
	l.publish(newView(past, imports, began, l))
	l.caughtUpAt.Store(&began)
	return nil
}

func (l *Log) publish(v *View) {
	if old := l.view.Swap(v); old != nil {
		close(old.superseded)
	}
}
