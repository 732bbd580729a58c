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
	TooShort bool        // a Read ran into a floor that a fuller rebuild would lower
}

// Read fetches a span of the user's timeline in one round trip, and may renew its life.
func (c *Cache) Read(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span, renew bool) (Lookup, error) {
	w, err := c.read(ctx, g, user, span, renew)
	if span.Direction == feed.Older && w.Floor > feed.MinRank && 0 < len(w.Ranks) && len(w.Ranks) < span.Limit {
		size := c.size(ctx, c.keys(g, w.Partition).timeline(user))
		w.TooShort = 0 < size && size < int64(c.cap)
	}
	return w, err
}

// Peek is Read for jobs: it leaves the timeline as idle as it was.
func (c *Cache) Peek(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span) (Lookup, error) {
	return c.read(ctx, g, user, span, false)
}

// read is a plain pipeline: a script costs Redis half as much again, and MULTI
// is refused when it is out of memory. Others' commands may fall between these,
// but only a publish can take a rank above the floor out of a timeline that goes
// on existing. So the floor is read after the ranks, and the stamp before and after both.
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
	w := Lookup{
		Checkpoint: cp, Found: true, Stamp: r.stamp, Viewer: r.viewer, Built: r.built,
		Floor: parseRank(floor.Val()[0]), Ranks: make([]feed.Rank, len(ranks.Val())),
	}
	for i, member := range ranks.Val() {
		w.Ranks[i] = parseRank(member)
	}
	return w, nil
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
	rank, _ := strconv.Atoi(member) // a member that is no number is no post
	return feed.Rank(rank)
}
