package service

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/test/feedtest"
)

func nested(levels int) string {
	return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
}

func dataOf(bytes int) string { return `{"a":"` + strings.Repeat("x", bytes-len(`{"a":""}`)) + `"}` }

func padded(body string, bytes int) string { return body + strings.Repeat(" ", bytes-len(body)) }

func TestInputAtTheLimitsIsTaken(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, body := range []string{
		`{"author":"ada","text":"` + strings.Repeat(`\ud83e\udd8a`, 20_000) + `"}`,
		`{"author":"ada","data":` + dataOf(32<<10) + `}`,
		`{"author":"ada","data":` + nested(32) + `}`,
		padded(`{"author":"ada"}`, 256<<10),
		"\uFEFF" + `{"author":"ada"}`,
	} {
		s.Must(http.StatusCreated, "POST", "/v1/posts", body)
	}
	require.Len(t, s.Page("ada", "", 200).Items, 5)
}

func TestBadBodiesAreRefusedByNameAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	before := position(t, s.Post("ada", "p1"))
	badID := []string{`""`, `"."`, `".."`, `"a\nb"`, `"\u0000"`, `"\u007f"`, `"\u0085"`, `"\ud800"`, `"` + strings.Repeat("é", 128) + `"`, `1.5`, `1e3`, `true`, `["a"]`}
	for field, values := range map[string][]string{
		"id": badID, "author": append(badID, "null"), "reply_to": badID, "repost_of": badID,
		"text": {`7`, `"a\ud83e"`, `"\ud800\\ufffd"`, `{}`, `"a\u0000"`, `"` + strings.Repeat("é", 20_001) + `"`},
		"data": {`[]`, `"x"`, `1`, dataOf(32<<10 + 1), nested(33), nested(5000), strings.TrimSuffix(nested(33), "}") + `,"a":1}`},
		"created_at": {
			`"yesterday"`, `1700000000`, `"2020-01-01"`, `"2020-01-01T00:00:00"`, `"2020-02-30T00:00:00Z"`, `"0001-01-01T00:00:00Z"`,
			`"9999-12-31T23:59:59-23:00"`, time.Now().Add(6 * time.Minute).Format(`"` + time.RFC3339 + `"`),
		},
		"history": {`"yes"`, `true`},
		"txet":    {`"misspelt"`},
	} {
		for _, value := range values {
			pair := fmt.Sprintf("%q:%s", field, value)
			refused(t, s.Do("POST", "/v1/posts", `{"author":"new",`+pair+`}`), 400, "invalid", field)
			refused(t, s.Do("PATCH", "/v1/posts/p1", `{`+pair+`}`), 400, "invalid", field)
		}
	}
	refused(t, s.Do("POST", "/v1/posts", `{"author":"new","repost_of":"p1","text":"x"}`), 400, "invalid", "text")
	refused(t, s.Do("POST", "/v1/posts", `{"author":"new","repost_of":"p1","reply_to":"p1"}`), 400, "invalid", "reply_to")

	for _, call := range [][3]string{{"POST", "/v1/posts", "author"}, {"PATCH", "/v1/posts/p1", "text"}, {"PUT", adasTimeline + "/marker", "cursor"}} {
		refused(t, s.Do(call[0], call[1], `{}`), 400, "invalid", call[2])
		for _, body := range []string{``, `null`, `[]`, `"x"`, `{"text":`, `{} {}`, `author=ada`, "{\"text\":\"\xff\"}", strings.Repeat("[", 200_000)} {
			refused(t, s.Do(call[0], call[1], body), 400, "invalid", "body")
		}
	}
	require.Equal(t, before, position(t, s.Delete("unknown")))
}

