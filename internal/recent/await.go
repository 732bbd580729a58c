package recent

import (
	"context"
	"errors"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

const (
	freshFor  = 100 * time.Millisecond // an older view is refreshed before it is used
	graceWait = 250 * time.Millisecond // but only if that is quick,
	staleFor  = 5 * time.Second        // and one this old is not used at all
	awaitWait = 2 * time.Second
	reachWait = time.Second
)

// errBehind names the cause if the last poll had one that a caller may be told.
func (l *Log) errBehind() error {
	if cause, ok := errors.AsType[*feed.Error](*l.failure.Load()); ok {
		return feed.Errorf(feed.CodeBehind, "this server is behind the change log, because %s", cause.Detail)
	}
	return feed.Errorf(feed.CodeBehind, "this server is behind the change log: retry shortly")
}

func (l *Log) lag() time.Duration { return time.Since(*l.checked.Load()) }

// Ready returns nil if the process is close enough to the head to serve reads, and else why not.
func (l *Log) Ready() error {
	if l.lag() < staleFor {
		return nil
	}
	return l.errBehind()
}

// Latest returns the newest view, however old that is.
func (l *Log) Latest() *View { return l.view.Load() }

// Expect makes every later read in this process see the write at position.
func (l *Log) Expect(position feed.Position) {
	for old := l.expected.Load(); int64(position) > old; old = l.expected.Load() {
		if l.expected.CompareAndSwap(old, int64(position)) {
			return
		}
	}
}

// Current returns a view that is fit to serve a read from.
func (l *Log) Current(ctx context.Context) (*View, error) {
	if expected := l.expected.Load(); l.Latest().Position < feed.Position(expected) {
		if err := l.sync(ctx, awaitWait); err != nil {
			return nil, err
		}
		l.expected.CompareAndSwap(expected, 0) // reached, or lost in a failover
	} else if l.lag() > freshFor && l.sync(ctx, graceWait) != nil {
		if err := l.Ready(); err != nil {
			return nil, err
		}
	}
	return l.Latest(), nil
}

// Await returns a view that has reached position, which the caller has seen in
// a store. If the view falls short, Postgres does not have that position.
func (l *Log) Await(ctx context.Context, position feed.Position) (*View, error) {
	if l.Latest().Position < position {
		if err := l.sync(ctx, awaitWait); err != nil {
			return nil, err
		}
	}
	return l.Latest(), nil
}

// Reach waits up to a second for a position that a client has named.
func (l *Log) Reach(ctx context.Context, position feed.Position) error {
	if l.Latest().Position >= position {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, reachWait)
	defer cancel()
	l.hurry()
	for view := l.Latest(); view.Position < position; view = l.Latest() {
		select {
		case <-view.Superseded():
		case <-ctx.Done():
			return feed.Errorf(feed.CodeBehind, "this server has not reached Feedline-Min-Position: retry, or leave the header out")
		}
	}
	return nil
}

// sync waits for a round that begins after this call.
func (l *Log) sync(ctx context.Context, patience time.Duration) error {
	r := l.next.Load()
	l.hurry()
	select {
	case <-r.done:
		if r.err == nil {
			return nil
		}
	case <-time.After(patience):
	case <-ctx.Done():
		return ctx.Err()
	}
	return l.errBehind()
}

func (l *Log) hurry() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
