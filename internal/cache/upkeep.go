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

// Holding is what Redis holds for one reader.
type Holding struct {
	Generation    feed.Generation
	User          feed.UserID
	LastRead      time.Time     // or rebuilt, to within a second
	Built         feed.Position // 0 if one of the two keys is missing, or their epoch has ended
	Entries       int64
	Bytes         int64 // of both keys; 0 if Redis will not say
	TimelineBytes int64
	Packed        bool
	life          int64 // the reader's PTTL
}

// Exists reports whether either key does.
func (h Holding) Exists() bool { return h.Entries > 0 || h.life != noKey }

const noKey = -2 // as a PTTL

func (c *Cache) keysOf(g feed.Generation, user feed.UserID) []string {
	return c.keys(g, user.Partition()).of(user)
}

// Inspect describes each user's keys, and leaves them as idle as they were.
func (c *Cache) Inspect(ctx context.Context, g feed.Generation, users []feed.UserID) ([]Holding, error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(users))
	for i, user := range users {
		replies[i] = inspectScript.Eval(ctx, pipe, c.keysOf(g, user)) // a pipeline cannot recover from NOSCRIPT
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	now, held := time.Now(), make([]Holding, len(users))
	for i, reply := range replies {
		n, err := reply.Int64Slice()
		if err != nil {
			return nil, err
		}
		held[i] = Holding{
			Generation: g, User: users[i], LastRead: now.Add(time.Duration(n[0])*time.Millisecond - c.ttl),
			life: n[0], Entries: n[1], Bytes: n[2] + n[3], TimelineBytes: n[3], Packed: n[4] == 1, Built: feed.Position(n[5]),
		}
	}
	return held, nil
}

// Evict removes holdings, but not one that has been read since it was inspected. It returns those that went.
func (c *Cache) Evict(ctx context.Context, held []Holding) (gone []Holding, err error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.Cmd, len(held))
	for i, h := range held {
		replies[i] = evictScript.Eval(ctx, pipe, c.keysOf(h.Generation, h.User), h.life)
	}
	_, err = pipe.Exec(ctx)
	for i, reply := range replies {
		if removed, _ := reply.Int(); removed > 0 {
			gone = append(gone, held[i])
		}
	}
	return gone, err
}

// Drop removes a user's timeline, however lately it was read.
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

// IsFull reports whether a master is at its memory limit and evicts nothing. One that will not say is taken not to be.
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
