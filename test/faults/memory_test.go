package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

const withReaderCache = "FEEDLINE_READER_CACHE=1MiB"

func (s *stage) unread(c *feedtest.Client) int {
	s.t.Helper()
	return feedtest.Decode[struct{ Count int }](s.t, c.Must(http.StatusOK, http.MethodGet, "/v1/users/reader/timeline/unread", nil)).Count
}

func (s *stage) markAllRead() {
	s.t.Helper()
	s.Must(http.StatusOK, http.MethodPut, "/v1/users/reader/timeline/marker", feedtest.Object{"cursor": s.Page(reader, "", 1).Newer})
}

func TestRepeatedReadsNeedNeitherStore(t *testing.T) {
	t.Parallel()
	s := newStage(t, withReaderCache)
	want := s.posts("ada", 3)
	s.expect("rebuild", want...)
	want = s.posts("ada", 2, want...)

	require.NoError(t, s.redis.Kill())
	defer s.db.hold(`LOCK feedline.posts, feedline.follows, feedline.users`)()
	s.expect("cache", want...)
	require.Equal(t, want, s.Walk(reader, 2))
	require.Equal(t, 5, s.unread(s.Client))
	require.Zero(t, Metric(t, s.Client, "feedline_redis_errors_total"))
}

func TestTheReaderCacheKeepsTheRules(t *testing.T) {
	t.Parallel()
	s := newStage(t, withReaderCache, "FEEDLINE_RECENT_CHANGES=8")
	s.Post("bob", "b")
	s.expect("rebuild")
	s.Create(history("old", "ada"))
	s.expect("cache", "old")
	s.Follow(reader, "bob")
	s.expect("rebuild", "b", "old")

	// Once the log in memory no longer leads on from the window, Redis is asked again.
	s.Post("ada", "new")
	s.posts("stranger", 10)
	s.drain()
	before := Metric(t, s.Client, "feedline_reader_cache_hits_total")
	s.expect("cache", "new", "b", "old")
	require.Equal(t, before, Metric(t, s.Client, "feedline_reader_cache_hits_total"))

	require.NoError(t, s.App.Store.StartGeneration(t.Context(), s.head().Generation))
	require.NoError(t, s.App.Log.Sync(t.Context()))
	s.expect("rebuild", "new", "b", "old")
}

func TestAWriteIsInTheServersViewWithoutAPoll(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	other := feedtest.Start(t, s.env)
	s.warm(reader)
	defer s.db.hold(`LOCK feedline.marker_moves`)() // only polls read it
	feedtest.Eventually(t, "both servers' polls to stall", func() bool { return s.db.stalled("marker_moves_since") == 2 })

	other.Post("ada", "elsewhere")
	s.Post("ada", "here")
	require.Equal(t, s.head(), s.App.Log.Latest().Point)
	s.expect("cache", "here", "elsewhere")
	require.Zero(t, Metric(t, s.Client, "feedline_post_misses_total"))
}

func TestAMarkerThatIsSetAgainInPlaceComesBackAsItWasSet(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "p")
	for range 2 {
		s.Post("stranger", fmt.Sprint(s.head().Position)) // the next cursor has the same rank, and has seen more
		cursor := s.Page(reader, "", 1).Newer
		s.markAllRead()
		require.Zero(t, s.unread(s.Client))
		require.Contains(t, string(s.Must(http.StatusOK, http.MethodGet, "/v1/users/reader/timeline/marker", nil).Body), cursor)
	}
}

func TestAMarkerHoldsOnEveryServerAtOnce(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	other := feedtest.Start(t, s.env)
	requireUnread := func(want int) {
		t.Helper()
		require.NoError(t, other.App.Log.Sync(t.Context()))
		require.Equal(t, want, s.unread(other.Client))
	}
	var posts []string
	for range 10 {
		posts = s.posts("ada", 1, posts...)
		requireUnread(1)
		s.markAllRead()
		require.Zero(t, s.unread(other.Client))
	}

	// A server whose polls are late does not use its copy.
	posts = s.posts("ada", 1, posts...)
	requireUnread(1)
	release := s.db.stallOnce("marker_moves_since")
	s.db.awaitStalled("marker_moves_since")
	s.markAllRead()
	require.Equal(t, []int{0, 0}, []int{s.unread(other.Client), s.unread(s.Client)})
	release()

	// A move that commits after a later one is not skipped.
	posts = s.posts("ada", 1, posts...)
	requireUnread(1)
	conn, hangUp := s.db.connect()
	defer hangUp()
	_, err := conn.Exec(t.Context(), fmt.Sprintf(`BEGIN; SELECT feedline.advance_marker('reader', %d, 0)`, s.head().Position))
	require.NoError(t, err)
	_, err = s.App.Store.AdvanceMarker(t.Context(), "ada", feed.Cursor{Direction: feed.Newer, Rank: 1})
	require.NoError(t, err)
	requireUnread(1)
	_, err = conn.Exec(t.Context(), `COMMIT`)
	require.NoError(t, err)
	requireUnread(0)

	// The id's next user does not inherit it.
	s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/reader", nil)
	s.Follow(reader, "ada")
	requireUnread(len(posts))
}
