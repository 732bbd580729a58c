package service

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

var link = regexp.MustCompile(`<([^>]*)>; rel="(\w+)"`)

// links returns the Link header's targets by relation.
func links(r feedtest.Response) map[string]string {
	targets := map[string]string{}
	for _, found := range link.FindAllStringSubmatch(r.Header.Get("Link"), -1) {
		targets[found[2]] = found[1]
	}
	return targets
}

// load makes n posts in no particular order, faster than HTTP would.
func (s *server) load(n int, draft func(i int) feed.CreatePost) {
	s.t.Helper()
	var writers errgroup.Group
	writers.SetLimit(256)
	for i := range n {
		writers.Go(func() error {
			_, err := s.App.Writer.Apply(s.t.Context(), new(draft(i)))
			return err
		})
	}
	require.NoError(s.t, writers.Wait())
}

func TestPagesGoBothWays(t *testing.T) {
	t.Parallel()
	s := start(t)
	empty := s.Page("ada", "", 2)
	require.Equal(t, feedtest.Page{Items: []feedtest.Post{}, Newer: empty.Newer, Source: "postgres"}, empty)
	s.postAll("ada", series("p", 6))
	for _, list := range []string{"timeline", "posts"} {
		path := "/v1/users/ada/" + list + "?limit=2&cursor="
		read := func(cursor string, hasNewer bool, ids ...string) feedtest.Page {
			t.Helper()
			response := s.get(path + cursor)
			page := feedtest.Decode[feedtest.Page](t, response)
			require.Equal(t, append([]string{}, ids...), page.IDs())
			require.Equal(t, hasNewer, page.HasNewer)
			want := map[string]string{"prev": path + page.Newer}
			if page.Older != "" {
				want["next"] = path + page.Older
			}
			require.Equal(t, want, links(response))
			return page
		}
		top := read("", false, "p5", "p4")
		middle := read(top.Older, true, "p3", "p2")
		bottom := read(middle.Older, true, "p1", "p0")
		require.Empty(t, bottom.Older, "a full last page ends the walk")
		read(read(bottom.Newer, true, "p3", "p2").Older, true, "p1", "p0")
		read(middle.Newer, false, "p5", "p4")
		read(read(top.Newer, false).Older, false, "p5", "p4")
		require.Empty(t, read(read(empty.Newer, true, "p1", "p0").Older, true).Older)
	}
}

func TestACursorOutlivesItsPost(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.postAll("ada", series("p", 4))
	page := s.Page("ada", "", 2)
	s.Delete("p3")
	s.Delete("p2")
	rest := s.Page("ada", page.Older, 2)
	require.Equal(t, []string{"p1", "p0"}, rest.IDs())
	require.False(t, rest.HasNewer)
	s.Post("ada", "p4")
	require.Equal(t, []string{"p4"}, s.walkNewer("ada", page.Newer, 2))
}

func TestTheCacheCapDoesNotEndHistory(t *testing.T) {
	t.Parallel()
	s := start(t, feedtest.NoReaderCache)
	authors, ids := series("author", 3), series("p", 2000)
	s.Follow("reader", authors...)
	s.Page("reader", "", 1)
	for i, id := range ids {
		s.Post(authors[i%3], id)
	}
	feedtest.Drain(t, s.App)
	for _, limit := range []int{1, 20, 100} {
		require.Equal(t, reversed(ids), s.Walk("reader", limit))
	}
	require.Len(t, feedtest.Decode[feedtest.Page](t, s.get("/v1/users/reader/timeline")).Items, 50)
	var sources []string
	for page := (feedtest.Page{}); len(sources) < 4; sources = append(sources, page.Source) {
		page = s.Page("reader", page.Older, 200)
	}
	require.Equal(t, []string{"cache", "cache", "postgres", "postgres"}, sources)
}

