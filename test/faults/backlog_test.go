package faults

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

func TestABacklogDelaysNoPostAndOutlivesItsWorker(t *testing.T) {
	t.Parallel()
	const fans, posts = 398, 100 // with the reader, one short of the pull threshold
	s := newStage(t, "FEEDLINE_PULL_THRESHOLD=400")
	fan := func(i int) feed.UserID { return feed.UserID(fmt.Sprint("fan", i)) }
	forEachFan := func(do func(feed.UserID) error) {
		var group errgroup.Group
		group.SetLimit(32)
		for i := range fans {
			group.Go(func() error { return do(fan(i)) })
		}
		require.NoError(t, group.Wait())
	}
	forEachFan(func(user feed.UserID) error {
		_, err := s.App.Writer.Apply(t.Context(), &feed.Relate{Relation: feed.Follows, User: user, Target: "ada"})
		return err
	})
	s.Follow(reader, "small")
	forEachFan(func(user feed.UserID) error {
		return s.App.Timelines.Warm(t.Context(), []feed.UserID{user}, posts)[0].Err
	})
	s.warm(reader)

	want := s.posts("ada", posts)
	s.Post("small", "prompt")
	s.expect("cache", slices.Concat([]string{"prompt"}, want[:49])...) // with nothing fanned out yet

	// The worker is killed once the first partition has moved.
	head, before := s.head(), s.checkpoints()
	doomed := feedtest.Command(t, s.env.With("FEEDLINE_WORKERS=1", "FEEDLINE_ADDR=127.0.0.1:0"), "server")
	require.NoError(t, doomed.Start())
	feedtest.Eventually(t, "the worker to begin", func() bool { return !slices.Equal(before, s.checkpoints()) })
	require.NoError(t, doomed.Process.Kill())
	require.Error(t, doomed.Wait())
	require.True(t, slices.ContainsFunc(s.checkpoints(), func(cp cache.Checkpoint) bool { return cp.Through < head.Position }),
		"the worker had finished")
	require.EqualValues(t, 1, s.db.number(`SELECT count(*) FROM feedline.workers`), "the dead worker still claims its share")

	s.drain()
	forEachFan(func(user feed.UserID) error {
		w, err := s.App.Cache.Read(t.Context(), head.Generation, user, cache.Whole, false)
		assert.Len(t, w.Ranks, 1+posts, "the timeline of %s", user) // with MinRank
		return err
	})
	require.Equal(t, slices.Concat([]string{"prompt"}, want), s.Walk(reader, 50))
}

func (s *stage) checkpoints() []cache.Checkpoint {
	found, err := s.App.Cache.Checkpoints(s.t.Context(), s.App.Log.Latest().Generation, feed.AllPartitions())
	require.NoError(s.t, err)
	return found
}
