package transfer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/transfer"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const postsHeader = "id,author,created_at,text,reply_to,repost_of\n"

// load imports a file, waits for the server to see it, and returns the refusals by line.
func load(t *testing.T, s *feedtest.Server, kind transfer.Kind, file string) (transfer.Summary, map[int]string) {
	t.Helper()
	causes := map[int]string{}
	summary, err := transfer.Import(t.Context(), s.App.Store, strings.NewReader(file),
		transfer.Options{Kind: kind, Refused: func(r transfer.Refusal) { causes[r.Line] = r.String() }})
	require.NoError(t, err)
	_, err = s.App.Log.CatchUp(t.Context(), summary.Position)
	require.NoError(t, err)
	return summary, causes
}

// repeat fills in format with each number below n.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func lastBulkLoad(t *testing.T, s *feedtest.Server) feed.Position {
	chunks, err := s.App.Store.Imports(t.Context(), 0, feed.Forever, 0)
	require.NoError(t, err)
	var last feed.Position
	for _, chunk := range chunks {
		last = max(last, chunk.Position)
	}
	return last
}

func TestARowWhoseParentIsGoneLeavesNoTrace(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t))
	s.Post("a", "dead")
	s.Delete("dead")
	sum, _ := load(t, s, transfer.Posts, postsHeader+repeat(300, "x,ghost%d,2020-01-01,,dead,\n")+repeat(300, "filler%d,b,2019-01-01,,,\n")+
		"x,a,2020-01-01,,,\nchild,a,2020-01-01,first,x,\nchild,a,2020-01-01,second,,\n")
	assert.Equal(t, 301, sum.Refused)
	page := s.Page("a", "", 5)
	require.Equal(t, []string{"child", "x"}, page.IDs())
	assert.Equal(t, "first", page.Items[0].Text)
	unknown, err := s.App.Store.UnknownUsers(t.Context(), []feed.UserID{"ghost0", "a"})
	require.NoError(t, err)
	assert.Equal(t, []feed.UserID{"ghost0"}, unknown)
}

func TestSmallAndBulkImportsKeepTheLiveRules(t *testing.T) {
	for _, filler := range []int{0, 300} {
		s := feedtest.Start(t, feedtest.NewEnv(t, "FEEDLINE_MAX_RELATIONS=3"))
		s.Follow("r", "a", "x")
		s.Follow("x", "r")
		s.Post("x", "by-x")
		s.Post("a", "dead")
		s.Delete("dead")
		load(t, s, transfer.Blocks, "user,target\nx,r\n"+repeat(filler, "f%d,g\n"))
		assert.Empty(t, s.Walk("r", 10))

		sum, causes := load(t, s, transfer.Follows, "follower,followee\nr,a\nr,r\nr,x\nr,b\nr,b\nr,c\nr,d\nx,r\n"+repeat(filler, "f%d,h\n"))
		assert.Equal(t, []int{8 + filler, 2 + filler, 3, 3, 1}, []int{sum.Read, sum.Applied, sum.Skipped, sum.Refused, sum.Self})
		assert.Contains(t, causes[4], `line 4: follower "r", followee "x": one of the two users blocks`)
		assert.Contains(t, causes[8], "limit")
		assert.Contains(t, causes[9], "blocks")

		sum, causes = load(t, s, transfer.Posts, postsHeader+`again,c,2019-01-05,,,share
share,d,2019-01-04,,,far
far,d,2019-01-01,far,,
to-a,b,2019-01-03,hi,p,
to-d,b,2019-01-03,hi,far,
p,a,2019-01-02,one,,
p,a,2019-01-02,one,,
p,a,2019-01-02,two,,
dead,a,2019-01-02,back,,
late,a,2019-01-02,hi,dead,
loop,a,2019-01-02,hi,loop,
`+repeat(filler, "f%d,f,2019-01-01,,,\n"))
		assert.Equal(t, []int{6 + filler, 1, 4}, []int{sum.Applied, sum.Skipped, sum.Refused})
		for line, cause := range map[int]string{
			9: `post "p": id belongs to a post with other content`, 10: "never used again",
			11: `post "late": reply_to names a post that was deleted`, 12: `post "loop": reply_to "loop" names no post`,
		} {
			assert.Contains(t, causes[line], cause)
		}
		page := s.Page("r", "", 10)
		require.Equal(t, []string{"again", "to-a", "p"}, page.IDs())
		assert.Equal(t, "far", page.Items[0].RepostOf)
		assert.Equal(t, filler > 0, lastBulkLoad(t, s) > 0, "only a bulk load cools the cache")
	}
}

func TestAFewPostsKeepTheirEditedAt(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t))
	const file = "id,author,created_at,edited_at\np,a,2019-01-01,2019-02-03T04:05:06.789Z\nq,a,2019-01-02,\n"
	load(t, s, transfer.Posts, file)
	page := s.Page("a", "", 10)
	require.Equal(t, []string{"q", "p"}, page.IDs())
	assert.Empty(t, page.Items[0].EditedAt)
	assert.Equal(t, "2019-02-03T04:05:06.789Z", page.Items[1].EditedAt)

	sum, _ := load(t, s, transfer.Posts, file)
	assert.Equal(t, 2, sum.Skipped)
}

