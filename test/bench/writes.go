package bench

import (
	"fmt"
	"sync/atomic"
	"time"
)

const (
	backlogMetric = "feedline_fanout_backlog_seconds"
	// The gauge rests a little above the fan-out delay of 1 s, and a busy pass adds up to another.
	levelBacklog = 3.0
)

// awaitFanOut returns once the workers have applied all that has been written.
func (t *trial) awaitFanOut(s server) {
	written, last := time.Now(), t.metric(s, backlogMetric)
	t.await("fan-out to catch up", func() bool {
		t.must(sleep(t.ctx, 40*time.Millisecond))
		// The gauge is set after each pass, so it is the backlog as of now only when it has just changed.
		backlog := t.metric(s, backlogMetric)
		fresh := backlog != last
		last = backlog
		return fresh && backlog < time.Since(written).Seconds()-0.05
	})
}

// postAndDrain posts flat out for d, or until the backlog stops being level. The rate that it
// returns counts the time until the last post is fanned out, so nothing is left owing.
func (t *trial) postAndDrain(s server, posts *load, d time.Duration) float64 {
	var stop atomic.Bool
	var done tally
	began := time.Now()
	posted := t.alongside(func() (err error) {
		done, err = posts.closed(t.ctx, connections, func(time.Time) bool { return !stop.Load() })
		return err
	})
	for time.Since(began) < d && t.metric(s, backlogMetric) < levelBacklog {
		t.must(sleep(t.ctx, 100*time.Millisecond))
	}
	stop.Store(true)
	posted()
	t.awaitFanOut(s)
	return float64(done.done) / time.Since(began).Seconds()
}

func sustainedPosts(t *trial) {
	for _, c := range []struct {
		warm   user // percent
		target float64
	}{{20, 1.5}, {100, 1}} {
		t.part(c.warm.String(), func(t *trial) {
			d := t.warmEveryone()
			t.evict(func(u user) bool { return u%100 >= c.warm })
			db, length := t.clone(d), t.lasting(6*time.Second)
			s := t.serve(db)
			ours, theirs := s.posts("", d.everyone()), t.serveBaselines(db).posts(table, d.everyone())
			for _, posts := range []*load{theirs, ours} {
				t.repeat(posts, connections, t.some(500)) // opens the pools and fills the buffers
			}
			t.awaitFanOut(s)
			t.profile(s)
			rates := interleave(t.slowRounds(),
				func() float64 { return t.postAndDrain(s, ours, length) },
				func() float64 { return t.during(theirs, connections, length/2) })
			t.require(t.metric(s, "feedline_deliveries_total") > 0, "fan-out found no warm timeline")
			what := fmt.Sprintf("Sustained posts, %d%% of readers warm and full", c.warm)
			t.report.faster(what+", counting the time to drain, against table", rates[0], rates[1], c.target)
			t.holdRate(what, s, ours, max(1, int(rates[0].median())))
			t.checkAgainstSQL(s, db, d.everyone())
		})
	}
}

// holdRate shows that the backlog stays level when posts keep coming at rate.
func (t *trial) holdRate(what string, s server, posts *load, rate int) {
	length := t.lasting(10 * time.Second)
	samples := t.inBackground(posts, rate, length)()
	backlog, errs := t.metric(s, backlogMetric), countOf(samples, failed)
	t.report.target(fmt.Sprintf("%s: backlog after %.0f s at %s a second", what, length.Seconds(), count(rate)),
		fmt.Sprintf("%s s; posts %s; %d errors", figure(backlog), tail(latencies(samples)), errs),
		fmt.Sprintf("level: under %g s", levelBacklog), backlog < levelBacklog && errs == 0)
}

// writeCeiling finds how many posts one primary commits when fan-out runs elsewhere.
func writeCeiling(t *trial) {
	d := t.lab()
	s := t.serve(t.clone(d), noWorkers)
	posts := s.posts("", d.everyone())
	t.repeat(posts, connections, t.some(500))
	t.profile(s)
	for _, conns := range []int{1, connections, 10 * connections} {
		rates := interleave(t.slowRounds(), func() float64 { return t.during(posts, conns, t.lasting(time.Second)) })[0]
		t.report.note(fmt.Sprintf("Posts that one primary commits with no fan-out, %d at a time", conns),
			fmt.Sprintf("%s a second (%s to %s)", figure(rates.median()), figure(percentile(rates, 0)), figure(percentile(rates, 100))))
	}
}