func TestAnOversizedBodyIsRefusedBeforeItHasAllArrived(t *testing.T) {
	t.Parallel()
	s := start(t)
	tooMuch := padded(`{"author":"ada"}`, 256<<10+1)
	refused(t, s.Do("POST", "/v1/posts", tooMuch), 413, "too_large", "256 KiB")
	for _, rest := range []string{"Content-Length: 1000000000\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + padded(tooMuch, 600<<10)} {
		conn := answer(net.Dial("tcp", strings.TrimPrefix(s.URL, "http://")))
		go func() {
			_, _ = io.WriteString(conn, "POST /v1/posts HTTP/1.1\r\nHost: feedline\r\nAuthorization: Bearer "+feedtest.Key+"\r\n"+rest)
		}()
		require.Equal(t, http.StatusRequestEntityTooLarge, answer(http.ReadResponse(bufio.NewReader(conn), nil)).StatusCode)
		require.NoError(t, conn.Close())
	}
	s.shows("ada")
}

func TestBadPathsQueriesAndHeadersAreRefusedByName(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("ada", "bob")
	s.Post("ada", "p0")
	before := position(t, s.Post("ada", "p1"))
	for _, op := range operations {
		for _, parameter := range pathParameter.FindAllStringSubmatch(op.Path, -1) {
			for _, id := range []string{"%00", "a%0D%0Ab", "%FF", "%2E", "%2E%2E", strings.Repeat("x", 256)} {
				path := pathParameter.ReplaceAllString(strings.Replace(op.Path, parameter[0], id, 1), "ada")
				refused(t, s.Do(op.Method, path, nil), 400, "invalid", parameter[1])
			}
		}
	}

	page := s.Page("ada", "", 1)
	badCursors := []string{"null", "0", page.Newer[1:], page.Newer + "A", strings.ToLower(page.Newer), strings.Repeat("A", 20_000)}
	for _, list := range []string{"timeline", "posts", "following", "followers", "mutes", "blocks"} {
		path := "/v1/users/ada/" + list
		for _, limit := range []string{"0", "201", "-1", "1.5", "ten", "99999999999999999999"} {
			refused(t, s.Do("GET", path+"?limit="+limit, nil), 400, "invalid", "limit")
		}
		for _, cursor := range badCursors {
			refused(t, s.Do("GET", path+"?cursor="+cursor, nil), 400, "invalid", "cursor")
		}
		refused(t, s.Do("GET", path+"?limit=1;cursor=%zz", nil), 400, "invalid", "query")
		for _, position := range []string{"-1", "soon", "99999999999999999999"} {
			refused(t, s.With("Feedline-Min-Position", position).Do("GET", path, nil), 400, "invalid", "Feedline-Min-Position")
		}
	}
	for _, cursor := range badCursors {
		refused(t, s.With("Last-Event-ID", cursor).Do("GET", adasTimeline+"/stream", nil), 400, "invalid", "Last-Event-ID")
		refused(t, s.Do("PUT", adasTimeline+"/marker", object{"cursor": cursor}), 400, "invalid", "cursor")
	}
	refused(t, s.Do("GET", adasTimeline+"/stream?cursor="+page.Older, nil), 400, "invalid", "newer")
	refused(t, s.Do("GET", "/v1/users/ada/following?cursor="+page.Newer, nil), 400, "invalid", "cursor")

	// An id that the caller left empty or unencoded must not reach another route.
	for _, path := range []string{"/v1/users/ada/", "/v1/users/ada/following/", "/v1/users/ada/following/bob/x", "/v1/users/ada/x", "/v1/posts/p1/x"} {
		refused(t, s.Do("DELETE", path, nil), 404, "no_route", "path")
	}
	wrong := s.Do("PUT", "/v1/posts/p1", nil)
	refused(t, wrong, 405, "method_not_allowed", "Allow")
	require.Contains(t, wrong.Header.Get("Allow"), "PATCH")
	require.Equal(t, before, position(t, s.Delete("unknown")))
}

