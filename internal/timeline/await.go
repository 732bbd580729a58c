package timeline

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/semaphore"

	"github.com/feedline/feedline/internal/feed"
)

const (
	shortRead        = 500 // candidates
	shortReadsAtOnce = 32
	longReadsAtOnce  = 2
)

var errLongRead = errors.New("the read has met many hidden posts")

// AwaitHome is Home for a stream, which waits rather than be refused. One post can wake thousands
// of streams, so only a few read at once, and requests still find the queues for Postgres short.
// Those that must look past many hidden posts queue apart, so that they delay only each other.
func (s *Service) AwaitHome(ctx context.Context, user feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	read := func(slots *semaphore.Weighted, maxExamined int) (Page, error) {
		return RetryOverload(ctx, func() (Page, error) {
			done, err := s.streamTurns.Take(ctx, user) // so that one user's streams take one slot
			if err != nil {
				return Page{}, err
			}
			defer done()
			if err := slots.Acquire(ctx, 1); err != nil {
				return Page{}, err
			}
			defer slots.Release(1)
			return s.home(ctx, user, cursor, limit, maxExamined)
		})
	}
	page, err := read(s.shortReads, shortRead)
	if errors.Is(err, errLongRead) {
		return read(s.longReads, 0)
	}
	return page, err
}

// RetryOverload repeats a read for as long as it is refused for overload. It is for answers that
// have begun, such as streams: ending those would only bring their clients back, all together.
func RetryOverload[T any](ctx context.Context, read func() (T, error)) (T, error) {
	result, err := read()
	if !feed.IsOverload(err) {
		return result, err
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 1, Multiplier: 2, MaxInterval: time.Second}
	for feed.IsOverload(err) {
		select {
		case <-time.After(pauses.NextBackOff()):
			result, err = read()
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
	return result, err
}
