package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// audience is a set of open streams. Each post's text is the time it was sent.
type audience struct {
	epoch time.Time
	reach map[user]int // how many of the streams an author's post is due on

	mu     sync.Mutex
	delays []time.Duration
}

func openStreams(t *trial) {
	const targetBytes = 50_000
	d := t.lab()
	db, users := t.clone(d), d.everyone()[:t.scaled(10_000, 50)]
	var opening, broadcast []timing
	for _, users := range [][]user{users[:len(users)/10], users} {
		size := count(len(users)) + " streams"
		t.part(strconv.Itoa(len(users)), func(t *trial) {
			t.backfill(db, users)
			s, a := t.serve(db), &audience{epoch: time.Now(), reach: map[user]int{}}
			t.profile(s)
			before := t.metric(s, "process_resident_memory_bytes")
			took := timed(func() {
				for _, u := range users {
					t.listen(a, s, u, d.sources(u))
				}
			})
			ordinary := t.deliver(a, s, append(d.everyone()[:min(d.authors, t.some(350))], users[0]), time.Second/peakPosts)
			toAll := t.deliver(a, s, []user{1, 1, 1, 1, 1}, t.lasting(200*time.Millisecond))
			each := (t.metric(s, "process_resident_memory_bytes") - before) / float64(len(users))
			t.require(int(t.metric(s, "feedline_streams")) == len(users), "a stream was closed")

			opening = append(opening, timing{size, took / time.Duration(len(users))})
			broadcast = append(broadcast, timing{size, percentile(toAll, 99)})
			if len(opening) == 2 {
				t.report.target("Server's resident memory for each of "+size+", after deliveries", figure(each/1000)+" KB", "under 50 KB", each < targetBytes)
				t.report.target(fmt.Sprintf("Delivery among %s, from sending a post, at %d posts a second", size, peakPosts),
					tail(ordinary), "p99 under 100 ms", percentile(ordinary, 99) < 100*time.Millisecond)
				t.report.note(fmt.Sprintf("Delivery of one post to %s streams at once", count(a.reach[1])), tail(toAll))
			}
		})
	}
	t.report.operation("Open a stream", opening[0], opening[1])
	t.report.operation("Stream the largest account's post, p99", broadcast[0], broadcast[1])
}

// listen opens u's stream, and notes its posts until the trial ends.
func (t *trial) listen(a *audience, s server, u user, sources []user) {
	c, err := dial(t.ctx, s.addr)
	t.must(err)
	var reading sync.WaitGroup
	t.cleanup(func() error {
		defer reading.Wait()
		return c.Close()
	})
	_, err = c.Write(s.request("GET", "/v1/users/"+u.String()+"/timeline/stream", ""))
	t.must(err)
	t.must(c.SetDeadline(time.Now().Add(requestTimeout)))
	response, err := http.ReadResponse(bufio.NewReaderSize(c, 1024), nil)
	t.must(err)
	t.require(response.StatusCode == http.StatusOK, "the stream of user %s answered %s", u, response.Status)
	t.must(c.SetDeadline(time.Time{}))
	for _, author := range sources {
		a.reach[author]++
	}
	reading.Go(func() {
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			a.note(lines.Bytes())
		}
	})
}

func (a *audience) note(line []byte) {
	_, text, _ := bytes.Cut(line, []byte(`"text":"sent `))
	digits, _, _ := bytes.Cut(text, []byte(" "))
	if len(digits) == 0 {
		return
	}
	if sent, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
		delay := time.Since(a.epoch) - time.Duration(sent)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.delays = append(a.delays, delay)
	}
}

// deliver has each author post, one every gap, and returns the delay of every delivery. All must arrive.
func (t *trial) deliver(a *audience, s server, authors []user, gap time.Duration) (delays []time.Duration) {
	due, began := 0, time.Now()
	for i, author := range authors {
		t.must(sleep(t.ctx, time.Duration(i)*gap-time.Since(began)))
		body := fmt.Sprintf(`{"author":"%s","text":"sent %d %s"}`, author, time.Since(a.epoch), strings.Repeat(".", textLength-16))
		t.call(s.process, "POST", "/v1/posts", body)
		due += a.reach[author]
	}
	t.await(fmt.Sprintf("%d deliveries", due), func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		delays, a.delays = append(delays, a.delays...), nil
		return len(delays) >= due
	})
	t.require(due > 0 && len(delays) == due, "%d deliveries came, where %d were due", len(delays), due)
	return delays
}
