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

const (
	batchChanges = 1000
	// stepWrites bounds a step, because a script blocks Redis. Only the rest of its last change may exceed it.
	stepWrites = 128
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
		b, err := p.readBatch(ctx, behind, target)
		if err != nil {
			return false, err
		}
		for i := range behind {
			if err := p.apply(ctx, b, &behind[i]); err != nil {
				behind[i].Epoch = "" // skips it for the rest of this pass
				if !errors.Is(err, cache.ErrOvertaken) {
					failure = err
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

// batch is a range of the log, sorted into what each partition must do.
type batch struct {
	upto  feed.Position // the last change
	seen  feed.Point    // the snapshot that the followers were read in
	tasks [feed.Partitions][]task
}

// task delivers a rank to a user or, with no rank, drops their timeline.
type task struct {
	position feed.Position
	user     feed.UserID
	rank     feed.Rank
}

var errNoChanges = errors.New("the log no longer reaches a position that it had before")

// readBatch plans the changes that follow the checkpoint furthest behind.
func (p *Pool) readBatch(ctx context.Context, behind []cache.Checkpoint, target feed.Point) (*batch, error) {
	from := slices.MinFunc(behind, func(a, b cache.Checkpoint) int { return cmp.Compare(a.Through, b.Through) }).Through
	changes, err := p.Store.Changes(ctx, feed.Point{Generation: target.Generation, Position: from}, batchChanges)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c feed.Change) bool { return c.Position > target.Position })
	if len(changes) == 0 {
		return nil, errNoChanges
	}
	b := &batch{upto: changes[len(changes)-1].Position}

	var authors []feed.UserKey
	for _, c := range changes {
		if c.Kind == feed.Posted {
			authors = append(authors, c.Key)
		}
	}
	var partitions []feed.Partition
	for _, cp := range behind {
		if cp.Through < b.upto {
			partitions = append(partitions, cp.Partition)
		}
	}
	slices.Sort(authors)
	followers, seen, err := p.Store.Followers(ctx, slices.Compact(authors), partitions)
	if err != nil {
		return nil, err
	}
	if b.seen = seen; seen.Generation != target.Generation {
		return nil, errNoChanges
	}

	for _, c := range changes {
		switch {
		case c.Kind == feed.Posted:
			b.add(task{c.Position, c.User, c.Rank})
			for _, follower := range followers[c.Key] {
				b.add(task{c.Position, follower, c.Rank})
			}
		case c.RevisesViewer():
			b.add(task{position: c.Position, user: c.User})
		}
	}
	return b, nil
}

func (b *batch) add(t task) {
	partition := t.user.Partition()
	b.tasks[partition] = append(b.tasks[partition], t)
}

// apply takes one partition to the end of the batch, moving cp with it.
func (p *Pool) apply(ctx context.Context, b *batch, cp *cache.Checkpoint) error {
	tasks := slices.DeleteFunc(b.tasks[cp.Partition], func(t task) bool { return t.position <= cp.Through })
	for cp.Through < b.upto {
		var step cache.Step
		// A step holds whole changes, because the checkpoint then says that each was applied in full.
		for n := 0; len(tasks) > 0 && (n < stepWrites || tasks[0].position == step.Upto); n, tasks = n+1, tasks[1:] {
			t := tasks[0]
			if step.Upto = t.position; t.rank == 0 {
				step.Drops = append(step.Drops, cache.Drop{User: t.user, Position: t.position})
			} else {
				step.Deliveries = append(step.Deliveries, cache.Delivery{User: t.user, Rank: t.rank})
			}
		}
		if len(tasks) == 0 {
			step.Upto = b.upto
		}
		added, err := p.Cache.Apply(ctx, b.seen, *cp, step)
		if err != nil {
			return err
		}
		p.Metrics.Deliveries.Add(float64(added))
		cp.Through = step.Upto
	}
	return nil
}
