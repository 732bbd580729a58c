package store

import (
	"context"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

const (
	gateQueue = 256
	burstWait = 2 * time.Second
	// A queue that stays this long for this time is no burst, and waiting in it only adds delay.
	standingQueue = 32
	standingAfter = time.Second
	standingWait  = 150 * time.Millisecond
)

var errOverloaded = feed.Errorf(feed.CodeOverloaded, "Postgres has more requests than it can serve: retry shortly")

// AdmitRebuild waits for a turn to rebuild a timeline and publish it. Bounding
// only the query would let publishes pile up in Redis, ahead of every warm read.
func (s *Store) AdmitRebuild(ctx context.Context) (done func(), err error) {
	return s.rebuilds.leave, s.rebuilds.enter(ctx)
}

// gate lets a few callers work and a short queue wait, and refuses the rest at once.
type gate struct {
	slots chan struct{}

	mu      sync.Mutex
	waiting int
	formed  time.Time // when the queue was last short
}

func newGate(slots int) *gate { return &gate{slots: make(chan struct{}, slots)} }

func (g *gate) enter(ctx context.Context) error {
	patience, ok := g.join()
	if !ok {
		return errOverloaded
	}
	defer g.part()
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-time.After(patience):
		return errOverloaded
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() { <-g.slots }

// join takes a place in the queue, if there is one, and says how long to keep it.
func (g *gate) join() (patience time.Duration, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting == gateQueue {
		return 0, false
	} else if g.waiting < standingQueue {
		g.formed = time.Now()
	}
	if g.waiting++; time.Since(g.formed) > standingAfter {
		return standingWait, true
	}
	return burstWait, true
}

func (g *gate) part() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting--
}
