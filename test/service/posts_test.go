package service

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/test/feedtest"
)

func TestAPostComesBackAsItWasSent(t *testing.T) {
	t.Parallel()
	s := start(t)
	const data = `{"big":12345678901234567890123,"exact":0.10,"far":1e400,"nul":"\u0000","list":[null,true,{}]}`
	const post = `{"id":"p1","author":"ada","text":"hello","data":` + data + `,"created_at":"2020-01-02T10:00:00.123456Z"}`
	created := s.Must(http.StatusCreated, "POST", "/v1/posts",
		`{"id":"p1", "author":"ada", "text":"hello", "data": `+data+`, "created_at":"2020-01-02T12:00:00.1234569+02:00"}`)
	require.Equal(t, post+"\n", string(created.Body))
	require.Equal(t, created.Body, s.get("/v1/posts/p1").Body)
	require.Contains(t, string(s.get("/v1/users/ada/timeline").Body), post)

	bare := feedtest.Decode[map[string]string](t, s.Create(object{"author": "ada", "text": nil, "data": nil, "reply_to": nil}))
	require.Len(t, bare, 3, "absent fields are left out")
	require.Equal(t, bare["created_at"], s.getPost(bare["id"]).CreatedAt)
	require.NotEqual(t, bare["id"], feedtest.Decode[feedtest.Post](t, s.Create(object{"author": "ada"})).ID)
	refused(t, s.Do("GET", "/v1/posts/unknown", nil), 404, "not_found", "id")
}

func TestRepeatingACreateChangesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("bob", "b1")
	const post = `{"id":"p1","author":"ada","text":"hello","data":{"a":1,"b":2},"created_at":"2020-01-01T00:00:00Z"}`
	first := s.Must(http.StatusCreated, "POST", "/v1/posts", post)
	again := s.Must(http.StatusOK, "POST", "/v1/posts", strings.Replace(post, `"a":1,"b":2`, `"b": 2, "a": 1`, 1))
	require.Equal(t, first.Body, again.Body)
	require.Equal(t, position(t, first), position(t, again))

	edited := s.edit("p1", object{"text": "edited"})
	require.Equal(t, edited.Body, s.Must(http.StatusOK, "POST", "/v1/posts", post).Body)
	for _, change := range [][2]string{{"ada", "bob"}, {"hello", "edited"}, {`"a":1`, `"a":3`}, {"2020", "2021"}, {`"id"`, `"reply_to":"b1","id"`}} {
		refused(t, s.Do("POST", "/v1/posts", strings.Replace(post, change[0], change[1], 1)), 409, "conflict", "id")
	}
	require.Equal(t, edited.Body, s.get("/v1/posts/p1").Body)
	s.shows("ada", "p1")
}

func TestRacingCreatesOnTwoServersMakeOnePost(t *testing.T) {
	t.Parallel()
	s := start(t)
	servers := []*server{s, startOn(t, s.env)}
	var racers errgroup.Group
	var created, repeated atomic.Int32
	for i := range 20 {
		racers.Go(func() error {
			r, err := servers[i%2].Try(t.Context(), "POST", "/v1/posts", object{"id": "p1", "author": "ada"})
			switch r.Status {
			case http.StatusCreated:
				created.Add(1)
			case http.StatusOK:
				repeated.Add(1)
			}
			return err
		})
	}
	require.NoError(t, racers.Wait())
	require.Equal(t, []int32{1, 19}, []int32{created.Load(), repeated.Load()})
	s.shows("ada", "p1")
}

func TestAnEditReplacesWholeFieldsAndKeepsThePlace(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Create(object{"id": "p1", "author": "ada", "text": "one", "data": object{"a": 1, "b": 2}})
	s.Post("ada", "p2")
	want := s.Page("ada", "", 2).Items[1]
	require.Empty(t, want.EditedAt)
	for _, step := range []struct {
		edit, text string
		data       json.RawMessage
	}{
		{`{"text":"two"}`, "two", []byte(`{"a":1,"b":2}`)},
		{`{"data":{"c":3}}`, "two", []byte(`{"c":3}`)},
		{`{"text":null}`, "", []byte(`{"c":3}`)},
		{`{"text":"three","data":null}`, "three", nil},
	} {
		got := feedtest.Decode[feedtest.Post](t, s.edit("p1", step.edit))
		require.NotEqual(t, want.EditedAt, got.EditedAt)
		want.Text, want.Data, want.EditedAt = step.text, step.data, got.EditedAt
		require.Equal(t, want, got)
		require.Equal(t, want, s.getPost("p1"))
		require.Equal(t, want, s.Page("ada", "", 2).Items[1])
	}
	require.Equal(t, want, feedtest.Decode[feedtest.Post](t, s.edit("p1", `{"text":"three"}`)), "a retry changes nothing")
	refused(t, s.Do("PATCH", "/v1/posts/unknown", `{"text":"x"}`), 404, "not_found", "id")
}

