package faults

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

func TestAPostAfterRedisLosesDataHidesNoOthers(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"old snapshot", "flush"} {
		t.Run(loss, func(t *testing.T) {
			t.Parallel()
			s := newStage(t)
			s.warm(reader)
			want := s.posts("ada", 50)
			s.drain()
			restore := s.snapshot()
			want = s.posts("ada", 50, want...)
			s.drain()
			if loss == "flush" {
				require.NoError(t, s.keys.FlushAll(t.Context()).Err())
			} else {
				restore()
			}
			want = s.posts("ada", 1, want...)
			s.drain()
			require.Equal(t, want, s.Walk(reader, 20))
		})
	}
}

func TestWritesToAnEvictedTimelineDoNotPassForAllOfIt(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	var want []string
	for i := range 5 {
		s.Follow(reader, fmt.Sprintf("author%d-", i))
		want = s.posts(fmt.Sprintf("author%d-", i), 40, want...)
	}
	want = s.posts("bob", 20, want...)
	s.warm(reader)
	s.evict("t:" + reader)
	s.Follow(reader, "bob")
	want = s.posts("author0-", 1, want...)
	s.drain()
	require.Len(t, want, 221)
	require.Equal(t, want, s.Walk(reader, 50))
}

func TestPostsMadeWhileRedisIsStoppedArrive(t *testing.T) {
	t.Parallel()
	// At 2, the fan takes the author from pushed to pulled and back.
	for _, threshold := range []string{"1000", "2"} {
		t.Run("pull threshold "+threshold, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, "FEEDLINE_WORKERS=1", "FEEDLINE_PULL_THRESHOLD="+threshold)
			s.warm(reader)
			want := s.posts("ada", 5)
			feedtest.Drain(t, s.App)
			require.NoError(t, s.keys.Save(t.Context()).Err())
			require.NoError(t, s.redis.Stop())
			s.Follow("fan", "ada")
			want = s.posts("ada", 5, want...)
			s.Unrelate("fan", "following", "ada")
			require.NoError(t, s.redis.Restart(t.Context()))
			want = s.posts("ada", 5, want...)
			feedtest.Drain(t, s.App)
			feedtest.Eventually(t, "the cache", func() bool { return s.Page(reader, "", 1).Source == "cache" })
			s.expect("cache", want...)
		})
	}
}

func TestAServerKilledInARebuildLeavesNothingStuck(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	want := s.posts("ada", 600)
	process := feedtest.StartProcess(t, s.env)
	release := s.db.stallRebuilds()
	var reads sync.WaitGroup
	for range 50 {
		reads.Go(func() { _, _ = process.Try(t.Context(), http.MethodGet, feedtest.TimelinePath(reader, "", 50), nil) })
	}
	s.db.awaitStalled("rebuild")
	process.Kill()
	reads.Wait()
	release()
	process.Restart()
	require.Equal(t, want, process.Walk(reader, 100))
	require.Equal(t, "cache", process.Page(reader, "", 50).Source)
}