func TestTheLimitHoldsAcrossChunks(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t, "FEEDLINE_MAX_RELATIONS=7000"))
	sum, causes := load(t, s, transfer.Mutes, "user,target\n"+repeat(7002, "r,u%d\n"))
	assert.Equal(t, 7000, sum.Applied)
	assert.Contains(t, causes[7002], "limit")
}

func TestHistoryJoinsAWarmTimelineQuietly(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t))
	s.Follow("r", "a")
	for i := range 100 {
		s.Post("a", fmt.Sprint("new", i))
	}
	first := s.Page("r", "", 50).IDs()
	warm := s.Page("r", "", 50).Source
	stream := s.Stream("r", "")

	load(t, s, transfer.Posts, postsHeader+"single,a,2018-01-01,,,\n")
	assert.Equal(t, warm, s.Page("r", "", 50).Source)
	file := postsHeader + repeat(2500, "late%d,a,2019-06-01,,,\n") + repeat(2500, "early%d,a,2019-01-01,,,\n")
	load(t, s, transfer.Posts, file)

	assert.Equal(t, first, s.Page("r", "", 50).IDs())
	want := strings.Fields("single " + repeat(2500, "early%d ") + repeat(2500, "late%d ") + repeat(100, "new%d "))
	slices.Reverse(want)
	assert.Equal(t, want, s.Walk("r", 100))
	s.Post("a", "live")
	assert.Equal(t, "live", stream.Next().Post.ID)

	before := lastBulkLoad(t, s)
	sum, _ := load(t, s, transfer.Posts, file)
	assert.Equal(t, 5000, sum.Skipped)
	assert.Equal(t, before, lastBulkLoad(t, s), "a repeat must not cool the cache")

	s.Post("b", "by-b")
	load(t, s, transfer.Follows, "follower,followee\nr,b\n"+repeat(300, "f%d,b\n"))
	assert.Equal(t, []string{"by-b"}, s.Page("r", "", 1).IDs())
}

func TestAThreadWrittenNewestFirst(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t))
	var file strings.Builder
	for i := 6000; i > 0; i-- {
		fmt.Fprintf(&file, "p%d,a,%d,,p%d,\n", i, 1_500_000_000+i, i-1)
	}
	sum, _ := load(t, s, transfer.Posts, postsHeader+file.String()+"p0,a,1500000000,,,\n")
	assert.Equal(t, 6001, sum.Applied)
	assert.Equal(t, []string{"p6000", "p5999"}, s.Page("a", "", 2).IDs())
}

func TestAnExportGivesTheSameTimelines(t *testing.T) {
	from, to := feedtest.Start(t, feedtest.NewEnv(t)), feedtest.Start(t, feedtest.NewEnv(t))
	from.Follow("r", "a", "b", "muted", "erased")
	from.Relate("r", "mutes", "muted")
	from.Relate("c", "blocks", "r")
	for _, author := range []string{"a", "b", "c", "d", "muted", "erased"} {
		from.Post(author, "by-"+author)
		from.Create(feedtest.Object{"id": "re-" + author, "author": "a", "reply_to": "by-" + author, "text": ""})
		from.Create(feedtest.Object{"id": "share-" + author, "author": "b", "repost_of": "by-" + author})
	}
	from.Create(feedtest.Object{"id": "arrived-late", "author": "a", "created_at": "2001-01-01T00:00:00Z", "data": feedtest.Object{"n": 1}})
	from.Must(200, "PATCH", feedtest.Path("posts", "by-a"), feedtest.Object{"text": "<edited>"})
	from.Delete("by-b")
	from.Must(204, "DELETE", feedtest.Path("users", "erased"), nil)
	marker, err := feed.ParseCursor("cursor", from.Page("r", from.Page("r", "", 2).Older, 1).Newer)
	require.NoError(t, err)
	_, err = from.App.Store.AdvanceMarker(t.Context(), "r", marker)
	require.NoError(t, err)

	export := func(user feed.UserID) string {
		var b strings.Builder
		_, err := transfer.Export(t.Context(), from.App.Store, &b, user)
		require.NoError(t, err)
		return b.String()
	}
	file := export("")
	_, causes := load(t, to, transfer.All, file)
	require.Empty(t, causes)
	require.Contains(t, to.Walk("r", 3), "re-b")
	for _, user := range []string{"r", "a", "b", "c"} {
		assert.Equal(t, from.Page(user, "", 50).Items, to.Page(user, "", 50).Items, user)
	}
	imported, err := to.App.Store.Marker(t.Context(), "r")
	require.NoError(t, err)
	unread, err := to.App.Timelines.Unread(t.Context(), "r", imported.Cursor)
	require.NoError(t, err)
	assert.Equal(t, 2, unread.Count)
	to.Must(410, "POST", "/v1/posts", feedtest.Object{"id": "by-erased", "author": "a"})
	to.Must(200, "POST", "/v1/posts", feedtest.Object{"id": "by-a", "author": "a", "text": "text of by-a"})
	sum, _ := load(t, to, transfer.All, file)
	assert.Equal(t, sum.Read, sum.Skipped)

	assert.Contains(t, export("b"), `"id":"by-d"`)
	assert.NotContains(t, export("b"), `"id":"re-a"`)
	assert.NotContains(t, export("r"), `"block"`)
}
