package service

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// next returns a stream's next n events, each as its name and its post's id.
func next(s *feedtest.Stream, n int) []string {
	events := make([]string, n)
	for i := range events {
		e := s.Next()
		events[i] = strings.TrimSpace(e.Name + " " + e.Post.ID)
	}
	return events
}

func named(name string, ids ...string) []string {
	events := make([]string, len(ids))
	for i, id := range ids {
		events[i] = name + " " + id
	}
	return events
}

// hears requires these events and no more, which it proves with a post of the reader's own.
func (s *server) hears(live *feedtest.Stream, events ...string) {
	s.t.Helper()
	for _, want := range events {
		require.Equal(s.t, want, next(live, 1)[0])
	}
	own := feedtest.Decode[feedtest.Post](s.t, s.Create(object{"author": "reader"}))
	require.Equal(s.t, named("post", own.ID), next(live, 1))
}

func ends(t *testing.T, live *feedtest.Stream) {
	t.Helper()
	select {
	case e, open := <-live.Events:
		require.False(t, open, "got %v", e)
	case <-time.After(feedtest.Patience):
		require.FailNow(t, "the stream stayed open")
	}
}

// rawStream opens the reader's stream, and leaves the reading to the test.
func (s *server) rawStream() *http.Response {
	s.t.Helper()
	request := answer(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.URL+"/v1/users/reader/timeline/stream", http.NoBody))
	request.Header = s.Header
	return answer(s.HTTP.Do(request))
}

func TestAStreamTellsOfPostsEditsAndDeletesOnAnyServer(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	s.Post("stranger", "s1")
	before := s.Post("ada", "before")
	live := startOn(t, s.env).With("Feedline-Min-Position", before.Header.Get("Feedline-Position")).Stream("reader", "")

	s.Post("ada", "p1")
	posted := live.Next()
	require.Equal(t, feedtest.Event{Name: "post", ID: posted.ID, Post: s.getPost("p1")}, posted)
	s.edit("before", `{"text":"edited"}`)
	edited := live.Next()
	require.Equal(t, feedtest.Event{Name: "edit", ID: edited.ID, Post: s.getPost("before")}, edited)
	s.repost("ada", "r1", "s1")
	require.Equal(t, "text of s1", live.Next().Post.Original.Text)
	require.Equal(t, []string{"r1"}, s.Page("reader", posted.ID, 5).IDs(), "an event's id is a newer cursor")

	s.edit("s1", `{"text":"edited"}`)
	edited = live.Next()
	require.Equal(t, feedtest.Event{Name: "edit", ID: edited.ID, Post: s.getPost("r1")}, edited)
	s.Post("stranger", "s2")
	s.edit("s2", `{"text":"edited"}`)
	s.Delete("s2")
	s.Delete("s1")
	s.Delete("p1")
	s.hears(live, "delete r1", "delete p1")
}

func TestAStreamFollowsTheReadersRelations(t *testing.T) {
	t.Parallel()
	s := start(t)
	live := s.Stream("reader", "")
	s.Post("ada", "old")
	s.hears(live)
	for i, step := range []struct {
		change func(user, list, other string) feedtest.Response
		list   string
		heard  bool
	}{
		{s.Relate, "following", true}, {s.Relate, "mutes", false}, {s.Unrelate, "mutes", true},
		{s.Unrelate, "following", false}, {s.Relate, "following", true}, {s.Relate, "blocks", false},
	} {
		id := fmt.Sprint("p", i)
		step.change("reader", step.list, "ada")
		s.Post("ada", id)
		s.edit("old", object{"text": id})
		if step.heard {
			s.hears(live, "post "+id, "edit old")
		} else {
			s.hears(live)
		}
	}
}

func TestAStreamTellsOfAnErasureAlsoThroughReposts(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada", "bob")
	s.Post("bob", "b1")
	s.Post("stranger", "s1")
	s.repost("ada", "r1", "s1")
	live := s.Stream("reader", "")
	s.erase("bob")
	s.hears(live, "resync")
	s.erase("stranger")
	require.Equal(t, []string{"delete r1"}, next(live, 1))
}

func TestAResumedStreamTellsOfErasuresThatHaveBeenSwept(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada", "bob")
	s.Post("ada", "a1")
	from := "?cursor=" + s.Page("reader", "", 5).Newer
	s.erase("ada")
	s.erase("bob")
	db := s.database()
	feedtest.Eventually(t, "the sweep", func() bool { return db.count(`feedline.erasures WHERE swept IS NULL`) == 0 })
	s.Follow("reader", "cy") // the timeline is rebuilt, with no trace of the two
	s.hears(s.Stream("reader", from), "resync")
}

func TestAResumedStreamGivesEachPostOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	for _, missed := range []int{30, 700} {
		first := "?cursor=" + s.Page("reader", "", 1).Newer
		ids := series(fmt.Sprint(missed, "-"), 5+missed+100)
		live := s.Stream("reader", first)
		s.postAll("ada", ids[:5])
		next(live, 4)
		last := live.Next().ID
		live.Close()
		s.postAll("ada", ids[5:5+missed])

		var meanwhile errgroup.Group
		meanwhile.Go(func() error {
			for _, id := range ids[5+missed:] {
				if _, err := s.Try(t.Context(), "POST", "/v1/posts", object{"id": id, "author": "ada"}); err != nil {
					return err
				}
			}
			return nil
		})
		live = s.With("Last-Event-ID", last).Stream("reader", first) // a browser repeats its first URL
		require.NoError(t, meanwhile.Wait())
		s.hears(live, named("post", ids[5:]...)...)
	}
}

