package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
)

// Epoch identifies a partition's checkpoint from its creation to its removal.
// A cached timeline is valid only in the epoch in which it was published.
type Epoch string

// Checkpoint says how much of the log a partition's timelines hold.
type Checkpoint struct {
	Partition feed.Partition
	Epoch     Epoch         // empty if the partition has no checkpoint
	Through   feed.Position // the last change applied
	Seen      feed.Position // the newest position that any delivery or rebuild was based on
	Stamp     Stamp         // of the last step of fan-out
}

// Checkpoints returns the partitions' checkpoints that exist. It asks all nodes at
// once, and if some fail it returns the others' checkpoints along with the error.
func (c *Cache) Checkpoints(ctx context.Context, g feed.Generation, partitions []feed.Partition) ([]Checkpoint, error) {
	found, byNode := make([]Checkpoint, len(partitions)), map[node][]*Checkpoint{}
	for i, p := range partitions {
		n, err := c.nodeFor(ctx, c.keys(g, p).checkpoint())
		if err != nil {
			return nil, err
		}
		found[i].Partition, byNode[n] = p, append(byNode[n], &found[i])
	}
	var calls errgroup.Group
	for n, wanted := range byNode {
		calls.Go(func() error {
			return c.call(n, func(client redis.Cmdable) error { return c.fillCheckpoints(ctx, client, g, wanted) })
		})
	}
	err := calls.Wait()
	return slices.DeleteFunc(found, func(cp Checkpoint) bool { return cp.Epoch == "" }), err
}

// fillCheckpoints reads the checkpoints of wanted's partitions into it, in one round trip.
func (c *Cache) fillCheckpoints(ctx context.Context, client redis.Cmdable, g feed.Generation, wanted []*Checkpoint) (err error) {
	pipe := client.Pipeline()
	gets := make([]*redis.StringCmd, len(wanted))
	for i, cp := range wanted {
		gets[i] = pipe.Get(ctx, c.keys(g, cp.Partition).checkpoint())
	}
	if _, failure := pipe.Exec(ctx); !errors.Is(failure, redis.Nil) {
		err = failure
	}
	for i, get := range gets {
		*wanted[i] = decodeCheckpoint(wanted[i].Partition, get.Val())
		if !errors.Is(get.Err(), redis.Nil) {
			err = cmp.Or(err, get.Err())
		}
	}
	return err
}

// EndEpoch removes a checkpoint, which turns every timeline of its epoch into a miss.
// It is for a checkpoint whose positions the log cannot confirm.
func (c *Cache) EndEpoch(ctx context.Context, g feed.Generation, cp Checkpoint) error {
	k := c.keys(g, cp.Partition)
	_, err := c.run(ctx, c.scripts.endEpoch, []string{k.checkpoint(), k.warm()}, string(cp.Epoch))
	return err
}

// RemoveUnusedWarmList removes a partition's list of warm readers if it has no checkpoint, since fan-out then no longer keeps it.
func (c *Cache) RemoveUnusedWarmList(ctx context.Context, g feed.Generation, p feed.Partition) error {
	return c.EndEpoch(ctx, g, Checkpoint{Partition: p}) // the script takes a missing checkpoint for the empty epoch
}
