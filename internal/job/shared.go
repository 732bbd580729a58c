package job

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const releaseTimeout = time.Second

// Group names the workers, in all processes, that share one job.
type Group string

// WorkerID names one worker for as long as it runs.
type WorkerID string

// Leases records which workers are alive. A lease expires ttl after its last renewal.
type Leases interface {
	RenewLease(ctx context.Context, group Group, id WorkerID, ttl time.Duration) error
	// LeaseHolders lists the workers with a current lease, the longest-serving first.
	LeaseHolders(ctx context.Context, group Group, ttl time.Duration) ([]WorkerID, error)
	ReleaseLease(ctx context.Context, id WorkerID) error
}

// Share is a worker's place among the live workers of its group.
// It is zero, and owns nothing, until the first heartbeat succeeds.
type Share struct{ Index, Workers int }

// Owns reports whether the nth part of the work is this worker's. Part 0 goes to
// the longest-serving worker, so a job with one part stays where it is when others join.
func (s Share) Owns(n int) bool { return s.Workers > 0 && n%s.Workers == s.Index }

// ErrUnavailable marks the error of a pass that could not use the service it works on.
// The worker stops renewing its lease until a pass ends otherwise, in case another worker can.
var ErrUnavailable = errors.New("unavailable to this process")

// Shared is a Job whose work is divided among the workers of a group. Shares only avoid
// wasted effort: two can overlap while workers come and go, so a pass must be safe to repeat.
type Shared struct {
	Job
	Leases    Leases
	Group     Group
	Heartbeat time.Duration // between renewals of the lease
	TTL       time.Duration // the others take over this long after the last renewal
}

// Run is one worker. It repeats pass with its current share until ctx ends, and then releases its lease.
// Heartbeats have a goroutine of their own, so they go on however long a pass takes.
func (s Shared) Run(ctx context.Context, pass func(context.Context, Share) (more bool, err error)) {
	w := &worker{Shared: s, id: WorkerID(rand.Text())}
	w.share.Store(new(Share))
	defer w.release()

	heartbeats := Job{Name: "renew the lease to " + s.Name, Logger: s.Logger, Interval: s.Heartbeat, FixedRate: true}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { heartbeats.Run(ctx, w.heartbeat) })

	s.Job.Run(ctx, func(ctx context.Context) (bool, error) {
		more, err := pass(ctx, *w.share.Load())
		w.unavailable.Store(errors.Is(err, ErrUnavailable))
		return more, err
	})
}

type worker struct {
	Shared
	id          WorkerID
	share       atomic.Pointer[Share]
	unavailable atomic.Bool // the last pass returned ErrUnavailable
}

// heartbeat renews the lease and updates the share.
func (w *worker) heartbeat(ctx context.Context) (more bool, err error) {
	// Shutdown does not cancel a renewal, because it could then commit after the release.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.TTL)
	defer cancel()
	if !w.unavailable.Load() {
		if err := w.Leases.RenewLease(ctx, w.Group, w.id, w.TTL); err != nil {
			return false, err
		}
	}
	holders, err := w.Leases.LeaseHolders(ctx, w.Group, w.TTL)
	if err != nil {
		return false, err
	}
	// A worker without a lease counts itself last, so it keeps trying if it is the only one.
	if !slices.Contains(holders, w.id) {
		holders = append(holders, w.id)
	}
	w.share.Store(&Share{slices.Index(holders, w.id), len(holders)})
	return false, nil
}

func (w *worker) release() {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	_ = w.Leases.ReleaseLease(ctx, w.id) // if this fails, the lease expires
}
