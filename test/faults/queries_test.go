package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

const (
	crowd      = 5000    // authors, who post in turn: the post at rank n is by number n % crowd + 1
	firstCrowd = 1000    // the ranks below are free for older posts
	crowdKeys  = 1 << 20 // an author's key is their number above this
	crowdPosts = 60_000
)

// addCrowd adds the crowd's posts from one rank up to, but not including, another.
func (d database) addCrowd(from, to int) {
	d.exec(fmt.Sprintf(`
		INSERT INTO feedline.users SELECT %[4]d + n, 'crowd' || n FROM generate_series(1, %[1]d) n ON CONFLICT DO NOTHING;
		INSERT INTO feedline.posts (rank, position, id, author, author_id, created_at, fingerprint)
		SELECT n, n, n, %[4]d + n %% %[1]d + 1, 'crowd' || n %% %[1]d + 1, now(), 0 FROM generate_series(%[2]d, %[3]d - 1) n`, crowd, from, to, crowdKeys))
	d.exec(`VACUUM ANALYZE`)
}

// buffers is the pages that a query touches on its twelfth run, when its plans have settled.
func (d database) buffers(query string) int {
	conn, hangUp := d.connect()
	defer hangUp()
	var plans []struct {
		Plan struct {
			Hit  int `json:"Shared Hit Blocks"`
			Read int `json:"Shared Read Blocks"`
		}
	}
	for range 12 {
		require.NoError(d.t, conn.QueryRow(d.t.Context(), `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) `+query).Scan(&plans))
	}
	touched := plans[0].Plan.Hit + plans[0].Plan.Read
	require.Positive(d.t, touched)
	return touched
}

func TestAQuietTimelineCostsTheSameHoweverMuchOthersPost(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Follow(reader, "bob")
	s.Follow("somebody", "loner")
	var want []string
	for i := range 10 {
		want = append([]string{fmt.Sprint("quiet", i)}, want...)
		s.Create(feedtest.Object{
			"id": want[0], "author": []string{"ada", "bob"}[i%2], "history": true, "created_at": fmt.Sprintf("1970-01-01T00:00:00.0001%d0Z", i),
		})
	}
	for round := range 2 {
		s.db.addCrowd(firstCrowd+round*crowdPosts, firstCrowd+(round+1)*crowdPosts)
		require.NoError(t, s.keys.FlushAll(t.Context()).Err())
		s.expect("rebuild", want...)
		require.Empty(t, s.Walk("loner", 50))
		for _, user := range []string{reader, "loner"} {
			require.Less(t, s.db.buffers(`SELECT * FROM feedline.rebuild('`+user+`', 140, 1000)`), 50, user)
		}
	}
}

func TestAPageCostsAFewProbesAFollowAtAnyDepth(t *testing.T) {
	t.Parallel()
	const top = firstCrowd + crowdPosts
	s := newStage(t)
	s.db.addCrowd(firstCrowd, top)
	follow := func(user string, n int) (want []string) {
		s.Follow(user, "ada")
		s.db.exec(fmt.Sprintf(`INSERT INTO feedline.follows SELECT key, %d + n FROM feedline.users, generate_series(1, %d) n WHERE id = '%s'`,
			crowdKeys, n, user))
		for rank := top - 1; rank >= firstCrowd; rank-- {
			if rank%crowd < n {
				want = append(want, fmt.Sprint(rank))
			}
		}
		return want
	}

	for _, follows := range []int{1, 300, 5000} {
		user := fmt.Sprint("follows", follows)
		want := follow(user, follows)
		want = want[:min(len(want), 1600)]
		var got []string
		for page := (feedtest.Page{}); len(got) < len(want); got = append(got, page.IDs()...) {
			page = s.Page(user, page.Older, 200)
			require.NotEmpty(t, page.Items)
		}
		require.Equal(t, want, got)

		budget := 5*follows + 200
		require.Less(t, s.db.buffers(`SELECT * FROM feedline.rebuild('`+user+`', 140, 1000)`), budget, "a cold page for %s", user)
		deep := fmt.Sprintf(`SELECT feedline.ranks_older(ARRAY(SELECT %d::bigint + n FROM generate_series(1, %d) n), %s, 52)`,
			crowdKeys, follows, want[len(want)*15/16])
		require.Less(t, s.db.buffers(deep), budget, "a deep page for %s", user)
	}
}

func TestManyColdReadersAtOnceAreAllAnswered(t *testing.T) {
	t.Parallel()
	const readers, top = 200, firstCrowd + 2*crowd
	s := newStage(t)
	s.db.addCrowd(firstCrowd, top)
	// Each reader is one of the crowd, and follows the first three hundred.
	s.db.exec(fmt.Sprintf(`INSERT INTO feedline.follows
		SELECT %[1]d + r, %[1]d + n FROM generate_series(1, %[2]d) r, generate_series(1, 300) n WHERE r <> n`, crowdKeys, readers))
	var want []string
	for rank := top - 1; len(want) < 50; rank-- {
		if rank%crowd < 300 {
			want = append(want, fmt.Sprint(rank))
		}
	}
	var answers []func() feedtest.Response
	path := func(i int) string { return feedtest.TimelinePath(fmt.Sprint("crowd", i+1), "", 50) }
	for i := range readers {
		answers = append(answers, s.begin(path(i)))
	}
	for i, answer := range answers {
		response := answer()
		if response.Status == http.StatusServiceUnavailable { // a busy machine may shed some, and a retry must do
			response = s.begin(path(i))()
		}
		require.Equal(t, want, feedtest.Decode[feedtest.Page](t, response).IDs())
	}
}