func TestAResumedStreamReplaysEditsAndDeletesOrSaysResync(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_RECENT_CHANGES=16")
	s.postAll("reader", []string{"edited", "deleted"})
	from := "?cursor=" + s.Page("reader", "", 5).Newer
	s.edit("edited", `{"text":"edited"}`)
	s.Delete("deleted")
	s.Post("reader", "new")
	require.ElementsMatch(t, []string{"post new", "edit edited", "delete deleted"}, next(s.Stream("reader", from), 3))

	idle := s.Stream("reader", "")
	for _, id := range series("s", 64) {
		s.Post("stranger", id)
		s.Page("stranger", "", 1) // keeps the server in step with its tiny log
	}
	late := s.Stream("reader", from)
	require.ElementsMatch(t, []string{"post new", "resync"}, next(late, 2))
	s.Post("reader", "after")
	require.Equal(t, []string{"post after"}, next(late, 1))
	require.Equal(t, []string{"post after"}, next(idle, 1), "others' changes are no reason to resync")
}

func TestAStreamFromARefreshTellsOfDeletesSinceTheFirstPage(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("reader", "held")
	first := s.Page("reader", "", 5)
	s.Delete("held")
	s.Post("reader", "new")
	live := s.Stream("reader", "?cursor="+s.Page("reader", first.Newer, 5).Newer)
	s.Post("reader", "after")
	require.ElementsMatch(t, []string{"delete held", "post after"}, next(live, 2))
}

func TestAStreamOutlivesARedisRestart(t *testing.T) {
	t.Parallel()
	redis := answer(local.StartRedis(t.Context(), testenv.Dir(t), local.RedisOptions{}))
	t.Cleanup(func() { require.NoError(t, redis.Stop()) })
	s := startOn(t, feedtest.EnvFor(testenv.Database(t), redis.URL()))
	s.Follow("reader", "ada")
	s.Post("stranger", "s1")
	live := s.Stream("reader", "")
	require.NoError(t, redis.Kill())
	s.repost("ada", "r1", "s1")
	s.hears(live, "post r1")
	require.NoError(t, redis.Restart(t.Context()))
	ids := series("p", 10)
	s.postAll("ada", ids)
	s.hears(live, named("post", ids...)...)
}

func TestAnIdleStreamSendsHeartbeatsThatResumeIt(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_HEARTBEAT=10ms")
	response := s.rawStream()
	require.Contains(t, response.Header.Get("Cache-Control"), "no-store")
	lines, id := bufio.NewReader(response.Body), ""
	for range 3 {
		require.Equal(t, ": heartbeat\n", answer(lines.ReadString('\n')))
		_, err := fmt.Fscanf(lines, "id: %s\n\n", &id)
		require.NoError(t, err)
	}
	require.NoError(t, response.Body.Close())
	s.Post("reader", "p1")
	s.hears(s.With("Last-Event-ID", id).Stream("reader", ""), "post p1")
}

func TestAClientThatStopsReadingIsDroppedAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	s := start(t)
	stalled, live := s.rawStream(), s.Stream("reader", "")
	defer stalled.Body.Close()
	ids := series("p", 150) // 12 MB, more than sockets hold
	for _, id := range ids {
		s.Create(object{"id": id, "author": "reader", "text": strings.Repeat("🦊", 20_000)})
	}
	s.hears(live, named("post", ids...)...)
	feedtest.Eventually(t, "the drop", func() bool { return s.metric("dropped_streams_total") == 1 && s.metric("streams") == 1 })
	s.hears(live)
}

func TestStreamsAreCappedByUserAndByProcess(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_MAX_USER_STREAMS=2", "FEEDLINE_MAX_STREAMS=3")
	first, second := s.Stream("reader", ""), s.Stream("reader", "")
	refused(t, s.Do("GET", "/v1/users/reader/timeline/stream", nil), 503, "stream_limit", "user has the limit of 2")
	s.Stream("ada", "")
	refused(t, s.Do("GET", "/v1/users/bob/timeline/stream", nil), 503, "stream_limit", "server has its limit of 3")
	require.Zero(t, s.metric("shed_reads_total"), "that one means an overloaded Postgres")
	first.Close()
	feedtest.Eventually(t, "the place to be free", func() bool { return s.metric("streams") == 2 })
	s.Stream("reader", "")
	s.hears(second)
}

func TestAStreamClosesWhenItsTokenExpires(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	expiry := time.Now().Add(3 * time.Second).Truncate(time.Second)
	query := "?access_token=" + sign(t, jwt.MapClaims{"sub": "reader", "exp": expiry.Unix()})
	ends(t, s.anonymous().Stream("reader", query))
	require.False(t, time.Now().Before(expiry))
	refused(t, s.anonymous().Do("GET", "/v1/users/reader/timeline/stream"+query, nil), 401, "unauthorized", "exp")
}
