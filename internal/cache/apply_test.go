package cache

import (
	"context"
	crand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
)

const ada, adasKey = feed.UserID("ada"), feed.UserKey(1)

func apply(ctx context.Context, c *Cache, from Checkpoint, upto feed.Position, deliveries ...Delivery) *PartitionBatch {
	p := &PartitionBatch{Checkpoint: from, Deliveries: deliveries}
	c.Apply(ctx, Batch{Upto: upto, Seen: feed.Point{Generation: generation, Position: upto}, Partitions: []*PartitionBatch{p}})
	return p
}

func readAda(t testing.TB, c *Cache, r Range) Lookup {
	t.Helper()
	lookup, err := c.Read(t.Context(), generation, ada, r, false)
	require.NoError(t, err)
	return lookup
}

func publishAda(t *testing.T, c *Cache, built feed.Position, ranks []feed.Rank) error {
	snapshot := feed.Snapshot{Viewer: feed.Viewer{ID: ada, Key: adasKey}, Built: feed.Point{Generation: generation, Position: built}, Ranks: ranks}
	return c.Publish(t.Context(), snapshot, readAda(t, c, Whole).Epoch)
}

func deliverToAda(t *testing.T, c *Cache, ranks ...feed.Rank) (added int) {
	t.Helper()
	from := readAda(t, c, Range{Before: feed.MaxRank, Limit: 1}).Checkpoint
	p := apply(t.Context(), c, from, from.Through+1, Delivery{User: adasKey, Ranks: ranks})
	require.NoError(t, p.Err)
	return p.Added
}

func sortedSet(ranks ...[]feed.Rank) []feed.Rank {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(ranks...))))
}

func sequence(first feed.Rank, n int) (ranks []feed.Rank) {
	for i := range feed.Rank(n) {
		ranks = append(ranks, first+i)
	}
	return ranks
}

func TestATimelineIsTheNewestOfAllThatWasDeliveredAboveItsFloor(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		timelineCap := []int{1, 2, 3, 6, 25, 57, 500}[seed%7]
		c := open(t, crand.Text(), fmt.Sprint("FEEDLINE_TIMELINE_CAP=", timelineCap))
		// The ranks lie on both sides of a change of their first byte.
		now := feed.Rank(6<<lowBits - random.IntN(6*timelineCap))
		draw := func(n int) (ranks []feed.Rank) {
			for range n {
				if kind := random.IntN(10); kind < 6 {
					now += feed.Rank(1 + random.IntN(4))
					ranks = append(ranks, now)
				} else if kind < 9 { // backdated, or a repeat
					ranks = append(ranks, now-feed.Rank(random.IntN(4*timelineCap)))
				} else {
					ranks = append(ranks, 1+feed.Rank(random.Int64N(int64(now))))
				}
			}
			return sortedSet(ranks)
		}
		all := sortedSet(draw(random.IntN(2*timelineCap)), []feed.Rank{feed.MinRank})
		require.NoError(t, publishAda(t, c, 1, all))

		for range 60 {
			before := readAda(t, c, Whole).Ranks
			held := all[len(all)-len(before):]
			require.Equal(t, held, before, "seed %d", seed)
			require.LessOrEqual(t, len(before), timelineCap, "seed %d", seed)
			require.Greater(t, len(before), min(len(all)-1, timelineCap-c.perMember), "seed %d", seed)
			malformed, err := c.Malformed(t.Context(), generation, ada)
			require.NoError(t, err)
			require.Zero(t, malformed, "seed %d", seed)

			below := Range{Before: before[random.IntN(len(before))] + feed.Rank(random.IntN(2)), Limit: 1 + random.IntN(30)}
			part := readAda(t, c, below)
			want := slices.DeleteFunc(slices.Clone(before), func(rank feed.Rank) bool { return rank >= below.Before })
			if part.More {
				want = want[len(want)-len(part.Ranks):]
			}
			require.Equal(t, want, part.Ranks, "seed %d, %+v", seed, below)

			ranks := draw(1 + random.IntN(1<<random.IntN(6)))
			added := deliverToAda(t, c, ranks...)
			all = sortedSet(before, slices.DeleteFunc(ranks, func(rank feed.Rank) bool { return rank < before[0] }))
			require.Equal(t, len(all)-len(before), added, "seed %d", seed)
		}
		require.Positive(t, c.client.TTL(t.Context(), c.keysOf(generation, ada)[3]).Val())
	}
}

