package fanout

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
)

// The seed is fixed, so that every run checks the same cases. Pass -rapid.seed=0 for random ones.
func init() { _ = flag.Set("rapid.seed", "1") }

// memoryStore is a log whose nth change is at position n, and the authors' followers.
type memoryStore struct {
	Store
	log       []feed.Change
	followers map[feed.UserKey][]feed.UserKey
	pageSize  int // the most changes in one answer, so that short logs too take several batches
	pruned    feed.Position
}

func (m *memoryStore) head() feed.Point {
	return feed.Point{Generation: "g", Position: feed.Position(len(m.log))}
}

func (m *memoryStore) add(kind feed.ChangeKind, user feed.User, rank feed.Rank) {
	m.log = append(m.log, feed.Change{Position: m.head().Position + 1, Kind: kind, Key: user.Key, User: user.ID, Rank: rank})
}

func (m *memoryStore) Changes(_ context.Context, after feed.Point, limit int) ([]feed.Change, error) {
	rest := m.log[after.Position:]
	return slices.Clone(rest[:min(len(rest), limit, m.pageSize)]), nil
}

func (m *memoryStore) Unlogged(_ context.Context, positions []feed.Position) ([]feed.Position, error) {
	return slices.DeleteFunc(positions, func(p feed.Position) bool { return m.pruned <= p && p <= m.head().Position }), nil
}

func (m *memoryStore) Followers(_ context.Context, authors []feed.UserKey, partitions []feed.Partition) (map[feed.UserKey][]feed.UserKey, feed.Point, error) {
	found := map[feed.UserKey][]feed.UserKey{}
	for _, author := range authors {
		found[author] = slices.DeleteFunc(slices.Clone(m.followers[author]), func(user feed.UserKey) bool { return !slices.Contains(partitions, user.Partition()) })
	}
	return found, m.head(), nil
}

// writes lists what the changes in (after, upto] mean for a partition, in the simplest way.
func (m *memoryStore) writes(p feed.Partition, after, upto feed.Position) (deliveries []cache.Delivery, drops []cache.Drop) {
	ranks, backdated := map[feed.UserKey][]feed.Rank{}, map[feed.UserKey]bool{}
	for _, c := range m.log[after:upto] {
		for _, user := range append([]feed.UserKey{c.Key}, m.followers[c.Key]...) {
			if c.Kind == feed.Posted && user.Partition() == p {
				ranks[user], backdated[user] = append(ranks[user], c.Rank), backdated[user] || int64(c.Rank) != int64(c.Position)
			}
		}
		if before, ok := map[feed.ChangeKind]feed.Position{feed.Related: c.Position, feed.Erased: feed.Forever}[c.Kind]; ok && c.User.Partition() == p {
			drops = append(drops, cache.Drop{User: feed.User{Key: c.Key, ID: c.User}, Position: before})
		}
	}
	for _, user := range slices.Sorted(maps.Keys(ranks)) {
		deliveries = append(deliveries, cache.Delivery{User: user, Ranks: slices.Sorted(slices.Values(ranks[user])), Backdated: backdated[user]})
	}
	return deliveries, drops
}

// memoryCache hands each partition's share of a batch to a function, and notes whose epochs were ended.
type memoryCache struct {
	Cache
	apply func(upto feed.Position, p *cache.PartitionBatch) error
	ended []feed.Partition
}

func (m *memoryCache) Apply(_ context.Context, b cache.Batch) {
	for _, p := range b.Partitions {
		if p.Err = m.apply(b.Upto, p); p.Err == nil {
			p.Checkpoint.Through = b.Upto
		}
	}
}

func (m *memoryCache) EndEpoch(_ context.Context, _ feed.Generation, cp cache.Checkpoint) error {
	m.ended = append(m.ended, cp.Partition)
	return nil
}

const crowdedPartitions, authors = 3, 6

// crowd is users from only a few partitions.
var crowd = func() (users []feed.User) {
	for n := 1; len(users) < 30; n++ {
		if id := feed.UserID(fmt.Sprint("user", n)); id.Partition() < crowdedPartitions {
			users = append(users, feed.User{Key: feed.UserKey(n*feed.Partitions + int(id.Partition())), ID: id})
		}
	}
	return users
}()

func drawStore(t *rapid.T) *memoryStore {
	m := &memoryStore{followers: map[feed.UserKey][]feed.UserKey{}, pageSize: 1 << rapid.IntRange(0, 6).Draw(t, "page size")}
	for _, author := range crowd[:authors] {
		for _, follower := range crowd[authors:rapid.IntRange(authors, len(crowd)).Draw(t, "end of followers")] {
			m.followers[author.Key] = append(m.followers[author.Key], follower.Key)
		}
	}
	kinds := rapid.SampledFrom([]feed.ChangeKind{feed.Posted, feed.Posted, feed.Related, feed.Erased, feed.PostedPulled, feed.Edited, feed.Deleted})
	for _, rank := range rapid.SliceOfNDistinct(rapid.Int64Range(1, 1000), 1, 60, rapid.ID).Draw(t, "ranks") {
		m.add(kinds.Draw(t, "kind"), rapid.SampledFrom(crowd[:authors]).Draw(t, "user"), feed.Rank(rank))
	}
	m.pruned = feed.Position(rapid.IntRange(0, len(m.log)/4).Draw(t, "pruned"))
	return m
}

