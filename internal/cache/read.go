package cache

import (
	"context"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

// Lookup is one span of a cached timeline. Unless Found, only Checkpoint is set.
type Lookup struct {
	Checkpoint
	Found    bool
	Stamp    Stamp
	Viewer   feed.Viewer
	Built    feed.Position
	Floor    feed.Rank   // the timeline is complete from here up
	Ranks    []feed.Rank // in walking order
	TooShort bool        // the span reached the floor, and a rebuild up to the cap would hold more
}

// Read fetches a span of the user's timeline in one round trip, and resets its TTL if renew is set.
func (c *Cache) Read(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span, renew bool) (Lookup, error) {
	result, err := c.read(ctx, g, user, span, renew)
	if span.Direction == feed.Older && result.Floor > feed.MinRank && 0 < len(result.Ranks) && len(result.Ranks) < span.Limit {
		size := c.size(ctx, c.keys(g, result.Partition).timeline(user))
		result.TooShort = 0 < size && size < int64(c.cap)
	}
	return result, err
}

// Peek is like Read, but never resets the TTL or sets TooShort.
func (c *Cache) Peek(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span) (Lookup, error) {
	return c.read(ctx, g, user, span, false)
}

// read uses a plain pipeline, because a script costs Redis 50% more and MULTI is refused
// when Redis is out of memory. Other clients' commands can therefore run between these.
// Two of them matter:
//   - Trimming removes ranks and raises the floor. The floor is read after
//     the ranks, so it never claims more than they hold.
//   - A publish replaces the timeline. The stamp is read first and last,
//     and the lookup is a miss if it changed.
func (c *Cache) read(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span, renew bool) (Lookup, error) {
	command, from, to := "zrevrangebyscore", span.Before, span.After
	if span.Direction == feed.Newer {
		command, from, to = "zrangebyscore", to, from
	}
	partition := user.Partition()
	k := c.keys(g, partition)
	checkpoint := k.checkpoint()
	var reader, timeline any = k.reader(user), k.timeline(user)
	records := redis.NewStringSliceCmd(ctx, "mget", checkpoint, reader)
	ranks := redis.NewStringSliceCmd(ctx, command, timeline, "("+decimal(from), "("+decimal(to), "limit", "0", span.Limit)
	floor := redis.NewStringSliceCmd(ctx, "zrange", timeline, "0", "0")
	stamp := redis.NewStringCmd(ctx, "getrange", reader, -stampBytes, -1)
	cmds := append(make([]redis.Cmder, 0, 6), records, ranks, floor, stamp)
	if renew {
		var ttl any = c.ttl.Milliseconds()
		cmds = append(cmds, redis.NewIntCmd(ctx, "pexpire", reader, ttl), redis.NewIntCmd(ctx, "pexpire", timeline, ttl))
	}
	node, err := c.nodeFor(ctx, checkpoint)
	if err != nil {
		return Lookup{}, err
	}
	node.read(cmds)
	if err := errors.Join(records.Err(), ranks.Err(), floor.Err(), stamp.Err()); err != nil {
		return Lookup{}, err
	}

	cp := decodeCheckpoint(partition, records.Val()[0])
	if cp.Epoch == "" || len(floor.Val()) == 0 {
		return Lookup{Checkpoint: cp}, nil
	}
	r, ok := decodeReader(records.Val()[1])
	if !ok || r.epoch != cp.Epoch || r.stamp != Stamp(stamp.Val()) {
		return Lookup{Checkpoint: cp}, nil
	}
	r.viewer.ID = user
	result := Lookup{
		Checkpoint: cp, Found: true, Stamp: r.stamp, Viewer: r.viewer, Built: r.built,
		Floor: parseRank(floor.Val()[0]), Ranks: make([]feed.Rank, len(ranks.Val())),
	}
	for i, member := range ranks.Val() {
		result.Ranks[i] = parseRank(member)
	}
	return result, nil
}

// size counts a timeline's entries. It is 0 if Redis does not answer.
func (c *Cache) size(ctx context.Context, timeline string) (entries int64) {
	if n, err := c.nodeFor(ctx, timeline); err == nil {
		_ = c.call(n, func(client redis.Cmdable) (err error) {
			entries, err = client.ZCard(ctx, timeline).Result()
			return err
		})
	}
	return entries
}

func parseRank(member string) feed.Rank {
	rank, _ := strconv.Atoi(member) // a malformed member becomes 0, which matches no post
	return feed.Rank(rank)
}
