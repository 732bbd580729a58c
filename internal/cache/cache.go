// Package cache keeps warm timelines in Redis, with one Lua script for each atomic step.
// Redis can be behind or restored from a snapshot, so callers check what they read against the log.
package cache

import (
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

// Cache holds the warm timelines.
type Cache struct {
	client         redis.UniversalClient
	scripts        scripts
	prefix         string
	cap, perMember int
	ttl            time.Duration

	timeout time.Duration
	nodes   sync.Map // a master's address to its *nodeState
}

// Open prepares a client. It does not need Redis to be up.
func Open(cfg config.Config) (*Cache, error) {
	client, err := newClient(cfg)
	if err != nil {
		return nil, err
	}
	perMember := ranksPerMember(cfg.TimelineCap)
	return &Cache{
		client: client, scripts: newScripts(cfg.TimelineCap, perMember), prefix: cfg.RedisPrefix,
		cap: cfg.TimelineCap, perMember: perMember, ttl: cfg.TimelineTTL, timeout: cfg.RedisTimeout,
	}, nil
}

// Close ends the connections.
func (c *Cache) Close() error { return c.client.Close() }

// keys names one partition's keys. They share a hash tag, so a script may use
// any of them on Redis Cluster. The user's id comes last and can be anything.
type keys string

func (c *Cache) keys(g feed.Generation, p feed.Partition) keys {
	return keys(c.prefix + ":" + string(g) + ":{" + strconv.Itoa(int(p)) + "}:")
}

func (k keys) checkpoint() string               { return string(k) + "checkpoint" }
func (k keys) warm() string                     { return string(k) + "warm" }
func (k keys) reader(user feed.UserID) string   { return string(k) + "r:" + string(user) }
func (k keys) timeline(user feed.UserID) string { return string(k) + "t:" + string(user) }

// keysOf lists the keys that the scripts for one reader take.
func (c *Cache) keysOf(g feed.Generation, user feed.UserID) []string {
	k := c.keys(g, user.Partition())
	return []string{k.checkpoint(), k.warm(), k.reader(user), k.timeline(user)}
}

// decimal formats a number for Redis. A script cannot, because Lua would round it to 14 digits.
func decimal[T ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }
