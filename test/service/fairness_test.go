package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/transfer"
	"github.com/feedline/feedline/test/feedtest"
)

// importRows loads n rows, each made from a format with its number in it, and has the server catch up.
func (s *server) importRows(kind transfer.Kind, header string, n int, format string) {
	s.t.Helper()
	var file strings.Builder
	file.WriteString(header + "\n")
	for i := range n {
		fmt.Fprintf(&file, format+"\n", i)
	}
	summary, err := transfer.Import(s.t.Context(), s.App.Store, strings.NewReader(file.String()), transfer.Options{Kind: kind, Timezone: "UTC"})
	require.NoError(s.t, err)
	require.Zero(s.t, summary.Refused)
	require.NoError(s.t, s.App.Log.Sync(s.t.Context()))
}

// importHiddenReplies has "bot" answer the post "s1" n times, long ago.
func (s *server) importHiddenReplies(prefix string, n int) {
	s.t.Helper()
	s.importRows(transfer.Posts, "id,author,created_at,reply_to", n, prefix+"%d,bot,2020-01-01,s1")
}

func TestAPostWithManyRepostsHoldsUpNoStream(t *testing.T) {
	t.Parallel()
	s := start(t, noWorkers)
	s.Post("star", "viral")
	s.importRows(transfer.Posts, "id,author,created_at,repost_of", 1500, "r%d,fan%[1]d,2020-01-01,viral")
	s.Follow("reader", "ada", "fan7", "fan1400")
	live, bystander := s.Stream("reader", ""), s.Stream("ada", "")
	s.hears(live)

	// The long lookup waits for a job's connection, and these take them all.
	db := s.database()
	release := db.hold(`LOCK feedline.workers`)
	var jobs errgroup.Group
	for range 20 {
		jobs.Go(func() error {
			_, err := s.App.Store.LeaseHolders(t.Context(), "any", 0)
			return err
		})
	}
	feedtest.Eventually(t, "the jobs to wait", func() bool {
		return db.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) == 3
	})
	s.edit("viral", object{"text": "edited"})
	s.Post("ada", "next")
	require.Equal(t, []string{"post next"}, next(bystander, 1))
	overtaking := live.Next()
	require.Equal(t, "next", overtaking.Post.ID)

	release()
	require.NoError(t, jobs.Wait())
	resumed := s.With("Last-Event-ID", overtaking.ID).Stream("reader", "")
	for _, stream := range []*feedtest.Stream{live, resumed} {
		require.Equal(t, []string{"edit r7", "edit r1400"}, next(stream, 2))
	}
	s.Delete("viral")
	s.hears(live, "delete r7", "delete r1400")
}

func TestAUserWhoAsksForTooMuchIsRefusedFirst(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens, "FEEDLINE_TIMELINE_CAP=2", feedtest.NoReaderCache)
	s.Follow("greedy", "ada")
	s.Follow("reader", "ada")
	s.postAll("ada", series("p", 8))
	page := s.Page("greedy", "", 4)
	deep, marker := feedtest.TimelinePath("greedy", page.Older, 4), "/v1/users/greedy/timeline/marker"
	greedy, db := s.as(tokenFor(t, "greedy")), s.database()
	s.mark("greedy", page.Newer)

	// The user's first request waits for this row, and the others for the first.
	release := db.hold(`SELECT FROM feedline.readers WHERE user_id = 'greedy' FOR UPDATE`)
	const requests = 400
	answers := make(chan feedtest.Response, requests)
	send := func(method, path string, body any) {
		response, _ := greedy.Try(t.Context(), method, path, body) // a failure has no status
		answers <- response
	}
	go send("PUT", marker, object{"cursor": page.Newer})
	db.awaitBlocked("advance_marker")
	for range requests / 4 {
		go send("GET", deep, nil)
		go send("GET", "/v1/users/greedy/timeline/unread", nil)
		go send("PUT", marker, object{"cursor": page.Newer})
	}
	first := <-answers
	refused(t, first, 429, "too_many_requests", "this user")
	require.Equal(t, "1", first.Header.Get("Retry-After"))

	require.Len(t, s.Walk("reader", 4), 8)
	require.Equal(t, page.Newer, s.mark("reader", page.Newer))
	require.Equal(t, "cache", greedy.Page("greedy", "", 1).Source, "a page that needs no Postgres is never refused")
	release()
	for range requests / 4 * 3 {
		require.Contains(t, []int{http.StatusOK, http.StatusTooManyRequests}, (<-answers).Status)
	}
	require.Zero(t, s.metric("shed_reads_total"))
}

