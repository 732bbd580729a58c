package recent

import (
	"context"
	"errors"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

const (
	refreshAfter   = 100 * time.Millisecond // an older view is refreshed before it is used
	refreshTimeout = 250 * time.Millisecond // but only if that is quick,
	unusableAfter  = 5 * time.Second        // and one this old is not used at all
	catchUpTimeout = 2 * time.Second
	clientTimeout  = time.Second
)

// errBehind names the cause if the last poll had one that a caller may be told.
func (l *Log) errBehind() error {
	if cause, ok := errors.AsType[*feed.Error](*l.failure.Load()); ok {
		return feed.Errorf(feed.CodeBehind, "this server is behind the change log, because %s", cause.Detail)
	}
	return feed.Errorf(feed.CodeBehind, "this server is behind the change log: retry shortly")
}

func (l *Log) lag() time.Duration { return time.Since(*l.caughtUpAt.Load()) }

// Ready returns nil if the process is close enough to the head to serve reads, and else why not.
func (l *Log) Ready() error {
	if l.lag() < unusableAfter {
		return nil
	}
	return l.errBehind()
}

// Latest returns the newest view, however old that is.
func (l *Log) Latest() *View { return l.view.Load() }

// NoteWrite makes every later read in this process see the write at position.
// Usually Extend has brought it already, and otherwise they wait for a poll.
func (l *Log) NoteWrite(position feed.Position) {
	for old := l.lastWrite.Load(); int64(position) > old; old = l.lastWrite.Load() {
		if l.lastWrite.CompareAndSwap(old, int64(position)) {
			return
		}
	}
}

// Current returns a view that is fit to serve a read from.
func (l *Log) Current(ctx context.Context) (*View, error) {
	if lastWrite := l.lastWrite.Load(); l.Latest().Position < feed.Position(lastWrite) {
		if err := l.awaitPoll(ctx, catchUpTimeout); err != nil {
			return nil, err
		}
		l.lastWrite.CompareAndSwap(lastWrite, 0) // reached, or lost in a failover
	} else if l.lag() > refreshAfter && l.awaitPoll(ctx, refreshTimeout) != nil {
		if err := l.Ready(); err != nil {
			return nil, err
		}
	}
	return l.Latest(), nil
}

// CatchUp returns a view that has reached position, which the caller has seen in
// a store. If the view falls short, Postgres does not have that position.
func (l *Log) CatchUp(ctx context.Context, position feed.Position) (*View, error) {
	if l.Latest().Position < position {
		if err := l.awaitPoll(ctx, catchUpTimeout); err != nil {
			return nil, err
		}
	}
	return l.Latest(), nil
}

// Sync makes the next read in this process see every write committed so far, on any server.
func (l *Log) Sync(ctx context.Context) error { return l.awaitPoll(ctx, catchUpTimeout) }

// Advance returns the earliest view that is at or past both view and position. It goes no
// further, so that later changes cannot outdate the timeline that the caller has just fetched.
func (l *Log) Advance(ctx context.Context, view *View, position feed.Position) (*View, error) {
	if view.Position >= position {
		return view, nil
	}
	newer, err := l.CatchUp(ctx, position)
	if err != nil || newer.Generation != view.Generation {
		return newer, err
	}
	return newer.At(position), nil
}

// WaitFor waits up to a second for a position that a client has named.
func (l *Log) WaitFor(ctx context.Context, position feed.Position) error {
	if l.Latest().Position >= position {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	l.pollNow()
	for view := l.Latest(); view.Position < position; view = l.Latest() {
		select {
		case <-view.Superseded():
		case <-ctx.Done():
			return feed.Errorf(feed.CodeBehind, "this server has not reached Feedline-Min-Position: retry, or leave the header out")
		}
	}
	return nil
}

// awaitPoll waits for a poll that begins after this call.
func (l *Log) awaitPoll(ctx context.Context, timeout time.Duration) error {
	r := l.nextPoll.Load()
	l.pollNow()
	select {
	case <-r.done:
		if r.err == nil {
			return nil
		}
	case <-time.After(timeout):
	case <-ctx.Done():
		return ctx.Err()
	}
	return l.errBehind()
}

func (l *Log) pollNow() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
