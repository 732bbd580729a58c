package bench

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const peakReads = 3500 // a second

// atPeak starts a server whose users are all warm, and returns the load of their reads.
// A server that has been up for a while holds the posts that people are reading.
// It has no reader cache, so every read is a first read, which is the worse case.
func (t *trial) atPeak(d *dataset, db database) (server, *load) {
	s, users := t.serve(db, noReaderCache), d.everyone()
	t.repeat(t.checkedReads(d, users, s.process, "", fromCache), connections, len(users))
	// Real readers come independently, not each in turn.
	random, arrivals := seeded(5), s.reads("", users, "")
	drawn := make([]request, 10*len(users))
	for i := range drawn {
		drawn[i] = arrivals.requests[random.IntN(len(users))]
	}
	arrivals.requests = drawn
	t.profile(s)
	return s, arrivals
}

func peakLoad(t *trial) {
	const target = 20 * time.Millisecond
	d := t.warmEveryone()
	db, length := t.clone(d), t.lasting(time.Minute)
	s, reads := t.atPeak(d, db)
	readRate, postRate := t.some(peakReads), t.some(peakPosts)
	posted := t.inBackground(s.posts("", d.everyone()), postRate, length)
	pages, posts := t.inBackground(reads, readRate, length)(), posted()
	t.checkAgainstSQL(s, db, d.everyone())

	errs := countOf(pages, failed) + countOf(posts, failed)
	t.report.target(
		fmt.Sprintf("%s reads and %d posts a second for %.0f s, open loop, %s warm readers", count(readRate), postRate, length.Seconds(), count(d.authors)),
		fmt.Sprintf("reads %s; posts %s; %s errors", tail(latencies(pages)), tail(latencies(posts)), count(errs)),
		"p99 under 20 ms, no errors", errs == 0 && max(percentile(latencies(pages), 99), percentile(latencies(posts), 99)) < target)
}

// recovery finds when the hits among the latest reads first reach 95%.
type recovery struct {
	window int

	mu         sync.Mutex
	seen, hits int
	after      time.Duration
}

func (r *recovery) watch(s sample) (recovered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen++; hit(s) {
		r.hits++
	}
	if r.seen == r.window {
		if r.after == 0 && 100*r.hits >= 95*r.seen {
			r.after = s.due + s.latency
		}
		r.seen, r.hits = 0, 0
	}
	return r.after != 0
}

func redisFlush(t *trial) {
	const target = 5 // percent
	d := t.warmEveryone()
	s, reads := t.atPeak(d, d.db())
	rate := t.some(peakReads)
	// Readers drawn at random have 95% of them come back after three times their number of reads.
	soonest := seconds(3 * float64(d.authors) / float64(rate))
	limit, recovered := t.lasting(3*time.Minute), &recovery{window: rate}

	t.flushRedis()
	samples, err := reads.open(t.ctx, rate, limit, recovered.watch)
	t.must(err)
	t.checkPages(d, d.everyone(), s.process, "")

	shed := countOf(samples, func(s sample) bool { return s.status == http.StatusServiceUnavailable })
	unsent := countOf(samples, func(s sample) bool { return s.status == 0 })
	t.require(countOf(samples, failed) == shed+unsent, "a read had a status other than 200 and 503")
	what := fmt.Sprintf("Redis flushed at %s reads a second over %s readers", count(rate), count(d.authors))
	t.report.target(what+": reads shed", fmt.Sprintf("%s of %s with 503; %s more were over %.0f s late and not sent",
		percent(shed, len(samples)), count(len(samples)), percent(unsent, len(samples)), giveUpAfter.Seconds()),
		fmt.Sprintf("under %d%%", target), 100*(shed+unsent) < target*len(samples))
	t.report.note(what+": all reads", tail(latencies(samples)))
	if served := slices.DeleteFunc(samples, failed); len(served) > 0 {
		t.report.note(what+": reads served", tail(latencies(served)))
	}
	took := figure(recovered.after.Seconds()) + " s"
	if recovered.after == 0 {
		took = "over " + figure(limit.Seconds()) + " s"
	}
	t.report.note(what+": time to 95% hits", fmt.Sprintf("%s; the readers need %s s just to come back", took, figure(soonest.Seconds())))
}