func TestAFloodOfPostLoadsOrOfOneAuthorsPagesIsRefusedFirst(t *testing.T) {
	t.Parallel()
	for what, path := range map[string]string{"post loads": "/v1/users/greedy/timeline", "author pages": "/v1/users/ada/posts"} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			s := start(t, "FEEDLINE_POST_CACHE=2KiB")
			s.Follow("greedy", "ada")
			const requests = 100
			for _, id := range series("p", requests) {
				s.Create(object{"id": id, "author": "ada", "text": strings.Repeat("x", 3000)}) // too large to cache
			}
			cursors := []string{""}
			for i := range requests - 1 {
				cursors = append(cursors, s.Page("greedy", cursors[i], 1).Older)
			}

			release := s.database().hold(`LOCK feedline.posts`)
			answers := make(chan feedtest.Response, requests)
			for _, cursor := range cursors {
				go func() {
					response, _ := s.Try(t.Context(), "GET", path+"?limit=1&cursor="+cursor, nil) // a failure has no status
					answers <- response
				}()
			}
			refused(t, <-answers, 429, "too_many_requests", "this user")
			release()
			for range requests - 1 {
				require.Contains(t, []int{http.StatusOK, http.StatusTooManyRequests}, (<-answers).Status)
			}
		})
	}
}

func TestLargeHiddenPostsEvictNothingFromThePostCache(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_POST_CACHE=1MiB")
	large := strings.Repeat("🦊", 20_000)
	s.Create(object{"id": "s1", "author": "stranger", "text": large})
	s.Follow("reader", "bot")
	s.repost("bot", "shown", "s1")
	for _, id := range series("hidden", 30) {
		s.Create(object{"id": id, "author": "bot", "reply_to": "s1", "text": large})
	}
	s.Post("ada", "small")
	s.Page("ada", "", 1)

	page := s.Page("reader", "", 1)
	require.Equal(t, []string{"shown"}, page.IDs())
	require.Equal(t, large, page.Items[0].Original.Text)
	misses := s.metric("post_misses_total")
	require.Equal(t, []string{"small"}, s.Page("ada", "", 1).IDs())
	require.Equal(t, misses, s.metric("post_misses_total"))
	require.Equal(t, large, s.Page("bot", "", 1).Items[0].Text, "a post that was cached without its body gets it when it is shown")
}

func heapInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// It runs alone, so the heap is its own.
func TestClientsThatDoNotReadHoldLittleMemory(t *testing.T) {
	const clients, posts, postBytes = 10, 200, 80_000
	s := start(t, "FEEDLINE_POST_CACHE=1MiB")
	ids := series("p", posts)
	for _, id := range ids {
		s.Create(object{"id": id, "author": "ada", "text": strings.Repeat("🦊", postBytes/4)})
	}
	before := heapInUse()
	var stalled []*http.Response
	for range clients {
		conn := answer(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
		defer conn.Close()
		answer(fmt.Fprintf(conn, "GET /v1/users/ada/timeline?limit=%d HTTP/1.1\r\nHost: feedline\r\nAuthorization: Bearer %s\r\n\r\n", posts, feedtest.Key))
		stalled = append(stalled, answer(http.ReadResponse(bufio.NewReader(conn), nil)))
	}
	feedtest.Eventually(t, "the clients together to hold less than one page", func() bool { return heapInUse()-before < posts*postBytes })

	// A client that goes on gets the whole page, less what has been deleted since.
	s.Delete("p0")
	require.NoError(t, s.App.Log.Sync(t.Context()))
	page := feedtest.Decode[feedtest.Page](t, feedtest.Response{Body: answer(io.ReadAll(stalled[0].Body))})
	require.Equal(t, reversed(ids[1:]), page.IDs())
	require.Len(t, page.Items[posts/2].Text, postBytes)

	path := feedtest.TimelinePath("ada", "", 10)
	held := s.With("If-None-Match", s.get(path).Header.Get("ETag"))
	held.Must(http.StatusNotModified, "GET", path, nil)
	s.edit(ids[posts-5], object{"data": object{}})
	held.Must(http.StatusOK, "GET", path, nil)
}

func TestARepostWindowLooksPastAtMostTenThousandHiddenPosts(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "bot")
	s.Post("stranger", "s1")
	s.Create(object{"id": "first", "author": "bot", "repost_of": "s1", "history": true, "created_at": "2019-01-01T00:00:00Z"})
	s.importHiddenReplies("a", 9_999)
	s.repost("bot", "repeat", "s1")
	require.Equal(t, []string{"first"}, s.Page("reader", "", 1).IDs())
	s.importHiddenReplies("b", 1)
	require.Equal(t, []string{"repeat"}, s.Page("reader", "", 1).IDs())

	s.importHiddenReplies("c", 30_000)
	from := s.Page("reader", "", 1).Newer
	s.Post("stranger", "s2")
	s.repost("bot", "new", "s2")
	for what, read := range map[string]func(){
		"a page":    func() { require.Equal(t, []string{"new"}, s.Page("reader", "", 1).IDs()) },
		"a refresh": func() { require.Equal(t, []string{"new"}, s.Page("reader", from, 1).IDs()) },
		"a stream":  func() { require.Equal(t, []string{"post new"}, next(s.Stream("reader", "?cursor="+from), 1)) },
		"explain": func() {
			require.Contains(t, string(s.get("/v1/users/reader/timeline/explain/new").Body), `"visible":true`)
		},
	} {
		examined := func() int { return s.metric("post_hits_total") + s.metric("post_misses_total") }
		before := examined()
		read()
		require.Less(t, examined()-before, 12_500, what)
	}
}

