// Package limit bounds how much work runs and waits, so that overload gives quick refusals rather than growing delay.
package limit

import (
	"context"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

const (
	gateQueue = 256
	burstWait = 2 * time.Second
	// A queue that stays this long for this time is sustained overload, not a burst. Waiting in it only adds delay.
	standingQueue = 32
	standingAfter = time.Second
	standingWait  = 150 * time.Millisecond
)

var errOverloaded = feed.Errorf(feed.CodeOverloaded, "Postgres has more requests than it can serve: retry shortly")

// Gate lets a few callers work and a short queue wait, and refuses the rest at once.
type Gate struct {
	slots chan struct{}

	mu        sync.Mutex
	waiting   int
	lastShort time.Time // when the queue was last shorter than standingQueue
}

// NewGate returns a gate that lets this many callers work at once.
func NewGate(slots int) *Gate { return &Gate{slots: make(chan struct{}, slots)} }

// Enter waits for a slot. Unless it fails, the caller must call Leave.
func (g *Gate) Enter(ctx context.Context) error {
	timeout, ok := g.startWaiting()
	if !ok {
		return errOverloaded
	}
	defer g.stopWaiting()
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-time.After(timeout):
		return errOverloaded
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave frees the slot.
func (g *Gate) Leave() { <-g.slots }

// startWaiting takes a place in the queue, if there is one, and says how long to wait.
func (g *Gate) startWaiting() (timeout time.Duration, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting == gateQueue {
		return 0, false
	} else if g.waiting < standingQueue {
		g.lastShort = time.Now()
	}
	if g.waiting++; time.Since(g.lastShort) > standingAfter {
		return standingWait, true
	}
	return burstWait, true
}

func (g *Gate) stopWaiting() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting--
}
