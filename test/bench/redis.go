package bench

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func (t *trial) flushRedis() { t.must(t.client.FlushAll(t.ctx).Err()) }

func (t *trial) redisInfo(section, field string) string {
	info := t.client.InfoMap(t.ctx, section)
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

// eachKey passes Feedline's keys of a type, or of any if it is empty, in batches.
func (t *trial) eachKey(kind string, visit func(keys []string)) {
	for cursor := uint64(0); ; {
		keys, next, err := t.client.ScanType(t.ctx, cursor, "feedline:*", 1000, kind).Result()
		t.must(err)
		visit(keys)
		if cursor = next; cursor == 0 {
			return
		}
	}
}

// cached counts Feedline's timelines, and their entries in all.
func (t *trial) cached() (timelines, entries int) {
	seen := map[string]bool{} // a scan may repeat a key
	t.eachKey("zset", func(keys []string) {
		for _, key := range keys {
			if !seen[key] {
				n, err := t.client.ZCard(t.ctx, key).Result()
				t.must(err)
				seen[key], entries = true, entries+int(n)
			}
		}
	})
	return len(seen), entries
}

// evict removes the chosen users' keys, as Redis would under memory pressure. Their ids come last in them.
func (t *trial) evict(chosen func(user) bool) {
	t.eachKey("", func(keys []string) {
		batch := t.client.Pipeline()
		for _, key := range keys {
			if n, err := strconv.ParseInt(key[strings.LastIndexByte(key, ':')+1:], 10, 32); err == nil && chosen(user(n)) {
				batch.Del(t.ctx, key)
			}
		}
		_, err := batch.Exec(t.ctx)
		t.must(err)
	})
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
	t.must(t.client.Save(t.ctx).Err())
	t.must(os.Rename(live, snapshot))
	t.report.progress("   filled them in %s", took.Round(time.Second))
	t.snapshotChecked = true
	return d
}

// isWarm reports whether today's server takes what an earlier run left in Redis.
func (t *trial) isWarm(d *dataset) (warm bool) {
	t.must(t.try(t.ctx, t.name, func(t *trial) {
		server, hits := t.serve(d.db()), 0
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
