package bench

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/local"
)

// redisServer is a Redis and a client of it.
type redisServer struct {
	*local.Redis
	client *redis.Client
}

func (t *trial) startRedis(dir string, args ...string) redisServer {
	server, err := local.StartRedis(t.ctx, dir, local.RedisOptions{Args: append(args, "--rdbcompression", "no")})
	t.must(err)
	t.cleanup(server.Stop)
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: server.Socket(), ReadTimeout: 5 * time.Minute})
	t.cleanup(client.Close)
	return redisServer{server, client}
}

func (t *trial) flushRedis() {
	t.must(errors.Join(t.redis.client.FlushAll(t.ctx).Err(), t.baselineRedis.client.FlushAll(t.ctx).Err()))
}

func (t *trial) redisInfo(section, field string) string {
	info := t.redis.client.InfoMap(t.ctx, section)
	t.must(info.Err())
	return info.Item(section, field)
}

// backfill warms the users' timelines, and returns how long the command took.
func (t *trial) backfill(db database, users []user, flags ...string) time.Duration {
	list := t.writeCSV(func(row func(...string)) {
		for _, u := range users {
			row(u.String())
		}
	})
	return t.command(db, "backfill", append([]string{"--file", list}, flags...)...)
}

var toTheCap = []string{"--depth", strconv.Itoa(timelineCap)}

// openCache reads Feedline's keys with its own code, until the trial ends.
func (t *trial) openCache() *cache.Cache {
	cfg, err := config.Load(t.environ(maintenance, "FEEDLINE_REDIS_TIMEOUT=1m"))
	t.must(err)
	c, err := cache.Open(cfg)
	t.must(err)
	t.cleanup(c.Close)
	return c
}

// cached counts Feedline's timelines, and their entries in all.
func (t *trial) cached() (timelines, entries int) {
	c, seen := t.openCache(), map[feed.UserID]bool{} // a scan may repeat a key
	t.must(c.Scan(t.ctx, func(keys []cache.Key) error {
		var users []feed.UserID
		for _, key := range keys {
			if key.Kind == cache.TimelineKey && !seen[key.User] {
				seen[key.User], users = true, append(users, key.User)
			}
		}
		infos, err := c.Inspect(t.ctx, keys[0].Generation, users)
		for _, info := range infos {
			entries += int(info.Entries)
		}
		return err
	}))
	return len(seen), entries
}

// evict removes the chosen users' keys, as Redis would under memory pressure.
func (t *trial) evict(chosen func(user) bool) {
	c := t.openCache()
	t.must(c.Scan(t.ctx, func(keys []cache.Key) error {
		_, err := c.Remove(t.ctx, slices.DeleteFunc(keys, func(key cache.Key) bool {
			n, err := strconv.ParseInt(string(key.User), 10, 32)
			return err != nil || !chosen(user(n))
		}))
		return err
	}))
}

// warmEveryone leaves Redis with a full timeline for every lab user. Filling
// takes minutes, so it is done once and then restored from a snapshot.
func (t *trial) warmEveryone() *dataset {
	d, snapshot := t.lab(), filepath.Join(t.Dir, "everyone.rdb")
	live := filepath.Join(t.redis.Folder(), "dump.rdb")
	if err := os.Link(snapshot, live); !errors.Is(err, fs.ErrNotExist) {
		t.must(err)
		t.must(errors.Join(t.redis.Restart(t.ctx), os.Remove(live)))
		if t.snapshotChecked || t.isWarm(d) {
			t.snapshotChecked = true
			return d
		}
		t.flushRedis()
	}
	t.report.progress("   filling every lab timeline, once for this folder")
	took := t.command(d.db(), "backfill", append([]string{"--all"}, toTheCap...)...)
	t.must(t.redis.client.Save(t.ctx).Err())
	t.must(os.Rename(live, snapshot))
	t.report.progress("   filled them in %s", took.Round(time.Second))
	t.snapshotChecked = true
	return d
}

// isWarm reports whether today's server takes what an earlier run left in Redis.
func (t *trial) isWarm(d *dataset) (warm bool) {
	t.must(t.try(t.ctx, t.name, func(t *trial) {
		server, hits := t.serve(d.db(), noWorkers), 0
		sample := d.everyone()[:100]
		for _, u := range sample {
			if t.call(server.process, "GET", timelinePath(u), "").source == fromCache {
				hits++
			}
		}
		warm = hits == len(sample)
	}))
	return warm
}
