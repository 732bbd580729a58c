package job

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const heartbeat, ttl = time.Second, 3 * time.Second

// memoryLeases holds the leases of one group.
type memoryLeases struct {
	mu      sync.Mutex
	holders []WorkerID
	expires map[WorkerID]time.Time
}

func newLeases() *memoryLeases { return &memoryLeases{expires: map[WorkerID]time.Time{}} }

func (m *memoryLeases) RenewLease(_ context.Context, _ Group, id WorkerID, ttl time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.holders, id) {
		m.holders = append(m.holders, id)
	}
	m.expires[id] = time.Now().Add(ttl)
	return nil
}

func (m *memoryLeases) LeaseHolders(context.Context, Group, time.Duration) ([]WorkerID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holders = slices.DeleteFunc(m.holders, func(id WorkerID) bool { return time.Now().After(m.expires[id]) })
	return slices.Clone(m.holders), nil
}

func (m *memoryLeases) ReleaseLease(_ context.Context, id WorkerID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.expires, id)
	return nil
}

// process runs one worker of a job that has a single part.
type process struct {
	share              atomic.Pointer[Share] // of the last pass
	stuck, unavailable atomic.Bool
	stop               context.CancelFunc
}

func start(t *testing.T, leases Leases) *process {
	ctx, cancel := context.WithCancel(t.Context())
	p := &process{stop: cancel}
	shared := Shared{Logger: slog.New(slog.DiscardHandler), Interval: 70 * ms, Leases: leases, Heartbeat: heartbeat, TTL: ttl}
	go shared.Run(ctx, func(ctx context.Context, share Share) (bool, error) {
		p.share.Store(&share)
		if p.stuck.Load() {
			<-ctx.Done()
		}
		if share.Owns(0) && p.unavailable.Load() {
			return false, ErrUnavailable
		}
		return false, nil
	})
	advance(heartbeat + heartbeat/4)
	return p
}

func advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestAWorkerKeepsItsShareThroughALongPassAndReleasesItOnShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases := newLeases()
		first, second := start(t, leases), start(t, leases)
		require.Equal(t, Share{0, 2}, *first.share.Load())
		first.stuck.Store(true)
		advance(10 * ttl)
		require.Equal(t, Share{1, 2}, *second.share.Load())
		first.stop()
		advance(heartbeat)
		require.Equal(t, Share{0, 1}, *second.share.Load())
	})
}

func TestAWorkerThatCannotReachItsServiceGivesWayOnlyIfThereIsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases := newLeases()
		first := start(t, leases)
		first.unavailable.Store(true)
		advance(10 * ttl)
		require.Equal(t, Share{0, 1}, *first.share.Load())

		second := start(t, leases)
		require.True(t, second.share.Load().Owns(0))
		advance(10 * ttl)
		require.Equal(t, Share{0, 2}, *second.share.Load())
		require.Equal(t, Share{1, 2}, *first.share.Load(), "it stands by")
	})
}
