package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

const (
	gateQueue = 256
	gateWait  = 2 * time.Second
)

var errOverloaded = feed.Errorf(feed.CodeOverloaded, "Postgres has more requests than it can serve: retry shortly")

// gate lets a few callers work and a short queue wait, and refuses the rest at once.
type gate struct {
	slots   chan struct{}
	waiting atomic.Int32
}

func newGate(slots int) *gate { return &gate{slots: make(chan struct{}, slots)} }

func (g *gate) enter(ctx context.Context) error {
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > gateQueue {
		return errOverloaded
	}
	select {
	case g.slots <- struct{}{}:
		return nil
	case <-time.After(gateWait):
		return errOverloaded
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g *gate) leave() { <-g.slots }
