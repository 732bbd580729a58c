package bench

import (
	"bytes"
	"fmt"
	"time"
)

// postVisible times a post from being sent to one server until a warm follower's page on another shows it.
func postVisible(t *trial) {
	db := t.scratch("")
	writer, reader := t.serve(db), t.serve(db)
	audiences := []int{100, t.scaled(10_000, 200), t.scaled(100_000, 300), t.scaled(5_000_000, 2000)}
	t.addFollowers(writer, db, audiences)
	baselines := t.serveBaselines(db)

	t.profile(reader)
	for i, followers := range audiences {
		author, last := user(i+1), user(i+101)
		t.call(writer.process, "PUT", fmt.Sprintf("/v1/users/%s/following/%s", last, author), "")
		waits := t.timeToShow(writer, reader, author, last)
		t.report.target(fmt.Sprintf("Post visible to the last of %s followers, on another server", count(followers)),
			tail(waits), "p99 under 100 ms", percentile(waits, 99) < 100*time.Millisecond)
	}
	for i, followers := range audiences[:len(audiences)-1] {
		posts := baselines.posts(table, []user{user(i + 1)})
		took := seconds(1 / interleave(5, func() float64 { return t.repeat(posts, 1, 1) })[0].median())
		t.report.note(fmt.Sprintf("Table baseline: fan-out to %s followers", count(followers)), millis(took))
	}
	took := timed(func() { t.call(writer.process, "DELETE", fmt.Sprint("/v1/users/", len(audiences)), "") })
	t.report.note(fmt.Sprintf("Erasure of an account with %s followers, to the answer", count(audiences[len(audiences)-1])), millis(took))
}

// addFollowers gives users 1, 2... all but the last of their followers, in plain
// SQL. These never read, so their keys need not hold their true partitions.
func (t *trial) addFollowers(s server, db database, audiences []int) {
	const firstNumber = 1000 // the sequence gives the lower ones
	most := audiences[len(audiences)-1]
	t.report.progress("   adding %s followers", count(most))
	usersAdded := t.alongside(func() error {
		return t.exec(t.ctx, db, `INSERT INTO feedline.users
			SELECT ($1 + n) * 64 + n % 64, 'f' || lpad(n::text, 9, '0') FROM generate_series(1, $2::bigint) n`, firstNumber, most-1)
	})
	t.sql(db, baselineTables+";"+baselineIndexes)
	for i, followers := range audiences {
		author := user(i + 1)
		t.repeat(s.posts("", []user{author}), 1, 1)
		t.sql(db, `INSERT INTO feedline.follows SELECT ($1 + n) * 64 + n % 64, (SELECT key FROM feedline.users WHERE id = $3)
			FROM generate_series(1, $2::bigint) n`, firstNumber, followers-1, author.String())
		if followers < most {
			t.sql(db, `INSERT INTO baseline.follows SELECT n, $2 FROM generate_series(1, $1::bigint) n`, followers, int64(author))
		}
	}
	usersAdded()
	t.settle(db)
}

func (t *trial) timeToShow(writer, reader server, author, follower user) (waits []time.Duration) {
	random := seeded(6)
	for i := range 1 + t.some(200) {
		// A pause of random length keeps the posts out of step with the servers' polling.
		t.must(sleep(t.ctx, time.Duration(random.Int64N(int64(20*time.Millisecond)))))
		id, began := fmt.Sprintf(`"id":"%s-%d"`, author, i), time.Now()
		t.call(writer.process, "POST", "/v1/posts", fmt.Sprintf(`{%s,"author":"%s","text":%q}`, id, author, text(i)))
		for !bytes.Contains(t.call(reader.process, "GET", timelinePath(follower), "").body, []byte(id)) {
			t.require(time.Since(began) < giveUpAfter, "the post with %s never showed", id)
			t.must(sleep(t.ctx, time.Millisecond))
		}
		waits = append(waits, time.Since(began))
	}
	return waits[1:] // the first warmed the timeline
}