func TestAMuchBlockedUserHasASmallRecordAndSeesNoBlocker(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	s.importRows(transfer.Blocks, "user,target", 5000, "blocker%d,reader")
	live := s.Stream("reader", "")
	for _, author := range []string{"blocker4999", "stranger"} {
		s.Post(author, "by "+author)
		s.repost("ada", "repost of "+author, "by "+author)
		s.reply("reader", "reply to "+author, "by "+author)
	}
	require.Equal(t, named("post", "repost of stranger", "reply to stranger"), next(live, 2))
	s.edit("by blocker4999", object{"text": "edited"})
	s.edit("by stranger", object{"text": "edited"})
	require.Equal(t, []string{"edit repost of stranger"}, next(live, 1))
	s.shows("reader", "reply to stranger", "repost of stranger")
	require.Equal(t, unread{Count: 1}, s.unread("reader"))
	require.Contains(t, string(s.get(feedtest.Path("users", "reader", "timeline", "explain", "repost of blocker4999")).Body), `"reason":"blocked"`)

	held := answer(s.App.Cache.Read(t.Context(), s.App.Log.Latest().Generation, "reader", cache.Whole, false))
	require.True(t, held.Found)
	require.Zero(t, held.Viewer.Blocked.Len())

	s.Relate("stranger", "blocks", "reader")
	s.Unrelate("blocker4999", "blocks", "reader")
	s.shows("reader", "reply to blocker4999", "repost of blocker4999")
}

func TestAnImportCoolsOnlyTheTimelinesThatItConcerns(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_LOG_RETENTION=200ms")
	users := []string{"bystander", "reader", "follower0", "blocked0"}
	for _, user := range users {
		s.Follow(user, "ada")
	}
	s.Follow("reader", "author0")
	s.Follow("blocked0", "blocker0")
	s.Post("blocker0", "b1")
	s.Post("ada", "a1")
	for _, user := range users {
		s.Page(user, "", 5)
	}
	streams := map[string]*feedtest.Stream{}
	for _, user := range []string{"bystander", "follower0", "follower1", "unknown"} {
		streams[user] = s.Stream(user, "")
	}
	s.Post("ada", "a2")
	next(streams["bystander"], 1)
	next(streams["follower0"], 1)
	feedtest.Eventually(t, "the streams of the two new ids to begin", func() bool { return s.metric("rebuilds_total") == len(users)+2 })

	s.importRows(transfer.Follows, "follower,followee", 3000, "follower%d,star")
	s.importRows(transfer.Posts, "id,author,created_at", 3000, "old%d,author%[1]d,2020-01-01")
	s.importRows(transfer.Blocks, "user,target", 3000, "blocker%d,blocked%[1]d")
	s.Post("star", "s1")
	for _, user := range []string{"follower0", "follower1"} {
		require.Equal(t, []string{"post s1"}, next(streams[user], 1))
	}
	require.Equal(t, len(users)+4, s.metric("rebuilds_total"), "only those two streams rebuild")

	// A server that starts after the log has lost the imports knows as much.
	db := s.database()
	feedtest.Drain(t, s.App)
	feedtest.Eventually(t, "the log to be pruned", func() bool { return db.count(`feedline.changes`) == 0 })
	later := startOn(t, s.env)
	expect := func(server *server, user, source string, ids ...string) {
		page := server.Page(user, "", 5)
		require.Equal(t, ids, page.IDs(), user)
		require.Equal(t, source, page.Source, user)
	}
	expect(s, "bystander", "cache", "a2", "a1")
	expect(later, "bystander", "cache", "a2", "a1")
	expect(later, "reader", "rebuild", "a2", "a1", "old0")
	expect(s, "blocked0", "rebuild", "a2", "a1")

	// Nor does pruning the records of imports, as a shorter FEEDLINE_TIMELINE_TTL would, let a stale timeline pass.
	s.importRows(transfer.Posts, "id,author,created_at", 300, "older%d,author%[1]d,2019-01-01")
	require.Positive(t, answer(s.App.Store.PruneRecords(t.Context(), 0)))
	expect(startOn(t, s.env), "reader", "rebuild", "a2", "a1", "old0", "older0")
}