func TestADeletedPostLeavesOnlyItsID(t *testing.T) {
	t.Parallel()
	s := start(t)
	post := object{"id": "p1", "author": "ada", "text": "regrettable", "data": object{"also": "regrettable"}}
	s.Create(post)
	s.repost("bob", "r1", "p1")
	s.reply("bob", "a1", "p1")
	db, leftovers := s.database(), `feedline.posts p WHERE p::text LIKE '%regrettable%'`
	require.Equal(t, 1, db.count(leftovers))

	require.Equal(t, position(t, s.Delete("p1")), position(t, s.Delete("p1")))
	require.Zero(t, db.count(leftovers))
	refused(t, s.Do("GET", "/v1/posts/p1", nil), 410, "gone", "deleted")
	refused(t, s.Do("GET", "/v1/posts/r1", nil), 410, "gone", "deleted")
	refused(t, s.Do("PATCH", "/v1/posts/p1", `{"text":"x"}`), 410, "gone", "deleted")
	refused(t, s.Do("POST", "/v1/posts", post), 410, "gone", "id")
	for _, field := range []string{"reply_to", "repost_of"} {
		refused(t, s.Do("POST", "/v1/posts", object{"author": "bob", field: "p1"}), 410, "gone", field)
		refused(t, s.Do("POST", "/v1/posts", object{"author": "bob", field: "r1"}), 410, "gone", field)
		refused(t, s.Do("POST", "/v1/posts", object{"author": "bob", field: "unknown"}), 404, "not_found", field)
	}
	s.shows("bob", "a1")

	s.Delete("later")
	s.Post("ada", "later")
}

func TestARepostCarriesItsCurrentOriginal(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("ada", "p1")
	s.repost("bob", "r1", "p1")
	again := object{"id": "r2", "author": "cy", "repost_of": "r1"}
	repost := feedtest.Decode[feedtest.Post](t, s.Create(again))
	require.Equal(t, "p1", repost.RepostOf, "reposting a repost reposts its original")
	require.Equal(t, s.getPost("p1"), *repost.Original)
	s.Must(http.StatusOK, "POST", "/v1/posts", again)
	s.shows("cy", "r2")

	s.edit("p1", object{"text": "edited"})
	s.Delete("r1")
	require.Equal(t, "edited", s.getPost("r2").Original.Text)
	require.Equal(t, "edited", s.Page("cy", "", 1).Items[0].Original.Text)
	refused(t, s.Do("PATCH", "/v1/posts/r2", `{"text":"x"}`), 400, "invalid", "text")

	s.Relate("ada", "blocks", "cy")
	s.repost("cy", "r3", "p1")
	s.reply("cy", "a1", "p1")
	s.shows("cy")
}

func TestOnlyHistoryIsPlacedByItsDate(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("ada", "now")
	s.shows("ada", "now")
	live := s.Stream("ada", "")
	s.Follow("reader", "ada")
	s.mark("reader", s.Page("reader", "", 1).Newer)
	for _, post := range [][2]string{{"2021a", "2021"}, {"2019", "2019"}, {"2021b", "2021"}, {"1970", "1970"}} {
		s.Create(object{"id": post[0], "author": "ada", "history": true, "created_at": post[1] + "-01-01T00:00:00Z"})
	}
	s.Create(object{"id": "ahead", "author": "ada", "history": true, "created_at": time.Now().Add(4 * time.Minute)})
	s.Create(object{"id": "late", "author": "ada", "created_at": "2001-01-01T00:00:00Z"})
	s.shows("ada", "late", "ahead", "now", "2021b", "2021a", "2019", "1970")
	require.Equal(t, []string{"post ahead", "post late"}, next(live, 2))
	require.Equal(t, unread{Count: 2}, s.unread("reader"))
}

func TestIDsAreTheCallersOwnStrings(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	ids := []string{
		"a/b", "a%2Fb", "a%252Fb", "/", "100%", "a+b", "a b", " a", "a?b=c", "a#b", "a&b;c,d", "🦊", "é", "e\u0301", "Ada", "ada",
		"...", "../x", ":user", "*", "{tag}", `"<b>\`, "' OR 1=1 --", "null", "timeline", "007", "\uFFFD", strings.Repeat("€", 85),
	}
	for _, id := range ids {
		s.Post(id, id)
		s.Follow("reader", id)
		s.Follow(id, "author")
	}
	for _, id := range ids {
		require.Equal(t, id, feedtest.Decode[feedtest.Post](t, s.edit(id, `{"text":"x"}`)).Author)
		require.Equal(t, id, s.getPost(id).ID)
		require.Equal(t, []string{id}, s.as(tokenFor(t, id)).Walk(id, 5))
		require.Equal(t, []string{"reader"}, s.list(id, "followers", 5))
		s.get(feedtest.Path("users", id, "timeline", "explain", id))
	}
	s.shows("reader", reversed(ids)...)

	s.Post("author", "news")
	feedtest.Drain(t, s.App)
	for _, id := range ids {
		first := s.get(feedtest.TimelinePath(id, "", 1))
		require.Equal(t, []string{"news"}, feedtest.Decode[feedtest.Page](t, first).IDs(), id)
		require.Equal(t, []string{id}, feedtest.Decode[feedtest.Page](t, s.get(links(first)["next"])).IDs())
		s.Delete(id)
	}
	s.shows("reader")
}

func TestAnIntegerIsTakenAsItsDigits(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Must(http.StatusCreated, "POST", "/v1/posts", `{"id":9007199254740993123456,"author":42}`)
	s.Must(http.StatusOK, "POST", "/v1/posts", `{"id":"9007199254740993123456","author":"42"}`)
	s.Must(http.StatusCreated, "POST", "/v1/posts", `{"id": -1 ,"author":42,"reply_to":9007199254740993123456}`)
	s.shows("42", "-1", "9007199254740993123456")
}
