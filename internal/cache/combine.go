package cache

import (
	"context"
	"sync"

	"github.com/redis/go-redis/v9"
)

// maxCombined keeps one round trip short, however many reads are waiting.
const maxCombined = 64

// combiner sends the reads that arrive during one round trip to a node together
// in the next, since system calls are much of what a read costs on both sides.
// A lone read goes at once. The first waiter sends, so there is no goroutine.
type combiner struct {
	noHooks

	mu      sync.Mutex
	sending bool
	waiting []waiter
}

type waiter struct {
	cmds []redis.Cmder
	turn chan bool // true to send the next batch, false when cmds have their answers
}

// ProcessPipelineHook leaves each of a read's commands its own error, and returns none.
func (c *combiner) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if len(cmds) == 0 || cmds[0].Name() != "mget" {
			return next(ctx, cmds)
		}
		if w := (waiter{cmds, make(chan bool, 1)}); c.join(w) || <-w.turn {
			c.send(next)
		}
		return nil
	}
}

// join reports whether w is to send at once.
func (c *combiner) join(w waiter) (first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, w)
	first, c.sending = !c.sending, true
	return first
}

// send makes one round trip, which the client's timeouts bound, and hands over.
func (c *combiner) send(next redis.ProcessPipelineHook) {
	c.mu.Lock()
	batch := c.waiting[:min(len(c.waiting), maxCombined)]
	c.waiting = c.waiting[len(batch):]
	c.mu.Unlock()

	cmds := make([]redis.Cmder, 0, len(batch)*len(batch[0].cmds))
	for _, w := range batch {
		cmds = append(cmds, w.cmds...)
	}
	_ = next(context.Background(), cmds) // no one reader's leaving may fail the others
	for _, w := range batch[1:] {
		w.turn <- false
	}

	// Woken last, the next sender runs first, and Redis works while these pages are built.
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sending = len(c.waiting) > 0; c.sending {
		c.waiting[0].turn <- true
	}
}
