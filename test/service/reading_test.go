package service

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

type unread struct {
	Count int
	More  bool
}

func (s *server) unread(user string) unread {
	s.t.Helper()
	return feedtest.Decode[unread](s.t, s.get(feedtest.Path("users", user, "timeline", "unread")))
}

func (s *server) marker(user string) string {
	s.t.Helper()
	return feedtest.Decode[map[string]string](s.t, s.get(feedtest.Path("users", user, "timeline", "marker")))["cursor"]
}

func (s *server) mark(user, cursor string) string {
	s.t.Helper()
	response := s.Must(http.StatusOK, "PUT", feedtest.Path("users", user, "timeline", "marker"), object{"cursor": cursor})
	return feedtest.Decode[map[string]string](s.t, response)["cursor"]
}

func TestTheMarkerOnlyMovesForward(t *testing.T) {
	t.Parallel()
	s := start(t)
	require.Empty(t, s.marker("reader"))
	require.Equal(t, unread{}, s.unread("reader"))
	s.Follow("reader", "ada", "bob")
	s.Post("ada", "p1")
	early := s.Page("reader", "", 1).Newer
	s.Post("ada", "p2")
	require.Equal(t, unread{Count: 2}, s.unread("reader"))
	page := s.Page("reader", "", 1)
	require.Equal(t, early, s.mark("reader", early))
	require.Equal(t, unread{Count: 1}, s.unread("reader"))
	require.Equal(t, page.Newer, s.mark("reader", page.Newer))
	require.Equal(t, page.Newer, s.mark("reader", early))
	require.Equal(t, page.Newer, s.marker("reader"))
	require.Empty(t, s.marker("ada"))
	refused(t, s.Do("PUT", "/v1/users/reader/timeline/marker", object{"cursor": page.Older}), 400, "invalid", "newer")

	s.postAll("ada", []string{"p3", "p4"})
	s.Post("bob", "b1")
	s.repost("ada", "repeat", "p2")
	require.Equal(t, unread{Count: 3}, s.unread("reader"))
	s.Delete("p3")
	s.Relate("reader", "mutes", "bob")
	require.Equal(t, unread{Count: 1}, s.unread("reader"))
	require.Equal(t, []string{"p4"}, s.Page("reader", s.marker("reader"), 5).IDs())

	s.mark("reader", feed.Cursor{Direction: feed.Newer, Rank: feed.MaxRank}.String())
	s.Post("ada", "p5")
	require.Equal(t, unread{Count: 1}, s.unread("reader"), "a marker cannot be set in the future")
}

func TestUnreadCountsUpTo500(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	s.mark("reader", s.Page("reader", "", 1).Newer)
	s.load(500, func(int) feed.CreatePost { return feed.CreatePost{Author: "ada"} })
	require.Equal(t, unread{Count: 500}, s.unread("reader"))
	s.Post("ada", "one-more")
	require.Equal(t, unread{Count: 500, More: true}, s.unread("reader"))
}

func TestAPositionCarriesAWriteToAnotherServer(t *testing.T) {
	t.Parallel()
	writer := start(t)
	reader := startOn(t, writer.env.With(noWorkers))
	var last int64
	after := func(write feedtest.Response) *feedtest.Client {
		require.Greater(t, position(t, write), last)
		last = position(t, write)
		return reader.With("Feedline-Min-Position", write.Header.Get("Feedline-Position"))
	}
	for _, id := range series("p", 10) {
		after(writer.Post(id, id)).Must(http.StatusOK, "GET", "/v1/posts/"+id, nil)
		require.Equal(t, []string{id}, after(writer.Relate("reader", "following", id)).Walk("reader", 5))
		require.Equal(t, "edited", after(writer.edit(id, `{"text":"edited"}`)).Page("reader", "", 5).Items[0].Text)
		require.Empty(t, after(writer.Relate("reader", "mutes", id)).Walk("reader", 5))
		require.Equal(t, []string{id}, after(writer.Unrelate("reader", "mutes", id)).Walk("reader", 5))
		require.Empty(t, after(writer.Delete(id)).Walk("reader", 5))
	}
	writer.Post("reader", "unasked")
	feedtest.Eventually(t, "the write to show without a position", func() bool { return len(reader.Walk("reader", 5)) == 1 })

	began := time.Now()
	future := reader.With("Feedline-Min-Position", strconv.FormatInt(last+time.Hour.Microseconds(), 10))
	refused(t, future.Do("GET", "/v1/users/reader/timeline", nil), 503, "behind", "Feedline-Min-Position")
	require.GreaterOrEqual(t, time.Since(began), time.Second)
}

func TestConcurrentColdReadsShareOneRebuildThatOutlivesTheFirst(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	want := s.postAll("ada", series("p", 600))
	feedtest.Drain(t, s.App)
	db, path := s.database(), feedtest.TimelinePath("reader", "", 10)
	release := db.hold("LOCK feedline.mutes")

	impatient, leave := context.WithCancel(t.Context())
	defer leave()
	var first, others errgroup.Group
	first.Go(func() error {
		_, err := s.Try(impatient, "GET", path, nil)
		return err
	})
	db.awaitBlocked("rebuild")
	answers := make([]feedtest.Response, 199)
	for i := range answers {
		others.Go(func() (err error) {
			answers[i], err = s.Try(t.Context(), "GET", path, nil)
			return err
		})
	}
	feedtest.Eventually(t, "every read to miss", func() bool { return s.metric("timeline_misses_total") == 200 })
	leave()
	require.ErrorIs(t, first.Wait(), context.Canceled)
	feedtest.Eventually(t, "the server to see the first leave", func() bool {
		return bytes.Contains(s.get("/metrics").Body, []byte(`status="499"`))
	})
	release()

	require.NoError(t, others.Wait())
	for _, r := range answers {
		require.Equal(t, want[:10], feedtest.Decode[feedtest.Page](t, r).IDs(), "%s", r.Body)
	}
	require.Equal(t, "cache", s.Page("reader", "", 10).Source)
	require.Equal(t, 1, s.metric("rebuilds_total"))
	require.Equal(t, want, s.Walk("reader", 200))
}

func TestUnreadLooksPastHiddenPostsAndLeavesOutTheReadersOwn(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "bot", "ada")
	s.Post("stranger", "s1")
	s.importHiddenReplies("a", 12_000)
	s.postAll("ada", series("p", 3))
	s.Post("reader", "own")
	s.reply("reader", "own reply", "p0")
	require.Equal(t, unread{Count: 3}, s.unread("reader"))
	s.Create(object{"author": "ada", "history": true, "created_at": "2019-01-01T00:00:00Z"})
	require.Equal(t, unread{Count: 4}, s.unread("reader"))
	s.importHiddenReplies("b", 15_000)
	require.Equal(t, unread{Count: 4, More: true}, s.unread("reader"), "it cannot tell what lies in the middle")
}
