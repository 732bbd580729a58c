package cache

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

// Range asks for at least Limit of the ranks below Before, or with a Limit of 0 for them all.
type Range struct {
	Before feed.Rank
	Limit  int
}

// Whole is the Range of a whole timeline.
var Whole = Range{Before: feed.MaxRank}

// Lookup is a Range of a cached timeline. Unless Found, only Checkpoint is set.
type Lookup struct {
	Checkpoint
	Found  bool
	Viewer feed.Viewer
	Built  feed.Position
	Depth  int         // how many ranks its rebuild asked for
	Ranks  []feed.Rank // ascending, with no gap from the first up to the Range's Before
	More   bool        // Redis may have lower ranks
}

// Read fetches part of the user's timeline in one round trip. With markRead it also resets the
// TTL of the reader record, which is how jobs tell when a timeline was last read.
//
// It uses a plain pipeline, because a script costs Redis 50% more and MULTI is refused when Redis
// is out of memory. A publish can therefore replace the timeline between the commands.
// So the reader's stamp is read first and last, and the lookup is a miss if it changed.
func (c *Cache) Read(ctx context.Context, g feed.Generation, user feed.UserID, r Range, markRead bool) (Lookup, error) {
	partition := user.Partition()
	k := c.keys(g, partition)
	checkpoint := k.checkpoint()
	var (
		reader any = k.reader(user)
		before any = "+inf"
		limit      = -1
	)
	if r.Before < feed.MaxRank {
		before = "(" + decimal(r.Before)
	}
	if r.Limit > 0 {
		limit = r.Limit/c.perMember + 2 // the first and the last may be of little use
	}
	records := redis.NewStringSliceCmd(ctx, "mget", checkpoint, reader)
	members := redis.NewStringSliceCmd(ctx, "zrevrangebyscore", k.timeline(user), before, "-inf", "limit", "0", limit)
	stamp := redis.NewStringCmd(ctx, "getrange", reader, -stampBytes, -1)
	cmds := append(make([]redis.Cmder, 0, 4), records, members, stamp)
	if markRead {
		cmds = append(cmds, redis.NewIntCmd(ctx, "pexpire", reader, c.ttl.Milliseconds()))
	}
	node, err := c.nodeFor(ctx, checkpoint)
	if err != nil {
		return Lookup{}, err
	}
	node.read(cmds)
	if err := errors.Join(records.Err(), members.Err(), stamp.Err()); err != nil {
		return Lookup{}, err
	}

	cp := decodeCheckpoint(partition, records.Val()[0])
	record, isRecord := decodeReader(records.Val()[1])
	ranks, areRanks := decodeMembers(members.Val())
	// Below a cursor there may be nothing, since the timeline may end above it.
	missing := len(ranks) == 0 && r.Before == feed.MaxRank
	if missing || !isRecord || !areRanks || record.epoch != cp.Epoch || record.stamp != Stamp(stamp.Val()) {
		return Lookup{Checkpoint: cp}, nil
	}
	end, _ := slices.BinarySearch(ranks, r.Before) // the first member may reach above it
	record.viewer.ID = user
	return Lookup{
		Checkpoint: cp, Found: true, Viewer: record.viewer, Built: record.built, Depth: record.depth,
		Ranks: ranks[:end], More: len(members.Val()) == limit,
	}, nil
}
