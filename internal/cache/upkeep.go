package cache

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

var (
	inspectScript   = recordScript("inspect")
	evictScript     = script("evict")
	trimScript      = script("trim")
	malformedScript = script("malformed")
)

// TimelineInfo describes one user's two keys: the reader record and the timeline.
type TimelineInfo struct {
	Generation    feed.Generation
	User          feed.UserID
	LastRead      time.Time     // when it was last read or rebuilt, to within a second
	Built         feed.Position // 0 if one of the two keys is missing, or their epoch has ended
	Entries       int64
	Bytes         int64 // of both keys; 0 if Redis forbids MEMORY USAGE
	TimelineBytes int64
	Packed        bool
	pttl          int64 // of the reader record
}

// Exists reports whether either key exists.
func (info TimelineInfo) Exists() bool { return info.Entries > 0 || info.pttl != noKey }

const noKey = -2 // the PTTL of a missing key

func (c *Cache) keysOf(g feed.Generation, user feed.UserID) []string {
	return c.keys(g, user.Partition()).of(user)
}

// Inspect describes each user's keys, without resetting their TTLs.
func (c *Cache) Inspect(ctx context.Context, g feed.Generation, users []feed.UserID) ([]TimelineInfo, error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(users))
	for i, user := range users {
		replies[i] = inspectScript.Eval(ctx, pipe, c.keysOf(g, user)) // a pipeline cannot recover from NOSCRIPT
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
			pttl: n[0], Entries: n[1], Bytes: n[2] + n[3], TimelineBytes: n[3], Packed: n[4] == 1, Built: feed.Position(n[5]),
		}
	}
	return infos, nil
}

// Evict removes timelines, except any that were read since they were inspected. It returns those that it removed.
func (c *Cache) Evict(ctx context.Context, infos []TimelineInfo) (gone []TimelineInfo, err error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(infos))
	for i, info := range infos {
		replies[i] = evictScript.Eval(ctx, pipe, c.keysOf(info.Generation, info.User), info.pttl)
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
	k := c.keys(g, user.Partition())
	return c.client.Del(ctx, k.reader(user), k.timeline(user)).Err()
}

// Trim cuts a timeline to the cap and packs it if it can, in one step that keeps its TTL.
func (c *Cache) Trim(ctx context.Context, g feed.Generation, user feed.UserID) (removed int64, repacked bool, err error) {
	n, err := trimScript.Run(ctx, c.client, c.keysOf(g, user), -c.cap-1).Int64Slice()
	if err != nil {
		return 0, false, err
	}
	return n[0], n[1] == 1, nil
}

// Malformed counts the members of a timeline that Feedline cannot have written.
func (c *Cache) Malformed(ctx context.Context, g feed.Generation, user feed.UserID) (int, error) {
	return malformedScript.Run(ctx, c.client, c.keysOf(g, user)).Int()
}

// PackedEntryBytes is what a listpack spends on a rank as member and score.
const PackedEntryBytes = 21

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
