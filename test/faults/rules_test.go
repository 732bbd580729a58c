package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/test/feedtest"
)

func history(id, author string) feedtest.Object {
	return feedtest.Object{"id": id, "author": author, "history": true, "created_at": "2020-01-01T00:00:00Z"}
}

func TestRuleWarmOnly(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_TIMELINE_CAP=1") // so that one delivery looks like a full timeline
	s.Post("ada", "recent")
	s.warm(reader)
	s.evict("t:" + reader)
	s.Create(history("old", "ada"))
	s.drain()
	require.Equal(t, []string{"recent", "old"}, s.Walk(reader, 10))
}

func TestRuleFloor(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_TIMELINE_CAP=3")
	s.warm(reader)
	want := s.posts("ada", 6)
	s.Create(history("old", "ada"))
	s.drain()
	require.EqualValues(t, 3, s.keys.ZCard(t.Context(), s.key("t:"+reader)).Val())
	s.expect("postgres", append(want, "old")...)
	require.Equal(t, append(want, "old"), s.Walk(reader, 1))
}

func TestRuleCheckpointCAS(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	rollBack := s.snapshot()
	s.Post("ada", "first")
	s.drain()
	began := s.checkpoint()

	// Redis loses the first delivery while a worker is preparing the second.
	rollBack()
	s.Post("ada", "second")
	head := s.head()
	feedtest.Eventually(t, "Redis to answer", func() bool { return s.Page(reader, "", 1).Source == "cache" })
	err := s.apply(began, head.Position, head, s.delivery())
	s.expect("cache", "second", "first")
	require.ErrorIs(t, err, cache.ErrOvertaken)
}

func TestRuleDropOnRelation(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("bob", "b")
	s.warm(reader)
	s.Follow(reader, "bob")
	s.drain()
	s.expect("rebuild", "b")

	s.Relate("bob", "blocks", reader) // a block changes both users
	s.drain()
	s.expect("rebuild")
}

func TestRulePublishGuard(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(s.neighbour())
	line, err := s.App.Store.Rebuild(t.Context(), s.head(), reader, 10)
	require.NoError(t, err)
	s.Post("ada", "meanwhile")
	s.drain()
	err = s.App.Cache.Publish(t.Context(), line, s.checkpoint().Epoch)
	s.expect("rebuild", "meanwhile")
	require.ErrorIs(t, err, cache.ErrOvertaken)
}

func TestRuleEpoch(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	s.Post("ada", "undelivered")
	s.evict("checkpoint")
	s.warm(s.neighbour()) // makes a checkpoint that is past the post
	s.expect("rebuild", "undelivered")
}

func TestRuleEpochWhenTheListOfWarmReadersIsLost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	s.evict("warm")
	s.Post("ada", "first")
	s.drain()
	s.expect("rebuild", "first")

	s.evict("warm")
	s.warm(s.neighbour()) // makes a list that lacks the reader
	s.Post("ada", "second")
	s.drain()
	s.expect("rebuild", "second", "first")
}

func TestRuleWaitForSeen(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "delivered")
	s.warm(reader)
	s.Post("ada", "skipped")
	posted := s.head()
	behind, catchUp := s.laggard()

	// A worker applies the post after the unfollow, so it finds no follower.
	s.Unrelate(reader, "following", "ada")
	require.NoError(t, s.apply(s.checkpoint(), posted.Position, s.head()))

	requireEmptyOnlyOnceCaughtUp(t, behind, catchUp)
}

func TestRuleStaleReader(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("bob", "b")
	s.warm(reader)
	s.Follow(reader, "bob")
	s.expect("rebuild", "b")
	s.Relate(reader, "mutes", "bob")
	s.expect("rebuild")
}

func TestRuleRecentMerge(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_PULL_THRESHOLD=2")
	s.Follow(reader, "star")
	s.Follow("fan", "star")
	s.warm(reader)
	s.Post("star", "pulled")
	s.drain() // the checkpoint passes the pulled post without delivering it
	s.Post("ada", "pushed")
	s.Post("stranger", "unrelated")
	s.expect("cache", "pushed", "pulled")
}
