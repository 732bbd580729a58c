package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	connections = 20
	turn        = 600 * time.Millisecond // of one contender in one round

	// An open loop has connections enough that the server, not the client, is where requests queue.
	openConnections = 512
	giveUpAfter     = 10 * time.Second
)

// load is a ring of prebuilt requests. Each use goes on where the last one stopped.
type load struct {
	addr     string
	requests []request
	want     source // where pages must come from, if it matters
	next     atomic.Int64
}

func (l *load) take() request { return l.requests[(l.next.Add(1)-1)%int64(len(l.requests))] }

// reads asks for each user's first page. prefix picks a baseline.
func (p *process) reads(prefix string, users []user, want source) *load {
	l := &load{addr: p.addr, want: want}
	for _, u := range users {
		l.requests = append(l.requests, p.request("GET", prefix+timelinePath(u), ""))
	}
	return l
}

// posts writes one post by each user.
func (p *process) posts(prefix string, authors []user) *load {
	l := &load{addr: p.addr}
	for _, u := range authors {
		l.requests = append(l.requests, p.request("POST", prefix+"/v1/posts", fmt.Sprintf(`{"author":"%s","text":%q}`, u, text(int(u)))))
	}
	return l
}

// onConnections runs work on each of n connections, and returns how long that took once they were open.
func (l *load) onConnections(ctx context.Context, n int, work func(ctx context.Context, c *conn, began time.Time) error) (time.Duration, error) {
	conns := make([]*conn, n)
	for i := range conns {
		var err error
		if conns[i], err = dial(ctx, l.addr); err != nil {
			return 0, err
		}
		defer conns[i].Close()
	}
	workers, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for _, c := range conns {
		workers.Go(func() error { return work(ctx, c, began) })
	}
	err := workers.Wait()
	return time.Since(began), err
}

// tally is what a closed loop got done.
type tally struct {
	done int
	took time.Duration
}

func (t tally) rate() float64 { return float64(t.done) / t.took.Seconds() }

// closed sends on n connections, each waiting for its reply, for as long as more says so.
func (l *load) closed(ctx context.Context, n int, more func(began time.Time) bool) (tally, error) {
	var done, strays atomic.Int64
	took, err := l.onConnections(ctx, n, func(ctx context.Context, c *conn, began time.Time) error {
		for ctx.Err() == nil && more(began) {
			answer, err := c.do(l.take())
			if err != nil {
				return err
			} else if err := answer.err(); err != nil {
				return err
			}
			if done.Add(1); l.want != "" && answer.source != l.want {
				strays.Add(1)
			}
		}
		return ctx.Err()
	})
	// One stall of Redis sends a few reads to Postgres. More would measure another path.
	if err == nil && strays.Load() > done.Load()/100 {
		err = fmt.Errorf("%d of %d pages did not have the source %q", strays.Load(), done.Load(), l.want)
	}
	return tally{int(done.Load()), took}, err
}

// during runs a closed loop for d, and returns the requests a second.
func (t *trial) during(l *load, conns int, d time.Duration) float64 {
	first := l.next.Load()
	done, err := l.closed(t.ctx, conns, func(began time.Time) bool { return time.Since(began) < d || l.next.Load() == first })
	t.must(err)
	return done.rate()
}

// repeat runs a closed loop for n requests, and returns the requests a second.
func (t *trial) repeat(l *load, conns, n int) float64 {
	var started atomic.Int64
	done, err := l.closed(t.ctx, conns, func(time.Time) bool { return started.Add(1) <= int64(n) })
	t.must(err)
	return done.rate()
}

// sample is one request of an open loop. A status of 0 means that no reply came.
type sample struct {
	due     time.Duration
	latency time.Duration // from when it was due, so that a stall counts against every request it delays
	status  int
	source  source
}

// open sends rate requests a second for d, however the server keeps up.
// watch, if given, sees each sample from any goroutine and may end the loop early.
func (l *load) open(ctx context.Context, rate int, d time.Duration, watch func(sample) (enough bool)) ([]sample, error) {
	samples := make([]sample, max(1, int(d.Seconds()*float64(rate))))
	var claimed atomic.Int64
	var enough atomic.Bool
	_, err := l.onConnections(ctx, min(rate/4+1, openConnections), func(ctx context.Context, c *conn, began time.Time) error {
		for !enough.Load() {
			i := int(claimed.Add(1) - 1)
			if i >= len(samples) {
				break
			}
			s := &samples[i]
			s.due = time.Duration(i) * time.Second / time.Duration(rate)
			if err := sleep(ctx, s.due-time.Since(began)); err != nil {
				return err
			}
			if time.Since(began)-s.due < giveUpAfter {
				answer, err := c.do(l.take())
				if err != nil {
					return err
				}
				s.status, s.source = answer.status, answer.source
			}
			if s.latency = time.Since(began) - s.due; watch != nil && watch(*s) {
				enough.Store(true)
			}
		}
		return nil
	})
	return samples[:min(len(samples), int(claimed.Load()))], err
}

// inBackground starts an open loop, and returns what waits for its samples.
func (t *trial) inBackground(l *load, rate int, d time.Duration) (wait func() []sample) {
	var samples []sample
	ended := t.alongside(func() (err error) {
		samples, err = l.open(t.ctx, rate, d, nil)
		return err
	})
	return func() []sample {
		ended()
		return samples
	}
}

func latencies(samples []sample) []time.Duration {
	all := make([]time.Duration, len(samples))
	for i, s := range samples {
		all[i] = s.latency
	}
	return all
}

func countOf(samples []sample, is func(sample) bool) (n int) {
	for _, s := range samples {
		if is(s) {
			n++
		}
	}
	return n
}

func failed(s sample) bool { return s.status/100 != 2 }
func hit(s sample) bool    { return s.source == fromCache }
