package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// trial is one scenario under way. Like testing.T, it ends its goroutine at
// the first failure and then cleans up, so a scenario reads as its steps.
// Other goroutines must return their errors instead.
type trial struct {
	*rig
	ctx      context.Context
	name     string
	err      error
	cleanups []func() error
}

func (r *rig) try(ctx context.Context, name string, steps func(*trial)) error {
	running, cancel := context.WithCancel(ctx)
	t := &trial{rig: r, ctx: running, name: name}
	done := make(chan struct{})
	go func() {
		defer close(done)
		steps(t)
	}()
	<-done
	cancel()
	for _, undo := range slices.Backward(t.cleanups) {
		t.err = errors.Join(t.err, undo())
	}
	return t.err
}

// part runs steps with an empty Redis, and cleans up after them at once.
func (t *trial) part(name string, steps func(*trial)) {
	t.flushRedis()
	t.must(t.try(t.ctx, t.name+"-"+name, steps))
}

func (t *trial) cleanup(undo func() error) { t.cleanups = append(t.cleanups, undo) }

func (t *trial) must(err error) {
	if err != nil {
		t.err = err
		runtime.Goexit()
	}
}

func (t *trial) require(ok bool, format string, args ...any) {
	if !ok {
		t.must(fmt.Errorf(format, args...))
	}
}

// await polls until done.
func (t *trial) await(what string, done func() bool) {
	const patience = 3 * time.Minute
	for began := time.Now(); !done(); {
		t.require(time.Since(began) < patience, "waited %s for %s", patience, what)
		t.must(sleep(t.ctx, 5*time.Millisecond))
	}
}

// alongside runs job in the background, and returns what waits for it.
func (t *trial) alongside(job func() error) (wait func()) {
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = job()
	}()
	t.cleanup(func() error { <-done; return nil })
	return func() {
		<-done
		t.must(err)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}

func timed(step func()) time.Duration {
	began := time.Now()
	step()
	return time.Since(began)
}
