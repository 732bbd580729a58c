package fanout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// advance moves checkpoints towards target. It starts from the one furthest behind, so that
// they converge and share later batches. done is false if it ran out of time. A partition
// that fails is left for the next pass, and does not delay the others.
func (p *Pool) advance(ctx context.Context, checkpoints []cache.Checkpoint, target feed.Point, deadline time.Time) (done bool, failure error) {
	reached := func(cp cache.Checkpoint) bool { return cp.Epoch == "" || cp.Through >= target.Position }
	behind, err := p.confirm(ctx, target.Generation, slices.DeleteFunc(checkpoints, reached))
	if err != nil {
		return false, err
	}
	for len(behind) > 0 && time.Now().Before(deadline) {
		slices.SortFunc(behind, func(a, b cache.Checkpoint) int { return cmp.Compare(a.Through, b.Through) })
		b, err := p.readBatch(ctx, behind, target)
		if err != nil {
			return false, err
		}
		p.Cache.Apply(ctx, b)
		for i, applied := range b.Partitions {
			p.Metrics.Deliveries.Add(float64(applied.Added))
			if behind[i] = applied.Checkpoint; applied.Err != nil {
				behind[i].Epoch = "" // skips it for the rest of this pass
				if !errors.Is(applied.Err, cache.ErrOvertaken) {
					failure = applied.Err
				}
			}
		}
		behind = slices.DeleteFunc(behind, reached)
	}
	return len(behind) == 0, failure
}

// confirm returns the checkpoints whose positions are in the log. It ends the epoch
// of the others, which are older than the log or come from a history that was lost.
func (p *Pool) confirm(ctx context.Context, g feed.Generation, checkpoints []cache.Checkpoint) (confirmed []cache.Checkpoint, err error) {
	if len(checkpoints) == 0 {
		return nil, nil
	}
	var positions []feed.Position
	for _, cp := range checkpoints {
		positions = append(positions, cp.Through, cp.Seen)
	}
	slices.Sort(positions)
	lost, err := p.Store.Unlogged(ctx, slices.Compact(positions))
	if err != nil {
		return nil, err
	}
	for _, cp := range checkpoints {
		if slices.Contains(lost, cp.Through) || slices.Contains(lost, cp.Seen) {
			err = errors.Join(err, p.Cache.EndEpoch(ctx, g, cp))
		} else {
			confirmed = append(confirmed, cp)
		}
	}
	return confirmed, err
}
