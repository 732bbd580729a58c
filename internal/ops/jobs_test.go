package ops_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// ownRedis returns settings for a Redis that the test may reconfigure.
func ownRedis(t *testing.T, args ...string) feedtest.Env {
	t.Helper()
	server, err := local.StartRedis(t.Context(), testenv.Dir(t), local.RedisOptions{Args: args})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	return feedtest.EnvFor(testenv.Database(t), server.URL())
}

func (s *site) status() ops.Status {
	s.t.Helper()
	status, err := s.jobs.Status(s.t.Context())
	require.NoError(s.t, err)
	return status
}

// idle makes a timeline look unread for d.
func (s *site) idle(user string, d time.Duration) {
	s.t.Helper()
	require.NoError(s.t, s.redis.PExpire(s.t.Context(), s.key("r:"+user), s.App.Config.TimelineTTL-d).Err())
}

func TestTrimAfterTheCapIsLowered(t *testing.T) {
	s := newSite(t)
	s.crowd(2, 60)
	want := s.Walk(reader(0), 50)
	s.warmAll()
	s.env = s.env.With("FEEDLINE_TIMELINE_CAP=20")

	require.Equal(t, "dry run: scanned 3, trimmed 3, entries removed 123\n", s.run(0, "feedctl", "trim", "--dry-run").Stdout)
	require.EqualValues(t, 183, s.status().Entries)
	require.JSONEq(t, `{"scanned":3,"trimmed":3,"entries_removed":123}`, s.run(0, "feedctl", "trim", "--json").Stdout)
	require.EqualValues(t, 60, s.status().Entries)
	s.run(0, "feedctl", "verify", "--all")
	require.Equal(t, want, s.Walk(reader(0), 7))
}

func TestTrimWorksOnAFullRedisAndDoesWhatItsDryRunSays(t *testing.T) {
	s := siteOn(t, ownRedis(t))
	s.crowd(1, 60)
	s.warmAll()
	s.Post("author", "late")
	feedtest.Drain(t, s.App)
	require.NoError(t, s.redis.ConfigSet(t.Context(), "maxmemory", "1").Err())
	s.env = s.env.With("FEEDLINE_TIMELINE_CAP=25")
	const counts = "scanned 2, trimmed 2, entries removed 92\n"
	require.Equal(t, "dry run: "+counts, s.run(0, "feedctl", "trim", "--dry-run").Stdout)
	require.Equal(t, counts, s.run(0, "feedctl", "trim").Stdout)
}

func TestEvictRemovesAListOfWarmReadersThatHasNoCheckpoint(t *testing.T) {
	s := newSite(t)
	s.crowd(1, 1)
	s.warmAll()
	checkpoints := s.keys("checkpoint")
	require.NoError(t, s.redis.Del(t.Context(), checkpoints[0]).Err())
	s.run(0, "feedctl", "evict")
	require.Equal(t, []string{strings.Replace(checkpoints[1], "checkpoint", "warm", 1)}, s.keys("warm"))
}

func TestInspectListsACachedTimelineAsPostIDs(t *testing.T) {
	s := newSite(t)
	s.Follow("reader", "author")
	require.Contains(t, s.run(0, "feedctl", "inspect", "reader").Stderr, "cold")
	require.False(t, s.isWarm("reader"))

	s.Post("author", "first")
	s.Post("author", "second")
	s.warmAll()
	s.Post("author", "third")
	s.Delete("second")
	feedtest.Drain(t, s.App)
	listed := s.run(0, "feedctl", "inspect", "reader")
	require.Equal(t, "third\nsecond\tdeleted\nfirst\n", listed.Stdout)
	require.Regexp(t, "^warm: 3 entries, .* there are no older posts\n$", listed.Stderr)

	var found ops.Inspection
	require.NoError(t, json.Unmarshal([]byte(s.run(0, "feedctl", "inspect", "reader", "--json").Stdout), &found))
	require.Equal(t, ops.CachedEntry{Rank: found.Entries[1].Rank, Post: "second", Deleted: true}, found.Entries[1])
	require.WithinDuration(t, time.Now(), *found.Built, time.Hour)
	require.Contains(t, s.run(1, "feedctl", "inspect", "").Stderr, "user is missing or empty")
}

func TestJobsWorkWhereRedisForbidsItsOwnCommands(t *testing.T) {
	var forbidden []string
	for _, command := range []string{"OBJECT", "MEMORY", "CONFIG", "INFO"} {
		forbidden = append(forbidden, "--rename-command", command, "")
	}
	s := siteOn(t, ownRedis(t, forbidden...))
	s.crowd(2, 30)
	s.warmAll()
	require.EqualValues(t, 3, s.status().WarmTimelines)
	s.env = s.env.With("FEEDLINE_TIMELINE_CAP=20")
	require.Contains(t, s.run(0, "feedctl", "trim").Stdout, "trimmed 3, entries removed 33\n")
	s.run(0, "feedctl", "verify", "--all")
	require.Contains(t, s.run(0, "feedctl", "evict", "--idle", "0s").Stdout, "evicted 3,")
}

