package fanout

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// A batch takes all the changes that are due, up to these limits. A timeline costs about the same
// whether it gets one rank or ten, so the further behind fan-out is, the less a post costs.
const (
	changesAtOnce   = 2000 // in one query
	batchChanges    = 16 * changesAtOnce
	batchDeliveries = 1 << 20
)

var errNoChanges = errors.New("the log no longer reaches a position that it had before")

// readBatch plans the changes that follow the first of behind, which is in order of Through.
// The batch's partitions are those at the start of behind that have not passed its end.
func (p *Pool) readBatch(ctx context.Context, behind []cache.Checkpoint, target feed.Point) (cache.Batch, error) {
	plan := &plan{Upto: behind[0].Through}
	for _, cp := range behind {
		plan.byPartition[cp.Partition] = &cache.PartitionBatch{Checkpoint: cp}
	}
	for read := 0; plan.Upto < target.Position && read < batchChanges && plan.size < batchDeliveries; read += changesAtOnce {
		changes, err := p.Store.Changes(ctx, feed.Point{Generation: target.Generation, Position: plan.Upto}, changesAtOnce)
		if err != nil {
			return cache.Batch{}, err
		}
		changes = slices.DeleteFunc(changes, func(c feed.Change) bool { return c.Position > target.Position })
		if len(changes) == 0 {
			return cache.Batch{}, errNoChanges
		}
		followers, seen, err := p.Store.Followers(ctx, authorsOf(changes), partitionsBefore(behind, changes[len(changes)-1].Position))
		if err != nil {
			return cache.Batch{}, err
		}
		if plan.Seen = seen; seen.Generation != target.Generation {
			return cache.Batch{}, errNoChanges
		}
		for i := 0; i < len(changes) && plan.size < batchDeliveries; i++ {
			plan.add(&changes[i], followers)
		}
	}
	for _, p := range partitionsBefore(behind, plan.Upto) {
		plan.byPartition[p].Deliveries = groupByUser(plan.deliveries[p])
		plan.Partitions = append(plan.Partitions, plan.byPartition[p])
	}
	return plan.Batch, nil
}

func partitionsBefore(checkpoints []cache.Checkpoint, position feed.Position) (partitions []feed.Partition) {
	for _, cp := range checkpoints {
		if cp.Through < position {
			partitions = append(partitions, cp.Partition)
		}
	}
	return partitions
}

func authorsOf(changes []feed.Change) (authors []feed.UserKey) {
	for _, c := range changes {
		if c.Kind == feed.Posted {
			authors = append(authors, c.Key)
		}
	}
	slices.Sort(authors)
	return slices.Compact(authors)
}

// plan sorts changes into what each partition must do.
type plan struct {
	cache.Batch
	byPartition [feed.Partitions]*cache.PartitionBatch // nil for one that is not behind
	deliveries  [feed.Partitions][]delivery
	size        int // of all deliveries
}

type delivery struct {
	user      feed.UserKey
	rank      feed.Rank
	backdated bool
}

// lacks reports whether a partition has yet to apply a change.
func (p *plan) lacks(partition feed.Partition, c *feed.Change) bool {
	return p.byPartition[partition] != nil && p.byPartition[partition].Checkpoint.Through < c.Position
}

func (p *plan) add(c *feed.Change, followers map[feed.UserKey][]feed.UserKey) {
	p.Upto = c.Position
	if c.Kind == feed.Posted {
		p.deliver(c, c.Key)
		for _, follower := range followers[c.Key] {
			p.deliver(c, follower)
		}
	} else if partition := c.User.Partition(); c.RevisesViewer() && p.lacks(partition, c) {
		drop := cache.Drop{User: feed.User{Key: c.Key, ID: c.User}, Position: c.Position}
		if c.Kind == feed.Erased { // even if the id has a new user by now, so that the old key is no longer listed as warm
			drop.Position = feed.Forever
		}
		p.byPartition[partition].Drops = append(p.byPartition[partition].Drops, drop)
	}
}

func (p *plan) deliver(c *feed.Change, user feed.UserKey) {
	if partition := user.Partition(); p.lacks(partition, c) {
		p.deliveries[partition] = append(p.deliveries[partition], delivery{user, c.Rank, feed.Position(c.Rank) != c.Position})
		p.size++
	}
}

// groupByUser gives each user one Delivery.
func groupByUser(all []delivery) (grouped []cache.Delivery) {
	slices.SortFunc(all, func(a, b delivery) int {
		if a.user != b.user {
			return cmp.Compare(a.user, b.user)
		}
		return cmp.Compare(a.rank, b.rank)
	})
	ranks, first, backdated := make([]feed.Rank, len(all)), 0, false
	for i, d := range all {
		ranks[i], backdated = d.rank, backdated || d.backdated
		if i+1 == len(all) || all[i+1].user != d.user {
			grouped = append(grouped, cache.Delivery{User: d.user, Ranks: ranks[first : i+1], Backdated: backdated})
			first, backdated = i+1, false
		}
	}
	return grouped
}