func TestAdjacentHugeIDsAreEachListedOnce(t *testing.T) {
	t.Parallel()
	s := start(t)
	beginning := s.Page("ada", "", 1).Newer
	var ids []string
	for id := int64(1) << 53; len(ids) < 1000; id++ {
		s.Create(object{"id": id, "author": "ada", "created_at": "2020-01-01T00:00:00Z"})
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	for _, limit := range []int{1, 7} {
		require.Equal(t, reversed(ids), s.Walk("ada", limit))
		require.Equal(t, reversed(ids), s.walkNewer("ada", beginning, limit))
	}
}

func TestASlowCommitIsSkippedByNeitherCursorNorStream(t *testing.T) {
	t.Parallel()
	s := start(t)
	servers := []*server{s, startOn(t, s.env)}
	authors, ids := series("author", 32), series("p", 5000)
	s.Follow("reader", authors...)
	s.database().onInsert("p2500", "PERFORM pg_sleep(2)")
	cursor, live := s.Page("reader", "", 1).Newer, servers[1].Stream("reader", "")

	var writers errgroup.Group
	for w, author := range authors {
		writers.Go(func() error {
			for i := w; i < len(ids); i += len(authors) {
				r, err := servers[w%2].Try(t.Context(), "POST", "/v1/posts", object{"id": ids[i], "author": author})
				if err != nil || r.Status != http.StatusCreated {
					return fmt.Errorf("%s: %s %w", ids[i], r.Body, err)
				}
			}
			return nil
		})
	}
	var polled []string
	for len(polled) < len(ids) {
		feedtest.Eventually(t, "more posts", func() bool {
			page := s.Page("reader", cursor, 200)
			polled, cursor = append(polled, reversed(page.IDs())...), page.Newer
			return len(page.Items) > 0
		})
	}
	require.NoError(t, writers.Wait())
	require.Equal(t, slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(polled)))
	require.Equal(t, named("post", polled...), next(live, len(ids)))
}

func TestPagesStayFullAfterDeletes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	s.Page("reader", "", 1)
	ids := s.postAll("ada", series("p", 400))
	s = s.pauseWorkers()
	var kept []string
	for pair := range slices.Chunk(ids, 2) {
		s.Delete(pair[0])
		kept = append(kept, pair[1])
	}
	var page feedtest.Page
	for want := range slices.Chunk(kept, 10) {
		page = s.Page("reader", page.Older, 10)
		require.Equal(t, want, page.IDs())
	}
	require.Empty(t, page.Older)
}

func TestAPageIsShortOnlyAfterTenThousandHiddenPosts(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	beginning := s.Page("reader", "", 1).Newer
	s.Post("stranger", "s1")
	hidden := func(int) feed.CreatePost { return feed.CreatePost{Author: "ada", ReplyTo: "s1"} }
	s.Post("ada", "first")
	s.load(9999, hidden)
	s.Post("ada", "second")
	require.Equal(t, []string{"second", "first"}, s.Page("reader", "", 2).IDs())
	require.Equal(t, []string{"second", "first"}, s.Page("reader", beginning, 2).IDs())

	s.Delete("second")
	s.load(2500, hidden)
	s.Post("ada", "last")
	short := s.Page("reader", "", 2)
	require.Equal(t, []string{"last"}, short.IDs())
	require.NotEmpty(t, short.Older)
	require.Equal(t, []string{"first"}, s.Page("reader", short.Older, 2).IDs())

	short = s.Page("reader", beginning, 2)
	require.Equal(t, []string{"first"}, short.IDs())
	require.True(t, short.HasNewer)
	require.Equal(t, []string{"last"}, s.Page("reader", short.Newer, 2).IDs())
	require.Equal(t, named("post", "first", "last"), next(s.Stream("reader", "?cursor="+beginning), 2))
	require.Equal(t, unread{Count: 2}, s.unread("reader"))
}

func TestAnAuthorsPostsAreAllTheirOwn(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("ada", "bob")
	s.Post("bob", "b1")
	s.Post("bob", "b2")
	s.postAll("ada", []string{"p1", "deleted"})
	s.reply("ada", "a1", "b1")
	s.repost("ada", "r1", "p1")
	s.repost("ada", "r2", "b2")
	s.Delete("deleted")
	s.Delete("b2")
	s.Relate("ada", "mutes", "bob")
	require.Equal(t, []string{"r1", "a1", "p1"}, feedtest.Decode[feedtest.Page](t, s.get("/v1/users/ada/posts")).IDs())
	require.Empty(t, feedtest.Decode[feedtest.Page](t, s.get("/v1/users/unknown/posts")).Items)
}

func TestAnETagHoldsUntilTheAnswerChanges(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("ada", "p1")
	s.repost("bob", "r1", "p1")
	for i, path := range []string{"/v1/posts/r1", "/v1/users/bob/timeline", "/v1/users/bob/posts"} {
		first := s.get(path)
		require.Contains(t, first.Header.Get("Cache-Control"), "private")
		holder := s.With("If-None-Match", `"other", `+first.Header.Get("ETag"))
		s.Post("stranger", "s"+strconv.Itoa(i))
		require.Empty(t, holder.Must(http.StatusNotModified, "GET", path, nil).Body)
		refused(t, holder.With("Authorization", "").Do("GET", path, nil), 401, "unauthorized", "")
		s.edit("p1", object{"text": path})
		require.NotEqual(t, first.Header.Get("ETag"), holder.Must(http.StatusOK, "GET", path, nil).Header.Get("ETag"))
	}
}
