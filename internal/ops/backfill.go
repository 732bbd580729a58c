package ops

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/timeline"
)

const (
	maxTries    = 3
	usersAtOnce = 32 // in one query
	// This many failures in a row mean that a store is down, not that some users are unlucky.
	maxFailureRun = 20
)

// BackfillOptions shapes a backfill. The zero value runs one query at a time, to the initial depth.
type BackfillOptions struct {
	Concurrency int     // the Store must have been opened with twice as many read connections
	Rate        float64 // rebuilds a second, or 0 for no limit
	Depth       int
	DryRun      bool
	Done        func(feed.UserID, error) // called after each user, never concurrently
}

// Backfilled counts a backfill's users. In a dry run, Warmed is those it would warm.
type Backfilled struct {
	Warmed, AlreadyWarm, Failed int64
}

// Backfill warms the selection's cold timelines with the server's own rebuild.
func (j *Jobs) Backfill(ctx context.Context, selection Selection, o BackfillOptions) (Backfilled, error) {
	b := &backfill{Jobs: j, BackfillOptions: o}
	b.Depth = cmp.Or(o.Depth, j.Timelines.InitialDepth())
	if o.Rate > 0 {
		b.limiter = rate.NewLimiter(rate.Limit(o.Rate), 1+int(o.Rate/100)) // timers are too coarse for bursts of one
	}
	groupSize := usersAtOnce
	if o.Rate > 0 || o.DryRun {
		groupSize = 1
	}
	group, working := errgroup.WithContext(ctx)
	users := make(chan feed.UserID, groupSize)
	for range max(o.Concurrency, 1) {
		group.Go(func() error { return b.work(working, users, groupSize) })
	}
	group.Go(func() error {
		defer close(users)
		for user, err := range selection.users {
			if err != nil {
				return err
			}
			select {
			case users <- user:
			case <-working.Done():
				return working.Err()
			}
		}
		return nil
	})
	err := group.Wait()
	return b.counts, err
}

type backfill struct {
	*Jobs
	BackfillOptions
	limiter *rate.Limiter

	mu         sync.Mutex
	counts     Backfilled
	failureRun int
}

// work warms users in groups. A user who fails in a group is tried again alone.
func (b *backfill) work(ctx context.Context, users <-chan feed.UserID, groupSize int) error {
	for group := receive(users, groupSize); len(group) > 0; group = receive(users, groupSize) {
		for i, result := range b.warm(ctx, group) {
			if result.Err != nil {
				result.Rebuilt, result.Err = retried(ctx, func() (bool, error) {
					alone := b.warm(ctx, group[i:i+1])[0]
					return alone.Rebuilt, alone.Err
				})
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := b.count(group[i], result.Rebuilt, result.Err); err != nil {
				return err
			}
		}
	}
	return nil
}

// receive takes n users, or fewer once the channel is closed.
func receive(users <-chan feed.UserID, n int) (group []feed.UserID) {
	for user := range users {
		if group = append(group, user); len(group) == n {
			break
		}
	}
	return group
}

// warm spends the rate only on cold users, so a second run soon finds where the first stopped. With a
// rate or in a dry run it is given one user at a time, and in a dry run one who is cold counts as rebuilt.
func (b *backfill) warm(ctx context.Context, users []feed.UserID) []timeline.Warmed {
	if b.DryRun || b.limiter != nil {
		warm, err := b.Timelines.IsWarm(ctx, users[0])
		if !warm && err == nil && !b.DryRun {
			err = b.limiter.Wait(ctx)
		}
		if warm || err != nil || b.DryRun {
			return []timeline.Warmed{{Rebuilt: !warm, Err: err}}
		}
	}
	return b.Timelines.Warm(ctx, users, b.Depth)
}

func (b *backfill) count(user feed.UserID, wasCold bool, err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Done != nil {
		b.Done(user, err)
	}
	switch {
	case err != nil:
		b.counts.Failed++
		if b.failureRun++; b.failureRun >= maxFailureRun {
			return fmt.Errorf("stopped after %d failures in a row: %w", maxFailureRun, err)
		}
		return nil
	case wasCold:
		b.counts.Warmed++
	default:
		b.counts.AlreadyWarm++
	}
	b.failureRun = 0
	return nil
}

// retried rides out a hiccup of either store, or a write that overtakes the step.
func retried[T any](ctx context.Context, step func() (T, error)) (T, error) {
	result, err := backoff.Retry(ctx, step, backoff.WithMaxTries(maxTries), backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)))
	return result, backoff.LastError(err)
}