func TestOneBadWriteInACommitGroupFailsAlone(t *testing.T) {
	t.Parallel()
	s := start(t)
	db, ids := s.database(), series("p", 60)
	db.onInsert("p30", "RAISE 'poison'")
	release := db.hold(feedtest.LockLog)
	var writers errgroup.Group
	var sent sync.WaitGroup
	answers := make([]feedtest.Response, len(ids))
	for i, id := range ids {
		post := object{"id": id, "author": "ada"}
		if id == "p40" {
			post["reply_to"] = "unknown"
		}
		sent.Add(1)
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sent.Done() }})
		writers.Go(func() (err error) {
			answers[i], err = s.Try(ctx, "POST", "/v1/posts", post)
			return err
		})
		if i == 0 { // the rest queue behind it
			db.awaitBlocked("write")
		}
	}
	sent.Wait()
	release()
	require.NoError(t, writers.Wait())

	var stored []string
	for i, r := range answers {
		switch ids[i] {
		case "p30":
			refused(t, r, 500, "internal", "log")
		case "p40":
			refused(t, r, 404, "not_found", "reply_to")
		default:
			require.Equal(t, http.StatusCreated, r.Status)
			stored = append(stored, ids[i])
		}
	}
	require.ElementsMatch(t, stored, s.Walk("ada", 50))
	require.Less(t, db.count(`(SELECT DISTINCT xmin::text FROM feedline.posts) commits`), len(stored), "no commit was shared")
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	s := start(t)
	const user = `x>; rel="next", <y`
	const text = "\r\n\nevent: delete\rid: 1\ndata: {}\n\n\u2028</script>\"},{\"id\":\"x\\'); DROP TABLE posts; -- %s $1 \x1b[2J"
	live := s.Stream(user, "")
	s.Must(http.StatusCreated, "POST", "/v1/posts", fmt.Sprintf("{\"id\":\"p1\",\"author\":%q,\"data\":{\r\n\"a\":\n\n\"b\\nc\"}}", user))
	require.JSONEq(t, `{"a":"b\nc"}`, string(live.Next().Post.Data))
	s.Create(object{"id": "p2", "author": user, "text": text})
	require.Equal(t, text, live.Next().Post.Text)
	s.Delete("p1")
	require.Equal(t, []string{"delete p1"}, next(live, 1))

	response := s.get(feedtest.TimelinePath(user, "", 5))
	page := feedtest.Decode[feedtest.Page](t, response)
	require.Equal(t, []feedtest.Post{{ID: "p2", Author: user, Text: text, CreatedAt: page.Items[0].CreatedAt}}, page.Items)
	require.Equal(t, map[string]string{"prev": feedtest.TimelinePath(user, page.Newer, 5)}, links(response))
	require.Equal(t, "nosniff", response.Header.Get("X-Content-Type-Options"))
}

func TestAMisplacedCursorIsRefusedRatherThanRestartingAWalk(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("ada", "bob", "cy")
	s.postAll("ada", []string{"p1", "p2"})
	olderOf := func(path string) any {
		return feedtest.Decode[object](t, s.Must(200, "GET", "/v1/users/ada/"+path+"?limit=1", nil))["older"]
	}
	for query, mention := range map[string]string{
		fmt.Sprint("timeline?cursor=", olderOf("following")): "another kind of list",
		fmt.Sprint("following?cursor=", olderOf("timeline")): "another kind of list",
		fmt.Sprint("timeline?older=", olderOf("timeline")):   "as cursor",
	} {
		refused(t, s.Do("GET", "/v1/users/ada/"+query, nil), 400, "invalid", mention)
	}
}

func TestAQueryIsUsedWholeOrRefused(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, op := range operations {
		if path := pathParameter.ReplaceAllString(op.Path, "ada"); strings.HasPrefix(path, "/v1") {
			refused(t, s.Do(op.Method, path+"?exclude_replies=true", nil), 400, "invalid", `"exclude_replies" is not a parameter`)
		}
	}
	refused(t, s.Do("GET", "/v1/users/ada/timeline?limit=1&limit=2", nil), 400, "invalid", "twice")
	s.get("/v1/users/ada/timeline?%6Cimit=1&")
	s.get("/readyz?probe=1")

	s.Follow("ada", "bob", "cy")
	cursor := feedtest.Decode[feedtest.Page](t, s.get("/v1/users/ada/following?limit=1")).Older
	require.Equal(t, []string{"bob"}, feedtest.Decode[feedtest.Page](t, s.get("/v1/users/ada/following?cursor="+cursor)).IDs())
	for _, list := range []string{"ada/followers", "ada/mutes", "ada/blocks", "bob/following"} {
		refused(t, s.Do("GET", "/v1/users/"+list+"?cursor="+cursor, nil), 400, "invalid", "another list")
	}
}
