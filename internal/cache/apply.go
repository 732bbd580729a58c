package cache

import (
	"context"
	"errors"
	"sync"

	"github.com/feedline/feedline/internal/feed"
)

// Batch is the writes that a range of the log, ending at Upto, causes in some partitions.
type Batch struct {
	Upto       feed.Position
	Seen       feed.Point // the snapshot that the followers were read in
	Partitions []*PartitionBatch
}

// PartitionBatch is one partition's share of a Batch.
type PartitionBatch struct {
	// Checkpoint is where the partition stands. Apply moves it.
	Checkpoint Checkpoint
	Deliveries []Delivery // at most one for each user
	Drops      []Drop

	// Apply sets these. After an error the checkpoint's Through is as it was, and the batch can be applied again.
	Added int
	Err   error
}

// Delivery adds ranks, in ascending order, to a user's timeline if it is warm.
type Delivery struct {
	User      feed.UserKey
	Ranks     []feed.Rank
	Backdated bool // some rank may lie among those that the timeline has, which is more work
}

// Drop removes a user's timeline, if it was built before Position.
type Drop struct {
	User     feed.User
	Position feed.Position
}

// ErrOvertaken means that a checkpoint has moved since the caller's data was read.
var ErrOvertaken = errors.New("the checkpoint has moved")

// Apply takes each partition from its checkpoint to b.Upto. It first asks which of the users
// are warm, and then writes to those alone. A partition that fails delays no other.
func (c *Cache) Apply(ctx context.Context, b Batch) {
	type lane struct {
		node
		number feed.Partition
	}
	byLane := map[lane][]*progress{}
	for _, p := range b.Partitions {
		k := c.keys(b.Seen.Generation, p.Checkpoint.Partition)
		var n node
		if n, p.Err = c.nodeFor(ctx, k.checkpoint()); p.Err == nil {
			l := lane{n, p.Checkpoint.Partition % applyLanes}
			byLane[l] = append(byLane[l], &progress{PartitionBatch: p, batch: &b, keys: k, stamp: newStamp()})
		}
	}
	var running sync.WaitGroup
	for l, partitions := range byLane {
		n := l.node
		n.client = n.client.WithTimeout(max(c.timeout, applyTimeout))
		running.Go(func() {
			c.runSteps(ctx, n, c.scripts.findWarm, partitions, (*progress).lookupSteps)
			c.runSteps(ctx, n, c.scripts.apply, partitions, (*progress).writeSteps)
		})
	}
	running.Wait()
}