func TestAStockRedisKeepsAFullTimelineAsAListpack(t *testing.T) {
	const start = 6<<lowBits + 1<<40
	for name, rankAt := range map[string]func(i feed.Rank) feed.Rank{
		"new posts":                       func(i feed.Rank) feed.Rank { return start + i },
		"history that comes newest first": func(i feed.Rank) feed.Rank { return start - i },
		"history in no order":             func(i feed.Rank) feed.Rank { return start + i*7919%1009 },
	} {
		c := open(t, crand.Text())
		require.NoError(t, publishAda(t, c, 1, []feed.Rank{feed.MinRank}))
		for i := range feed.Rank(700) {
			deliverToAda(t, c, rankAt(i))
		}
		require.Greater(t, len(readAda(t, c, Whole).Ranks), 490, name)
		require.Equal(t, "listpack", c.client.ObjectEncoding(t.Context(), c.keysOf(generation, ada)[3]).Val(), name)
	}
}

func TestABurstOfBackdatedPostsLeavesAListpack(t *testing.T) {
	c := open(t, crand.Text())
	var held, between []feed.Rank
	for i := range feed.Rank(500) {
		held, between = append(held, 1000+10*i), append(between, 1001+10*i, 1002+10*i)
	}
	require.NoError(t, publishAda(t, c, 1, held))
	deliverToAda(t, c, between...)
	all, got := sortedSet(held, between), readAda(t, c, Whole).Ranks
	require.Equal(t, all[len(all)-len(got):], got)
	require.Equal(t, "listpack", c.client.ObjectEncoding(t.Context(), c.keysOf(generation, ada)[3]).Val())
}

func TestAMalformedTimelineIsDroppedAndFanOutGoesOn(t *testing.T) {
	for name, harm := range map[string]func(key string) []any{
		"a short member": func(key string) []any { return []any{"zadd", key, 9e15, "junk"} },
		"another type":   func(key string) []any { return []any{"set", key, "junk"} },
	} {
		c, ctx := open(t, crand.Text()), t.Context()
		require.NoError(t, publishAda(t, c, 1, []feed.Rank{feed.MinRank}))
		from, key := readAda(t, c, Whole).Checkpoint, c.keysOf(generation, ada)[3]
		require.NoError(t, c.client.Do(ctx, harm(key)...).Err())
		malformed, err := c.Malformed(ctx, generation, ada)
		require.NoError(t, err, name)
		require.Equal(t, 1, malformed, name)
		inspected, err := c.Inspect(ctx, generation, []feed.UserID{ada})
		require.NoError(t, err, name)
		require.Positive(t, inspected[0].Entries, name)

		require.NoError(t, apply(ctx, c, from, 2, Delivery{User: adasKey, Ranks: []feed.Rank{7}}).Err, name)
		require.Zero(t, c.client.Exists(ctx, key).Val(), name)
	}
}

func TestALowerCapCutsInTheMiddleOfAMember(t *testing.T) {
	prefix := crand.Text()
	require.NoError(t, publishAda(t, open(t, prefix), 1, sequence(100, 60)))
	c := open(t, prefix, "FEEDLINE_TIMELINE_CAP=23")
	removed, err := c.Trim(t.Context(), generation, ada)
	require.NoError(t, err)
	require.Equal(t, 37, removed)
	require.Equal(t, sequence(137, 23), readAda(t, c, Whole).Ranks)
	require.Zero(t, deliverToAda(t, c, 136), "it is below the floor")
}

// beforeSteps runs a function before each round trip of fan-out, and counts the timelines that those name.
type beforeSteps struct {
	noHooks
	run       func()
	timelines *int
}

func (h beforeSteps) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "eval" {
			h.run()
			for _, cmd := range cmds {
				*h.timelines += strings.Count(cmd.String(), "}:t:")
			}
		}
		return next(ctx, cmds)
	}
}

// interruptedWorker returns a Cache that calls interrupt just before its nth round trip of fan-out.
func interruptedWorker(t *testing.T, prefix string, n int, interrupt func()) (c *Cache, timelines *int) {
	c, timelines = open(t, prefix), new(int)
	c.client.AddHook(beforeSteps{timelines: timelines, run: func() {
		if n--; n == 0 {
			interrupt()
		}
	}})
	return c, timelines
}

