package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// otherRequests times each remaining call, one at a time, at a usual size and at ten times that.
func otherRequests(t *trial) {
	d := t.lab()
	db := t.clone(d)
	s := t.serve(db)
	t.profile(s)
	usual, tenfold := d.readers[usualFollows], d.readers[2000]
	n := min(len(usual), len(tenfold), checkedReaders)
	usual, tenfold = usual[:n], tenfold[:n]
	t.warmReads(s, db, slices.Concat(usual, tenfold))

	// Each step does its operation for one user, and returns the time of the part that counts.
	type step func(user) time.Duration
	compare := func(what string, sizes [2]string, groups [2][]user, do step) {
		var took [2][]time.Duration
		for i := range min(len(groups[0]), len(groups[1])) {
			took[0], took[1] = append(took[0], do(groups[0][i])), append(took[1], do(groups[1][i]))
		}
		t.report.operation(what, timing{sizes[0], percentile(took[0], 50)}, timing{sizes[1], percentile(took[1], 50)})
	}
	call := func(method, format, body string) step {
		return func(u user) time.Duration { return t.timeCall(s, method, fmt.Sprintf(format, u), body) }
	}

	sizes, groups := [2]string{d.following(usualFollows), d.following(2000)}, [2][]user{usual, tenfold}
	compare("Explain", sizes, groups, func(u user) time.Duration {
		return call("GET", "/v1/users/%s/timeline/explain/"+d.timeline(u, 1)[0].String(), "")(u)
	})
	compare("Follow", sizes, groups, call("PUT", "/v1/users/%s/following/newcomer", ""))
	compare("First page after a follow", sizes, groups, call("GET", "/v1/users/%s/timeline", ""))
	compare("Unfollow", sizes, groups, call("DELETE", "/v1/users/%s/following/newcomer", ""))

	sizes, groups = d.authorsFollowedBy(t.scaled(1000, 15), 5)
	latest := func(method, body string) step {
		return func(u user) time.Duration {
			return t.timeCall(s, method, "/v1/posts/"+d.postsBy[u][len(d.postsBy[u])-1].String(), body)
		}
	}
	compare("Edit", sizes, groups, latest("PATCH", `{"text":"edited"}`))
	compare("Delete", sizes, groups, latest("DELETE", ""))
	swept := map[user]time.Duration{}
	compare("Erase, to the answer", sizes, groups, func(u user) time.Duration {
		took := call("DELETE", "/v1/users/%s", "")(u)
		swept[u] = t.sweep(db)
		return took
	})
	compare("Sweep an erased user's rows", sizes, groups, func(u user) time.Duration { return swept[u] })
}

func (t *trial) timeCall(s server, method, path, body string) time.Duration {
	return timed(func() { t.call(s.process, method, path, body) })
}

// sweep removes erased users' rows as the server would, without the wait for its timer.
func (t *trial) sweep(db database) (took time.Duration) {
	t.must(t.withConn(t.ctx, db, func(conn *pgx.Conn) (err error) {
		began := time.Now()
		for left := true; left && err == nil; {
			err = conn.QueryRow(t.ctx, `SELECT feedline.sweep(5000), EXISTS (SELECT FROM feedline.erasures WHERE swept IS NULL)
				FROM feedline.begin_write(feedline.schema_version())`).Scan(nil, &left)
		}
		took = time.Since(began)
		return err
	}))
	return took
}

// authorsFollowedBy picks the n authors whose followers are nearest to usual, and n others nearest to ten times that.
func (d *dataset) authorsFollowedBy(usual, n int) (sizes [2]string, groups [2][]user) {
	followers := make([]int, len(d.follows))
	for _, followed := range d.follows {
		for _, u := range followed {
			followers[u]++
		}
	}
	authors := d.everyone()
	for i, wanted := range []int{usual, 10 * usual} {
		distance := func(u user) int { return max(followers[u]-wanted, wanted-followers[u]) }
		slices.SortFunc(authors, func(a, b user) int { return cmp.Compare(distance(a), distance(b)) })
		groups[i], authors = authors[:n], authors[n:]
		sizes[i] = "about " + count(followers[groups[i][0]]) + " followers"
	}
	return sizes, groups
}