func TestEveryDeliveryAndDropArrivesGroupedByTimeline(t *testing.T) {
	instruments, errDown := metrics.New(), errors.New("down")
	rapid.Check(t, func(t *rapid.T) {
		db := drawStore(t)
		positions := rapid.Map(rapid.IntRange(0, len(db.log)), func(n int) feed.Position { return feed.Position(n) })
		target := db.head()
		target.Position -= positions.Draw(t, "changes not yet due")

		var (
			checkpoints []cache.Checkpoint
			want        []feed.Position
			wantEnded   []feed.Partition
		)
		for p := range feed.Partition(crowdedPartitions + 1) {
			at := positions.Draw(t, "checkpoint")
			checkpoints = append(checkpoints, cache.Checkpoint{Partition: p, Epoch: "e", Through: at, Seen: at})
			if at < min(db.pruned, target.Position) {
				want, wantEnded = append(want, at), append(wantEnded, p)
			} else {
				want = append(want, max(at, target.Position))
			}
		}

		// One partition may fail. The next pass must then carry on from where it stopped.
		failAt, failure := rapid.IntRange(0, 8).Draw(t, "failing share"), rapid.SampledFrom([]error{errDown, cache.ErrOvertaken}).Draw(t, "failure")
		var wantErr error
		redis := &memoryCache{apply: func(upto feed.Position, p *cache.PartitionBatch) error {
			if failAt--; failAt == 0 {
				if errors.Is(failure, errDown) {
					wantErr = errDown
				}
				return failure
			}
			from := p.Checkpoint
			require.Equal(t, checkpoints[from.Partition], from, "a batch starts where the last one ended")
			require.Greater(t, upto, from.Through)
			deliveries, drops := db.writes(from.Partition, from.Through, upto)
			require.Equal(t, deliveries, p.Deliveries)
			require.Equal(t, drops, p.Drops)
			checkpoints[from.Partition].Through = upto
			return nil
		}}
		pool := &Pool{Store: db, Cache: redis, Metrics: instruments}
		for range 2 {
			wantErr, redis.ended = nil, nil
			done, err := pool.advance(t.Context(), slices.Clone(checkpoints), target, time.Now().Add(time.Hour))
			require.Equal(t, wantErr, err)
			require.True(t, done)
			require.Equal(t, wantEnded, redis.ended)
			failAt = 0
		}
		for p, cp := range checkpoints {
			require.Equal(t, want[p], cp.Through, "partition %d", p)
		}
	})
}

func TestABatchEndsWithTheChangeThatFillsIt(t *testing.T) {
	author := crowd[0]
	db := &memoryStore{followers: map[feed.UserKey][]feed.UserKey{}, pageSize: changesAtOnce}
	for n := range feed.UserKey(batchDeliveries / 2) {
		db.followers[author.Key] = append(db.followers[author.Key], n*feed.Partitions)
	}
	for rank := range feed.Rank(4) {
		db.add(feed.Posted, author, rank+1)
	}
	b, err := (&Pool{Store: db}).readBatch(t.Context(), []cache.Checkpoint{{Partition: 0}, {Partition: 1, Through: 3}}, db.head())
	require.NoError(t, err)
	require.EqualValues(t, 2, b.Upto)
	require.Len(t, b.Partitions, 1, "the other is past the batch's end")
}

// BenchmarkAdvance plans a batch of 2,000 posts, each to 200 followers in all partitions.
func BenchmarkAdvance(b *testing.B) {
	db := &memoryStore{followers: map[feed.UserKey][]feed.UserKey{}, pageSize: changesAtOnce}
	for n := range feed.UserKey(200 * authors) {
		author := crowd[n%authors].Key
		db.followers[author] = append(db.followers[author], n/authors)
	}
	for n := range changesAtOnce {
		db.add(feed.Posted, crowd[n%authors], feed.Rank(n+1))
	}
	var checkpoints []cache.Checkpoint
	for _, p := range feed.AllPartitions() {
		checkpoints = append(checkpoints, cache.Checkpoint{Partition: p, Epoch: "e"})
	}
	pool := &Pool{Store: db, Cache: &memoryCache{apply: func(feed.Position, *cache.PartitionBatch) error { return nil }}, Metrics: metrics.New()}
	b.ReportAllocs()
	for b.Loop() {
		_, err := pool.advance(b.Context(), slices.Clone(checkpoints), db.head(), time.Now().Add(time.Hour))
		require.NoError(b, err)
	}
}