func TestEvictByIdleTimeUserAndBudget(t *testing.T) {
	s := newSite(t)
	s.crowd(6, 5)
	s.warmAll()
	for i := range 6 {
		s.idle(reader(i), time.Duration(i+1)*time.Hour)
	}
	s.run(0, "feedctl", "verify", "--all") // no job counts as a read
	s.warmAll()

	require.Contains(t, s.run(0, "feedctl", "evict").Stdout, "evicted 0,")
	require.Contains(t, s.run(0, "feedctl", "evict", "--idle", "270m", "--dry-run").Stdout, "dry run: evicted 2,")
	s.Page(reader(5), "", 1)
	require.Contains(t, s.run(0, "feedctl", "evict", "--idle", "270m").Stdout, "evicted 1,")
	require.False(t, s.isWarm(reader(4)))

	require.Contains(t, s.run(0, "feedctl", "evict", "--user", "author", "--user", "nobody", "--dry-run").Stdout, "evicted 1,")
	require.Contains(t, s.run(0, "feedctl", "evict", "--user", "author").Stdout, "evicted 1,")

	budget := s.status().Bytes * 7 / 10 // three of the five
	require.Contains(t, s.run(0, "feedctl", "evict", "--budget", fmt.Sprint(budget)).Stdout, "evicted 2,")
	for i, warm := range []bool{true, true, false, false, false, true} {
		require.Equal(t, warm, s.isWarm(reader(i)), reader(i))
	}
	require.Len(t, s.keys("[rt]:*"), 6)
}

func TestEvictSparesATimelineReadSinceItWasInspected(t *testing.T) {
	s := newSite(t)
	s.crowd(1, 1)
	s.warmAll()
	s.idle(reader(0), time.Hour)
	held, err := s.App.Cache.Inspect(t.Context(), s.status().Generation, []feed.UserID{"reader0"})
	require.NoError(t, err)
	s.Page(reader(0), "", 1)
	gone, err := s.App.Cache.Evict(t.Context(), held)
	require.NoError(t, err)
	require.Empty(t, gone)
	require.True(t, s.isWarm(reader(0)))
}

func TestEvictRemovesOrphansAndOldGenerationsAndNothingElse(t *testing.T) {
	s := newSite(t)
	s.crowd(3, 2)
	s.warmAll()
	prefix := s.App.Config.RedisPrefix
	foreign := []string{prefix + "2:0123456789ab:{1}:t:x", prefix + ":sessions:1", prefix + ":0123456789ab:{1}:checkpoints", "other"}
	for _, key := range append(foreign, prefix+":0123456789ab:{1}:checkpoint", prefix+":0123456789ab:{1}:r:*") {
		require.NoError(t, s.redis.Set(t.Context(), key, "x", 0).Err())
	}
	require.NoError(t, s.redis.Del(t.Context(), s.key("t:reader0"), s.key("r:reader1")).Err())

	for _, dryRun := range []bool{true, false} {
		n, err := s.jobs.Evict(t.Context(), ops.EvictOptions{DryRun: dryRun})
		require.NoError(t, err)
		require.Equal(t, ops.Evicted{Orphans: 2, OldKeys: 2, Bytes: n.Bytes}, n)
	}
	require.Len(t, s.keys("[rt]:*"), 4)
	s.run(0, "feedctl", "reset")
	require.EqualValues(t, len(foreign), s.redis.Exists(t.Context(), foreign...).Val())
}

func TestAGenerationThatBeginsDuringAScanIsNotTakenForOld(t *testing.T) {
	s := siteOn(t, ownRedis(t))
	s.crowd(400, 1) // more keys than one batch
	s.warmAll()
	old, fresh := s.status().Generation, 0
	renew := sync.OnceFunc(func() {
		require.NoError(t, s.App.Store.StartGeneration(t.Context(), old))
		feedtest.Eventually(t, "the new generation", func() bool { return s.App.Log.Latest().Generation != old })
		s.warmAll()
	})
	require.NoError(t, ops.Scan(s.jobs, t.Context(), func(head feed.Head, current, ended []cache.Key) error {
		renew()
		for _, key := range ended {
			require.Equal(t, old, key.Generation)
		}
		if head.Generation != old {
			fresh += len(current)
		}
		return nil
	}))
	require.Positive(t, fresh)
}

func TestJobsMakeRoomInAFullRedis(t *testing.T) {
	s := siteOn(t, ownRedis(t))
	s.crowd(3, 30)
	s.warmAll()
	require.NoError(t, s.redis.ConfigSet(t.Context(), "maxmemory", "1").Err())
	require.Contains(t, s.status().Advice, "out of memory")
	s.env = s.env.With("FEEDLINE_TIMELINE_CAP=20")
	require.Contains(t, s.run(0, "feedctl", "trim").Stdout, "trimmed 4,")
	require.Contains(t, s.run(0, "feedctl", "evict", "--budget", "0").Stdout, "evicted 4,")
}

