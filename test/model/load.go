package model

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/feedline/feedline/test/feedtest"
)

const (
	readersEach   = 2
	communityLife = 300 // writes; the reference slows as a world grows
	longestPause  = 20 * time.Millisecond
)

// Load is communities that write and read at once, each page compared with the reference.
type Load struct {
	servers []*feedtest.Client
	turn    sync.RWMutex // operations share it, and Paused takes it
	stop    context.CancelFunc
	running sync.WaitGroup

	mu          sync.Mutex
	active, all []*Community
	tally       Tally
}

// Tally is what a Load has seen.
type Tally struct {
	Writes, Pages int
	Cached        int     // of Pages
	Unanswered    int     // reads that got a 503, or no answer
	Wrong         []error // pages, and answers to writes
}

// StartLoad runs n communities against servers that have the Tiny settings, until Stop.
func StartLoad(ctx context.Context, servers []*feedtest.Client, n int) *Load {
	l := &Load{servers: servers}
	for range n {
		l.active = append(l.active, NewCommunity(RepostWindow))
	}
	l.all = slices.Clone(l.active)
	stopping, stop := context.WithCancel(ctx)
	l.stop = stop
	for slot := range n {
		l.repeat(stopping, func() bool { return l.write(ctx, slot) })
		for range readersEach {
			l.repeat(stopping, func() bool { return l.read(ctx, slot) })
		}
	}
	return l
}

func (l *Load) repeat(ctx context.Context, operation func() (ok bool)) {
	l.running.Go(func() {
		for ok := true; ok && ctx.Err() == nil; time.Sleep(rand.N(longestPause)) {
			l.turn.RLock()
			ok = operation()
			l.turn.RUnlock()
		}
	})
}

func (l *Load) community(slot int) *Community {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.active[slot]
}

// write reports whether it can go on: after a failed write, the community's world is unknown.
func (l *Load) write(ctx context.Context, slot int) bool {
	c := l.community(slot)
	err := c.Write(ctx, l.servers, rand.IntN(len(l.servers)), c.Next(rand.IntN))
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.tally.Wrong = append(l.tally.Wrong, err)
		return false
	}
	if l.tally.Writes++; c.Writes() >= communityLife {
		l.active[slot] = NewCommunity(RepostWindow)
		l.all = append(l.all, l.active[slot])
	}
	return true
}

func (l *Load) read(ctx context.Context, slot int) bool {
	source, err := l.community(slot).Read(ctx, oneOf(rand.IntN, l.servers), rand.IntN)
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(err, ErrUnavailable) {
		l.tally.Unanswered++
		return true
	}
	if l.tally.Pages++; err != nil {
		l.tally.Wrong = append(l.tally.Wrong, err)
	} else if source == "cache" {
		l.tally.Cached++
	}
	return true
}

// Tally returns the counts so far.
func (l *Load) Tally() Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tally
}

// Paused runs f while no operation is under way.
func (l *Load) Paused(f func()) {
	l.turn.Lock()
	defer l.turn.Unlock()
	f()
}

// Mark returns what takes the reference back to this moment, to go with a
// database backup. Both must be called within Paused.
func (l *Load) Mark() (rewind func()) {
	active, all := slices.Clone(l.active), slices.Clone(l.all)
	moments := make([]*moment, len(active))
	for i, c := range active {
		moments[i] = c.receipt().moment
	}
	return func() {
		l.active, l.all = active, all
		for i, c := range active {
			c.rewind(moments[i])
		}
	}
}

// Stop lets the operations under way finish.
func (l *Load) Stop() {
	l.stop()
	l.running.Wait()
}

// Audit stops the load, and returns an error for each community that has lost an acknowledged write.
func (l *Load) Audit(ctx context.Context) (lost []error) {
	l.Stop()
	for i, c := range l.all {
		if err := c.Audit(ctx, l.servers[i%len(l.servers)]); err != nil {
			lost = append(lost, err)
		}
	}
	return lost
}
