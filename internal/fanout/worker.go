package fanout

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/job"
)

const passBudget = time.Second // a pass starts no new batch after this

// worker serves a share of the partitions. Shares only avoid wasted effort:
// checkpoint-cas makes it safe for any two workers to overlap.
type worker struct {
	*Pool
	index      int
	heads      []timedHead // oldest first; the first is the next target
	caughtUpTo time.Time   // every change logged before this has been applied
}

// timedHead is where the log ended at a certain time.
type timedHead struct {
	feed.Point
	at time.Time
}

// pass applies the changes that are due to the worker's partitions.
func (w *worker) pass(ctx context.Context, share job.Share) (more bool, err error) {
	defer func() { w.reportBacklog(w.index, time.Since(w.caughtUpTo)) }()
	head, err := w.Store.Head(ctx)
	if err != nil {
		return false, err
	}
	target, due := w.nextTarget(head.Point)
	if !due || share.Workers == 0 {
		return false, nil
	}
	checkpoints, redisErr := w.Cache.Checkpoints(ctx, target.Generation, partitionsOf(share))
	if redisErr != nil && len(checkpoints) == 0 {
		return false, fmt.Errorf("redis is %w: %w", job.ErrUnavailable, redisErr)
	}
	// If only some of a cluster's nodes failed, the partitions on the others go on.
	done, err := w.advance(ctx, checkpoints, target.Point, time.Now().Add(passBudget))
	if err = cmp.Or(err, redisErr); done && err == nil {
		w.caughtUpTo = target.at
	}
	return !done, err
}

// nextTarget records the head, and returns the newest one that is at least Settings.Delay old.
// The delay gives rebuilds time to publish before a checkpoint passes them.
func (w *worker) nextTarget(head feed.Point) (target timedHead, due bool) {
	w.heads = append(w.heads, timedHead{head, time.Now()})
	isDue := func(h timedHead) bool { return time.Since(h.at) >= w.Settings.Delay }
	for len(w.heads) > 1 && isDue(w.heads[1]) {
		w.heads = w.heads[1:]
	}
	return w.heads[0], isDue(w.heads[0]) && w.heads[0].Generation == head.Generation
}

func partitionsOf(share job.Share) (owned []feed.Partition) {
	for p := range feed.Partitions {
		if share.Owns(p) {
			owned = append(owned, feed.Partition(p))
		}
	}
	return owned
}