func TestResetDropsEverythingAndReadsGoOn(t *testing.T) {
	s := newSite(t)
	s.crowd(3, 10)
	want := s.Walk(reader(0), 50)
	s.warmAll()
	keys, old := len(s.keys("*")), s.status().Generation

	require.Equal(t, fmt.Sprintf("dry run: keys removed %d\n", keys), s.run(0, "feedctl", "reset", "--dry-run").Stdout)
	require.Equal(t, old, s.status().Generation)
	require.Equal(t, fmt.Sprintf("keys removed %d\n", keys), s.run(0, "feedctl", "reset").Stdout)
	require.Empty(t, s.keys("*"))
	feedtest.Eventually(t, "the new generation", func() bool { return s.App.Log.Latest().Generation != old && s.App.Log.Ready() == nil })
	require.Equal(t, want, s.Walk(reader(0), 50))
}

func TestEvictedTimelinesStayEvicted(t *testing.T) {
	const readers, kept, limit = 500, 50, 20
	s := newSite(t, fmt.Sprint("FEEDLINE_TIMELINE_CAP=", limit))
	s.crowd(readers, limit)
	s.warmAll()
	cold := []feed.UserID{"author"}
	for i := kept; i < readers; i++ {
		cold = append(cold, feed.UserID(reader(i)))
	}
	_, err := s.jobs.EvictUsers(t.Context(), cold, false)
	require.NoError(t, err)

	ctx, service := t.Context(), s.App.Writer
	s.each(readers, func(i int) error {
		user := feed.UserID(reader(i))
		for _, d := range []feed.CreatePost{{}, {RepostOf: "p0"}, {History: true, CreatedAt: new(time.Now().Add(-time.Hour))}} {
			d.Author = user
			if _, err := service.Apply(ctx, &d); err != nil {
				return err
			}
		}
		_, err := service.Apply(ctx, &feed.Relate{Relation: feed.Follows, User: user, Target: feed.UserID(reader((i + 1) % readers))})
		return err
	})
	feedtest.Drain(t, s.App)
	require.Empty(t, s.keys("[rt]:*"), "a follow drops both keys, and no write makes either")

	for i := range kept {
		s.Page(reader(i), "", 1)
	}
	for i := range limit {
		s.Post("author", fmt.Sprint("late", i))
	}
	feedtest.Drain(t, s.App)
	status := s.status()
	require.Equal(t, []int64{kept, kept * limit, 0}, []int64{status.WarmTimelines, status.Entries, status.Orphans})
	require.Len(t, s.keys("*"), 2*kept+2*len(s.keys("checkpoint")))
	var listed int64
	for _, key := range s.keys("warm") {
		listed += s.redis.HLen(ctx, key).Val() - 1 // the epoch
	}
	require.EqualValues(t, kept, listed)
	for _, key := range s.keys("[rt]:*") {
		require.Positive(t, s.redis.PTTL(ctx, key).Val())
	}
	_, err = s.jobs.Evict(ctx, ops.EvictOptions{Budget: new(config.Bytes(0))})
	require.NoError(t, err)
	require.Empty(t, s.keys("[rt]:*"))
}

func TestStatus(t *testing.T) {
	s := newSite(t, "FEEDLINE_WORKERS=0", "FEEDLINE_PULL_THRESHOLD=3")
	require.Contains(t, s.run(0, "feedctl", "status").Stdout, "warm timelines       0\n")
	s.crowd(3, 9)
	s.warmAll()
	s.Post(reader(0), "one")
	s.Post(reader(0), "two")

	var got ops.Status
	require.NoError(t, json.Unmarshal([]byte(s.run(0, "feedctl", "status", "--json").Stdout), &got))
	require.Equal(t, []int64{0, 2, 1, 4, 40}, []int64{got.Workers, got.BacklogChanges, got.PulledAuthors, got.WarmTimelines, got.Entries})
	require.Positive(t, got.BacklogSeconds)
	require.InDelta(t, float64(got.Bytes)/40, got.BytesPerEntry, 0.1)
	require.Empty(t, got.Advice)

	feedtest.Start(t, s.env.With("FEEDLINE_WORKERS=2"))
	feedtest.Eventually(t, "the workers to catch up", func() bool {
		now := s.status()
		return now.Workers == 2 && now.BacklogChanges == 0 && now.BacklogSeconds == 0
	})
}

func TestDemoFillsOnlyAnEmptyInstance(t *testing.T) {
	s := newSite(t)
	require.Contains(t, s.run(0, "feedctl", "demo").Stdout, "24 users")
	position := s.status().Position
	require.NoError(t, s.App.Log.WaitFor(t.Context(), position))
	require.Greater(t, len(s.Walk(string(ops.DemoReader), 50)), 50)
	require.Contains(t, s.run(1, "feedctl", "demo").Stderr, "already has users")
	require.Equal(t, position, s.status().Position)
}
