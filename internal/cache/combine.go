package cache

import (
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	lanes       = 2  // round trips under way: Redis works on one while the other's replies are dealt with
	maxCombined = 64 // keeps a round trip short, however many reads are waiting
	maxWaiting  = 4096
)

var errTooSlow = errors.New("redis is too slow for the reads that are waiting")

// combiner sends the reads that are waiting for a node in one round trip, because system
// calls are much of what a read costs on both sides. A read that finds a free lane is sent
// at once. The first read of a batch sends the batch, so the combiner needs no goroutine.
//
// A Redis that is slow, but within the timeout, never opens the breaker. So the queue
// has limits of its own: a read fails if the queue is full, or if it has waited too long.
type combiner struct {
	maxWait time.Duration

	mu      sync.Mutex
	busy    int // lanes in use
	waiting []waiter
}

type waiter struct {
	cmds   []redis.Cmder
	queued time.Time
	turn   chan []waiter // the batch to send, or nil once cmds have their answers
}

// do returns when each of cmds has its reply or its error. If the caller
// is first in a batch, do calls send with the commands of the whole batch.
func (c *combiner) do(cmds []redis.Cmder, send func([]redis.Cmder)) {
	batch := c.join(cmds)
	if batch == nil {
		return
	}
	for _, w := range batch[1:] {
		cmds = append(cmds, w.cmds...)
	}
	send(cmds)
	for _, w := range batch[1:] {
		w.turn <- nil
	}
	c.handOver()
}

// join returns the batch that the caller must send, or nil once cmds have their answers.
func (c *combiner) join(cmds []redis.Cmder) []waiter {
	c.mu.Lock()
	switch {
	case c.busy < lanes:
		c.busy++
		c.mu.Unlock()
		return []waiter{{cmds: cmds}}
	case len(c.waiting) == maxWaiting:
		c.mu.Unlock()
		fail(cmds, errTooSlow)
		return nil
	}
	w := waiter{cmds, time.Now(), make(chan []waiter, 1)}
	c.waiting = append(c.waiting, w)
	c.mu.Unlock()
	return <-w.turn
}

// handOver fails the reads that have waited too long, and gives the lane to the next batch.
func (c *combiner) handOver() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.waiting) > 0 && time.Since(c.waiting[0].queued) > c.maxWait {
		fail(c.waiting[0].cmds, errTooSlow)
		c.waiting[0].turn <- nil
		c.waiting = c.waiting[1:]
	}
	if len(c.waiting) == 0 {
		c.busy--
		return
	}
	batch := c.waiting[:min(len(c.waiting), maxCombined)]
	c.waiting = c.waiting[len(batch):]
	batch[0].turn <- batch
}

func fail(cmds []redis.Cmder, err error) {
	for _, cmd := range cmds {
		cmd.SetErr(err)
	}
}
