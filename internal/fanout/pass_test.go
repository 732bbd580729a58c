package fanout

import (
	"context"
	"errors"
	"flag"
	"fmt"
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
	followers map[feed.UserKey][]feed.UserID
	pageSize  int // the most changes in one answer, so that short logs too take several batches
	pruned    feed.Position
}

func (m *memoryStore) head() feed.Point {
	return feed.Point{Generation: "g", Position: feed.Position(len(m.log))}
}

func (m *memoryStore) add(kind feed.ChangeKind, user feed.UserKey) {
	position := m.head().Position + 1
	m.log = append(m.log, feed.Change{Position: position, Kind: kind, Key: user, User: userID(int(user)), Rank: feed.Rank(1000 + position)})
}

func (m *memoryStore) Changes(_ context.Context, after feed.Point, limit int) ([]feed.Change, error) {
	rest := m.log[after.Position:]
	return slices.Clone(rest[:min(len(rest), limit, m.pageSize)]), nil
}

func (m *memoryStore) Unlogged(_ context.Context, positions []feed.Position) ([]feed.Position, error) {
	return slices.DeleteFunc(positions, func(p feed.Position) bool { return m.pruned <= p && p <= m.head().Position }), nil
}

func (m *memoryStore) Followers(_ context.Context, authors []feed.UserKey, partitions []feed.Partition) (map[feed.UserKey][]feed.UserID, feed.Point, error) {
	found := map[feed.UserKey][]feed.UserID{}
	for _, author := range authors {
		for _, user := range m.followers[author] {
			if slices.Contains(partitions, user.Partition()) {
				found[author] = append(found[author], user)
			}
		}
	}
	return found, m.head(), nil
}

// writes lists what the changes in (after, upto] mean for a partition, in the simplest way.
func (m *memoryStore) writes(p feed.Partition, after, upto feed.Position) cache.Step {
	step := cache.Step{Upto: upto}
	for _, c := range m.log[after:upto] {
		switch c.Kind {
		case feed.Posted:
			for _, user := range append([]feed.UserID{c.User}, m.followers[c.Key]...) {
				if user.Partition() == p {
					step.Deliveries = append(step.Deliveries, cache.Delivery{User: user, Rank: c.Rank})
				}
			}
		case feed.Related, feed.Erased:
			if c.User.Partition() == p {
				step.Drops = append(step.Drops, cache.Drop{User: c.User, Position: c.Position})
			}
		}
	}
	return step
}

// memoryCache hands each step to a function, and notes whose epochs were ended.
type memoryCache struct {
	Cache
	apply func(cache.Checkpoint, cache.Step) error
	ended []feed.Partition
}

func (m *memoryCache) Apply(_ context.Context, _ feed.Point, from cache.Checkpoint, step cache.Step) (int, error) {
	return len(step.Deliveries), m.apply(from, step)
}

func (m *memoryCache) EndEpoch(_ context.Context, _ feed.Generation, cp cache.Checkpoint) error {
	m.ended = append(m.ended, cp.Partition)
	return nil
}

func userID(n int) feed.UserID { return crowd[n] }

// crowd is users from only a few partitions, so that one post can overfill a step.
var crowd = func() (users []feed.UserID) {
	for n := 0; len(users) < crowdedPartitions*2*stepWrites; n++ {
		if user := feed.UserID(fmt.Sprint("user", n)); user.Partition() < crowdedPartitions {
			users = append(users, user)
		}
	}
	return users
}()

const crowdedPartitions, authors = 3, 6

func drawStore(t *rapid.T) *memoryStore {
	m := &memoryStore{followers: map[feed.UserKey][]feed.UserID{}, pageSize: rapid.IntRange(1, 60).Draw(t, "page size")}
	for author := range feed.UserKey(authors) {
		m.followers[author] = crowd[authors:rapid.IntRange(authors, len(crowd)).Draw(t, "end of followers")]
	}
	kinds := rapid.SampledFrom([]feed.ChangeKind{feed.Posted, feed.Posted, feed.Related, feed.Erased, feed.PostedPulled, feed.Edited, feed.Deleted})
	for range rapid.IntRange(1, 60).Draw(t, "changes") {
		m.add(kinds.Draw(t, "kind"), feed.UserKey(rapid.IntRange(0, authors-1).Draw(t, "user")))
	}
	m.pruned = feed.Position(rapid.IntRange(0, len(m.log)/4).Draw(t, "pruned"))
	return m
}

func TestEveryDeliveryAndDropArrivesInBoundedStepsOfWholeChanges(t *testing.T) {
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

		// One step may fail. The next pass must then carry on from where that partition stopped.
		failAt, failure := rapid.IntRange(0, 20).Draw(t, "failing step"), rapid.SampledFrom([]error{errDown, cache.ErrOvertaken}).Draw(t, "failure")
		var wantErr error
		redis := &memoryCache{apply: func(from cache.Checkpoint, step cache.Step) error {
			if failAt--; failAt == 0 {
				if errors.Is(failure, errDown) {
					wantErr = errDown
				}
				return failure
			}
			require.Equal(t, checkpoints[from.Partition], from, "a step starts where the last one ended")
			require.Greater(t, step.Upto, from.Through)
			require.Equal(t, db.writes(from.Partition, from.Through, step.Upto), step)
			require.Less(t, writesBeforeLastChange(step), stepWrites)
			checkpoints[from.Partition].Through = step.Upto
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

func writesBeforeLastChange(step cache.Step) int {
	var positions []feed.Position
	for _, d := range step.Deliveries {
		positions = append(positions, feed.Position(d.Rank-1000))
	}
	for _, d := range step.Drops {
		positions = append(positions, d.Position)
	}
	if len(positions) == 0 {
		return 0
	}
	slices.Sort(positions)
	return slices.Index(positions, positions[len(positions)-1])
}

// BenchmarkAdvance plans and steps through a full batch of posts, each to 200 followers in all partitions.
func BenchmarkAdvance(b *testing.B) {
	db := &memoryStore{followers: map[feed.UserKey][]feed.UserID{}, pageSize: batchChanges}
	for n := range 200 * authors {
		author := feed.UserKey(n % authors)
		db.followers[author] = append(db.followers[author], feed.UserID(fmt.Sprint("user", n)))
	}
	for n := range batchChanges {
		db.add(feed.Posted, feed.UserKey(n%authors))
	}
	var checkpoints []cache.Checkpoint
	for p := range feed.Partition(feed.Partitions) {
		checkpoints = append(checkpoints, cache.Checkpoint{Partition: p, Epoch: "e"})
	}
	pool := &Pool{Store: db, Cache: &memoryCache{apply: func(cache.Checkpoint, cache.Step) error { return nil }}, Metrics: metrics.New()}
	b.ReportAllocs()
	for b.Loop() {
		_, err := pool.advance(b.Context(), slices.Clone(checkpoints), db.head(), time.Now().Add(time.Hour))
		require.NoError(b, err)
	}
}
