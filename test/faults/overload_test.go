package faults

import (
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/sony/gobreaker/v2"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/timeline"
	"github.com/feedline/feedline/test/feedtest"
)

func TestTheBreakerOpensAfterThreeTimeoutsAndClosesByItself(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_REDIS_TIMEOUT=300ms")
	want := s.posts("ada", 2)
	feedtest.Eventually(t, "the cache", func() bool { return s.Page(reader, "", 1).Source == "cache" })
	require.NoError(t, s.redis.Signal(syscall.SIGSTOP))
	for range 3 {
		s.expect("postgres", want...)
	}
	_, err := s.App.Cache.Read(t.Context(), s.App.Log.Latest().Generation, reader, cache.Whole, false)
	require.ErrorIs(t, err, gobreaker.ErrOpenState)

	want = s.posts("ada", 2, want...)
	s.expect("postgres", want...)
	require.NoError(t, s.redis.Signal(syscall.SIGCONT))
	feedtest.Eventually(t, "the cache", func() bool { return s.Page(reader, "", 1).Source == "cache" })
	s.expect("cache", want...)
}

// flood sends many requests at once, and returns their answers as they come.
func (s *stage) flood(method string, path func(user string) string, body any) <-chan feedtest.Response {
	const requests = 400 // more than a queue holds
	answers := make(chan feedtest.Response, requests)
	var sent sync.WaitGroup
	for i := range requests {
		sent.Go(func() {
			response, _ := s.Try(s.t.Context(), method, path(fmt.Sprint("user", i)), body) // a failure has no status
			answers <- response
		})
	}
	go func() {
		sent.Wait()
		close(answers)
	}()
	return answers
}

func requireShed(t *testing.T, response feedtest.Response) {
	t.Helper()
	require.Equal(t, http.StatusServiceUnavailable, response.Status)
	require.NotEmpty(t, response.Header.Get("Retry-After"))
}

func TestReadsBeyondPostgresAreShedWhileWritesAndTheLogGoOn(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	other := feedtest.Start(t, s.env)
	require.NoError(t, s.redis.Stop())
	release := s.db.stallRebuilds()
	answers := s.flood(http.MethodGet, func(user string) string { return feedtest.TimelinePath(user, "", 10) }, nil)
	first := <-answers
	requireShed(t, first)
	require.Contains(t, string(first.Body), feed.CodeOverloaded)
	require.LessOrEqual(t, s.db.stalled("rebuild"), int64(s.App.Config.ReadConns/2))

	s.Post("ada", "here")
	position := other.Post("ada", "there").Header.Get("Feedline-Position")
	s.With("Feedline-Min-Position", position).Must(http.StatusOK, http.MethodGet, "/v1/posts/there", nil)
	s.Must(http.StatusOK, http.MethodGet, "/readyz", nil)

	release()
	for response := range answers {
		if response.Status != http.StatusOK {
			requireShed(t, response)
		}
	}
	s.expect("postgres", "there", "here")
	require.NoError(t, s.redis.Restart(t.Context()))
	feedtest.Eventually(t, "the cache", func() bool { return s.Page(reader, "", 1).Source == "cache" })
}

func TestAFloodOfMarkersLeavesOtherWritesAConnection(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	cursor := s.Page(reader, "", 1).Newer
	release := s.db.hold(`LOCK feedline.readers`)
	answers := s.flood(http.MethodPut, func(user string) string { return feedtest.Path("users", user, "timeline", "marker") },
		feedtest.Object{"cursor": cursor})
	first := <-answers
	requireShed(t, first)
	require.Contains(t, string(first.Body), feed.CodeOverloaded)
	s.Post("ada", "through")
	release()
	for response := range answers {
		if response.Status != http.StatusOK {
			requireShed(t, response)
		}
	}
}

// alreadyActive keeps reads from renewing a TTL, which is a write.
type alreadyActive struct{}

func (alreadyActive) NoteRead(feed.UserID) bool { return false }

func TestRebuildsWaitForTheirPublishesRatherThanPileThemUp(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_REDIS_TIMEOUT=1m")
	slots := s.App.Config.ReadConns
	for i := range slots + 1 {
		s.Follow(fmt.Sprint("user", i), "ada")
	}
	require.NoError(t, s.keys.Do(t.Context(), "CLIENT", "PAUSE", 60_000, "WRITE").Err())
	timelines := timeline.New(s.App.Store, s.App.Cache, s.App.Log, alreadyActive{}, s.App.TimelineSettings(), s.App.Metrics)
	failures := make(chan error, slots+1)
	for i := range cap(failures) {
		go func() {
			_, err := timelines.Home(t.Context(), feed.UserID(fmt.Sprint("user", i)), feed.Top, 10)
			failures <- err
		}()
	}
	require.Equal(t, feed.CodeOverloaded, feed.CodeOf(<-failures))
	require.NoError(t, s.keys.Do(t.Context(), "CLIENT", "UNPAUSE").Err())
	for range slots {
		require.NoError(t, <-failures)
	}
}

func TestReadingWritesBackLeavesCommitsAConnection(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "p")
	// A repeated create reads the post back. Relations need no posts, so only those reads wait.
	s.db.exec(`CREATE OR REPLACE FUNCTION feedline.create_post(head bigint, r feedline.request, pull_threshold int)
		RETURNS feedline.outcome LANGUAGE sql RETURN feedline.make_outcome('unchanged', head, 1)`)
	release := s.db.hold(`LOCK feedline.posts`)
	answers := s.flood(http.MethodPost, func(string) string { return "/v1/posts" }, feedtest.Object{"id": "p", "author": "ada"})
	waiting := func() int64 {
		return s.db.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%rank IN%'`)
	}
	feedtest.Eventually(t, "the reads to take every connection that they may", func() bool { return waiting() == 3 })
	s.Follow(reader, "bob")
	require.Empty(t, answers, "the follow waited for the reads to time out")
	release()
	for range answers {
	}
}

func TestABusyWorkerKeepsItsHeartbeat(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	s.Post("ada", "p")
	release := s.db.stallOnce("followers")
	defer release()
	feedtest.Start(t, s.env.With("FEEDLINE_WORKERS=1"))
	s.db.awaitStalled("followers")
	stalledAt := s.db.number(`SELECT feedline.micros(now())`)
	feedtest.Eventually(t, "a heartbeat", func() bool {
		return s.db.number(`SELECT count(*) FROM feedline.workers WHERE feedline.micros(heartbeat_at) > $1`, stalledAt) == 1
	})
	require.EqualValues(t, 1, s.db.stalled("followers"))
}
