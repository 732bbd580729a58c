package cache

import (
	"context"
	"regexp"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

const scanCount = 500

// KeyKind says what a key holds.
type KeyKind string

// The kinds of key, as they are spelt in its name.
const (
	CheckpointKey KeyKind = "checkpoint"
	WarmKey       KeyKind = "warm"
	ReaderKey     KeyKind = "r:"
	TimelineKey   KeyKind = "t:"
)

// Key is one of Feedline's keys, of any generation.
type Key struct {
	Generation feed.Generation
	Kind       KeyKind
	User       feed.UserID
	name       string
}

// afterPrefix matches the rest of a key's name. It is strict, so that it never matches another app's key under the same prefix.
var afterPrefix = regexp.MustCompile(`^:([0-9a-f]{12}):\{\d+\}:(checkpoint$|warm$|r:|t:)(.*)$`)

// Scan visits Feedline's keys on every master, a small batch at a time. It
// visits every key that exists for the whole scan, and occasionally visits one twice.
func (c *Cache) Scan(ctx context.Context, visit func([]Key) error) error {
	masters, err := c.masters(ctx)
	if err != nil {
		return err
	}
	for _, master := range masters {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var names []string
			if names, cursor, err = master.Scan(ctx, cursor, c.prefix+":*", scanCount).Result(); err != nil {
				return err
			}
			if batch := c.parseKeys(names); len(batch) > 0 {
				if err := visit(batch); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *Cache) parseKeys(names []string) (found []Key) {
	for _, name := range names {
		if m := afterPrefix.FindStringSubmatch(name[len(c.prefix):]); m != nil {
			found = append(found, Key{feed.Generation(m[1]), KeyKind(m[2]), feed.UserID(m[3]), name})
		}
	}
	return found
}

func (c *Cache) masters(ctx context.Context) (masters []redis.Cmdable, err error) {
	cluster, ok := c.client.(*redis.ClusterClient)
	if !ok {
		return []redis.Cmdable{c.client}, nil
	}
	var mu sync.Mutex
	err = cluster.ForEachMaster(ctx, func(_ context.Context, master *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		masters = append(masters, master)
		return nil
	})
	return masters, err
}

// Remove deletes keys, and returns how many existed. It is for generations that have ended.
func (c *Cache) Remove(ctx context.Context, old []Key) (removed int64, err error) {
	pipe := c.client.Pipeline()
	replies := make([]*redis.IntCmd, len(old))
	for i, key := range old {
		replies[i] = pipe.Unlink(ctx, key.name)
	}
	_, err = pipe.Exec(ctx)
	for _, reply := range replies {
		removed += reply.Val()
	}
	return removed, err
}