func TestColdReadersCostNoWrite(t *testing.T) {
	prefix := crand.Text()
	c, timelines := interruptedWorker(t, prefix, 0, nil)
	require.NoError(t, publishAda(t, c, 1, []feed.Rank{feed.MinRank}))
	var deliveries []Delivery
	for user := range feed.UserKey(3 * stepWork * lookupsPerWork) {
		deliveries = append(deliveries, Delivery{User: user + 1, Ranks: []feed.Rank{7}})
	}
	deliver := func() *PartitionBatch {
		from := readAda(t, c, Whole).Checkpoint
		return apply(t.Context(), c, from, from.Through+1, deliveries...)
	}
	require.Equal(t, 1, deliver().Added)
	require.Equal(t, 1, *timelines)

	// The first delivery to a timeline that has expired takes it off the list.
	require.NoError(t, c.client.Del(t.Context(), c.keysOf(generation, ada)[3]).Err())
	require.NoError(t, deliver().Err)
	require.NoError(t, deliver().Err)
	require.Equal(t, 2, *timelines)
}

func TestAReaderFoundColdCannotPublishATimelineThatLacksTheBatch(t *testing.T) {
	prefix := crand.Text()
	server := open(t, prefix)
	require.NoError(t, publishAda(t, server, 1, []feed.Rank{feed.MinRank}))
	require.NoError(t, server.Drop(t.Context(), generation, ada))
	var published error
	worker, _ := interruptedWorker(t, prefix, 2, func() { published = publishAda(t, server, 5, []feed.Rank{feed.MinRank}) })

	require.NoError(t, apply(t.Context(), worker, readAda(t, server, Whole).Checkpoint, 10, Delivery{User: adasKey, Ranks: []feed.Rank{7}}).Err)
	require.ErrorIs(t, published, ErrOvertaken)
}

func TestABatchDoesNotCountIfRedisHasLostAStepOfIt(t *testing.T) {
	prefix := crand.Text()
	server := open(t, prefix)
	require.NoError(t, publishAda(t, server, 1, []feed.Rank{feed.MinRank}))
	keys := server.keysOf(generation, ada)
	saved := map[string]string{}
	for _, key := range keys {
		saved[key] = server.client.Dump(t.Context(), key).Val()
	}
	worker, _ := interruptedWorker(t, prefix, 3, func() {
		for key, dump := range saved {
			require.NoError(t, server.client.RestoreReplace(t.Context(), key, 0, dump).Err())
		}
	})

	delivery := Delivery{User: adasKey, Ranks: sequence(2, roundTripWork+1)} // a lookup, and two round trips of writes
	require.ErrorIs(t, apply(t.Context(), worker, readAda(t, server, Whole).Checkpoint, 9000, delivery).Err, ErrOvertaken)
	require.EqualValues(t, 1, readAda(t, server, Whole).Through)

	require.NoError(t, apply(t.Context(), worker, readAda(t, server, Whole).Checkpoint, 9000, delivery).Err)
	after := readAda(t, server, Whole)
	require.EqualValues(t, 9000, after.Through)
	require.Equal(t, delivery.Ranks[len(delivery.Ranks)-len(after.Ranks):], after.Ranks)
}

// BenchmarkDelivery reports the time that a rank takes to reach one of 5,000 full timelines, in groups of several sizes.
func BenchmarkDelivery(b *testing.B) {
	const timelines, start = 5000, 6<<lowBits + 1<<40
	c, ctx := open(b, crand.Text()), b.Context()
	var from Checkpoint
	for n, key := 0, feed.UserKey(1); key <= timelines; n++ {
		if id := feed.UserID(fmt.Sprint(n)); id.Partition() == ada.Partition() {
			snapshot := feed.Snapshot{Viewer: feed.Viewer{ID: id, Key: key}, Built: feed.Point{Generation: generation, Position: 1}, Ranks: sequence(start-500, 500)}
			require.NoError(b, c.Publish(ctx, snapshot, from.Epoch))
			from, key = readAda(b, c, Whole).Checkpoint, key+1
		}
	}
	next := feed.Rank(start)
	for _, group := range []int{1, 3, 10} {
		b.Run(fmt.Sprint("ranks=", group), func(b *testing.B) {
			deliveries := make([]Delivery, timelines)
			for b.Loop() {
				for i := range deliveries {
					deliveries[i] = Delivery{User: feed.UserKey(i + 1), Ranks: sequence(next, group)}
				}
				p := apply(ctx, c, from, from.Through+1, deliveries...)
				require.Equal(b, timelines*group, p.Added)
				from, next = p.Checkpoint, next+feed.Rank(group)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*timelines*group), "ns/rank")
		})
	}
}
