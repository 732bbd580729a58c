//go:build scale

package scale

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model"
)

// exerciser returns a function that makes random writes and reads and then
// audits every timeline, all against the reference model. Its calls continue one history.
func exerciser(t *testing.T, servers ...*feedtest.Client) func(steps int) (sources map[string]int) {
	community, pick := model.NewCommunity(model.RepostWindow), rand.New(rand.NewPCG(1, 1)).IntN
	return func(steps int) map[string]int {
		t.Helper()
		sources := map[string]int{}
		for range steps {
			require.NoError(t, community.Write(t.Context(), servers, pick(len(servers)), community.Next(pick)))
			source, err := community.Read(t.Context(), servers[pick(len(servers))], pick)
			require.NoError(t, err)
			sources[source]++
		}
		require.NoError(t, community.Audit(t.Context(), servers[0]))
		return sources
	}
}

func TestTheModelHoldsOnAClusterThatFailsOverAndReshards(t *testing.T) {
	c := startCluster(t, true)
	a, b := feedtest.Start(t, c.env.With(model.Tiny...)), feedtest.Start(t, c.env.With(model.Tiny...))
	exercise := exerciser(t, a.Client, b.Client)
	require.Positive(t, exercise(60)["cache"])

	// Every shard takes a turn, so that every reader's timeline goes back in time.
	for shard := range clusterShards {
		heir := c.replicas[shard]
		heir.awaitInSync()
		exercise(10)
		reconnect := heir.cutOff()
		canary := fmt.Sprintf("{%d}canary", slices.Index(c.shardOf[:], shard))
		c.primaries[shard].do("SET", canary, "acknowledged")
		exercise(20)
		feedtest.Drain(t, a.App)
		c.failOver(shard, func() { exercise(10) })
		reconnect()
		require.Zero(t, heir.do("EXISTS", canary), "the failover should have lost writes")
		exercise(20)
	}

	var moving []migration
	for partition := range feed.Partitions {
		c.replicas[c.shardOf[partition]].awaitInSync()
		moving = append(moving, c.beginMigration(partition))
	}
	for range 2 { // a reader's three keys are now apart
		moved := 0
		for _, m := range moving {
			moved += m.move(1)
		}
		require.Positive(t, moved)
		exercise(5)
	}
	for _, m := range moving {
		m.finish()
	}
	exercise(20)
	feedtest.Drain(t, a.App)
	require.Positive(t, exercise(40)["cache"])

	// The full model adds streams, markers and explanations, under the faults that are quick.
	sources := model.Check(t, model.Rig{Servers: []*feedtest.Client{a.Client, b.Client}, Store: a.App.Store, Faults: map[string]func(model.Pick){
		"migrate a slot": func(pick model.Pick) { c.beginMigration(pick(feed.Partitions)).finish() },
		"flush a shard":  func(pick model.Pick) { c.primaries[pick(clusterShards)].do("FLUSHALL") },
	}})
	require.Positive(t, sources["cache"])
}

func TestJobsReachEveryShard(t *testing.T) {
	t.Parallel()
	c := startCluster(t, true)
	s := feedtest.Start(t, c.env)
	readers := audience(t, s.Client, "ada")
	for i := range 5 {
		s.Post("ada", fmt.Sprint("p", i))
	}
	feedtest.Drain(t, s.App)
	run := func(env feedtest.Env, program string, args ...string) string {
		t.Helper()
		result := feedtest.Run(t, env, program, args...)
		require.Zero(t, result.Code, result.Stderr)
		return result.Stdout
	}
	require.Regexp(t, `warm timelines +64\n`, run(c.env, "feedctl", "status"))
	require.Contains(t, run(c.env, "feedctl", "verify", "--all"), "checked 64, cold 0, drifted 0")
	require.Contains(t, run(c.env.With("FEEDLINE_TIMELINE_CAP=3"), "feedctl", "trim"), "trimmed 64")
	require.Contains(t, run(c.env, "feedctl", "evict", "--idle", "0s"), "evicted 64")
	require.Regexp(t, `warm timelines +0\n`, run(c.env, "feedctl", "status"))
	run(c.env, "backfill", "--all")
	for _, reader := range readers {
		page := s.Page(reader, "", 10)
		require.Equal(t, "cache", page.Source)
		require.Len(t, page.Items, 5)
	}
}

func TestALostShardSendsOnlyItsOwnReadersToPostgres(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lost = 1
			c := startCluster(t, false)
			s := feedtest.Start(t, c.env)
			readers := audience(t, s.Client, "ada")
			var healthy []feed.Partition
			for p, shard := range c.shardOf {
				if shard != lost {
					healthy = append(healthy, feed.Partition(p))
				}
			}
			var posts []string
			postAndRead := func() {
				posts = append([]string{fmt.Sprint("p", len(posts))}, posts...)
				s.Post("ada", posts[0])
				began := time.Now()
				for p, reader := range readers {
					page := s.Page(reader, "", 5)
					require.Equal(t, posts, page.IDs())
					require.Equal(t, map[bool]string{true: "postgres", false: "cache"}[c.shardOf[p] == lost], page.Source)
				}
				t.Log("every reader was served in", time.Since(began))
				head := s.App.Log.Latest()
				feedtest.Eventually(t, "fan-out to go on in the other shards", func() bool {
					checkpoints, _ := s.App.Cache.Checkpoints(t.Context(), head.Generation, healthy)
					return len(slices.DeleteFunc(checkpoints, func(cp cache.Checkpoint) bool { return cp.Through < head.Position })) == len(healthy)
				})
			}

			require.NoError(t, c.primaries[lost].Signal(signal))
			postAndRead()
			c.primaries[0].await("master,fail,", "CLUSTER", "NODES")
			postAndRead()
			s.Stop()
			s = feedtest.Start(t, c.env) // it knows the cluster only as it is now
			postAndRead()

			require.NoError(t, c.primaries[lost].Kill())
			require.NoError(t, c.primaries[lost].Restart(t.Context()))
			began := time.Now()
			awaitWarm(t, s.Client, readers...)
			t.Log("the shard was back in use after", time.Since(began))
		})
	}
}
