package cache

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

// TimelineInfo describes one user's two keys: the reader record and the timeline.
type TimelineInfo struct {
	Generation feed.Generation
	User       feed.UserID
	LastRead   time.Time     // when it was last read or rebuilt, to within a minute
	Built      feed.Position // 0 if one of the two keys is missing, or their epoch has ended
	Entries    int64
	Bytes      int64 // of both keys; 0 if Redis forbids MEMORY USAGE
	Excess     int64 // the entries that Trim would remove
	pttl       int64 // of the reader record
}

// Exists reports whether either key exists.
func (info TimelineInfo) Exists() bool { return info.Entries > 0 || info.pttl != noKey }

const noKey = -2 // the PTTL of a missing key

// Inspect describes each user's keys, without resetting their TTLs.
func (c *Cache) Inspect(ctx context.Context, g feed.Generation, users []feed.UserID) ([]TimelineInfo, error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(users))
	for i, user := range users {
		replies[i] = c.scripts.inspect.Eval(ctx, pipe, c.keysOf(g, user)) // a pipeline cannot recover from NOSCRIPT
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	now, infos := time.Now(), make([]TimelineInfo, len(users))
	for i, reply := range replies {
		n, err := reply.Int64Slice()
		if err != nil {
			return nil, err
		}
		infos[i] = TimelineInfo{
			Generation: g, User: users[i], LastRead: now.Add(time.Duration(n[0])*time.Millisecond - c.ttl),
			pttl: n[0], Entries: n[1], Bytes: n[2], Built: feed.Position(n[3]), Excess: n[4],
		}
	}
	return infos, nil
}

// Evict removes timelines, except any that were read since they were inspected. It returns those that it removed.
func (c *Cache) Evict(ctx context.Context, infos []TimelineInfo) (gone []TimelineInfo, err error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(infos))
	for i, info := range infos {
		replies[i] = c.scripts.evict.Eval(ctx, pipe, c.keysOf(info.Generation, info.User), info.pttl)
	}
	_, err = pipe.Exec(ctx)
	for i, reply := range replies {
		if removed, _ := reply.Int(); removed > 0 {
			gone = append(gone, infos[i])
		}
	}
	return gone, err
}

// Drop removes a user's timeline, however recently it was read.
func (c *Cache) Drop(ctx context.Context, g feed.Generation, user feed.UserID) error {
	_, err := c.run(ctx, c.scripts.evict, c.keysOf(g, user), math.MaxInt64)
	return err
}

// Trim cuts a timeline to the cap, in one step that keeps its TTL, and returns how many entries went.
func (c *Cache) Trim(ctx context.Context, g feed.Generation, user feed.UserID) (int, error) {
	return c.run(ctx, c.scripts.trim, c.keysOf(g, user))
}

// Malformed counts the members of a timeline that Feedline cannot have written.
func (c *Cache) Malformed(ctx context.Context, g feed.Generation, user feed.UserID) (n int, err error) {
	members, err := c.client.ZRangeWithScores(ctx, c.keys(g, user.Partition()).timeline(user), 0, -1).Result()
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return 1, nil
	}
	highest := feed.Rank(-1)
	for _, m := range members {
		if ranks, ok := decodeMembers([]string{m.Member.(string)}); ok && ranks[0] > highest && float64(ranks[0]) == m.Score {
			highest = ranks[len(ranks)-1]
		} else {
			n++
		}
	}
	return n, err
}

// IsFull reports whether a master is at its memory limit and evicts nothing. A master that does not answer INFO counts as not full.
func (c *Cache) IsFull(ctx context.Context) (bool, error) {
	masters, err := c.masters(ctx)
	for _, master := range masters {
		memory := master.InfoMap(ctx, "memory").Val()["Memory"]
		used, _ := strconv.ParseInt(memory["used_memory"], 10, 64)
		limit, _ := strconv.ParseInt(memory["maxmemory"], 10, 64)
		if limit > 0 && used >= limit && memory["maxmemory_policy"] == "noeviction" {
			return true, nil
		}
	}
	return false, err
}
