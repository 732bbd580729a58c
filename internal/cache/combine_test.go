package cache

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
)

func TestReadsWaitForASlowRedisOnlySoLongAndOnlySoMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock is simulated
		const patience, roundTrip, extra = 300 * time.Millisecond, 200 * time.Millisecond, 10
		queue := &combiner{maxWait: patience}
		send := func([]redis.Cmder) { <-time.After(roundTrip) }
		type outcome struct {
			failed bool
			after  time.Duration
		}
		var (
			reads    sync.WaitGroup
			mu       sync.Mutex
			outcomes = map[outcome]int{}
			began    = time.Now()
		)
		for range lanes + maxWaiting + extra {
			reads.Go(func() {
				cmd := redis.NewCmd(t.Context(), "mget")
				queue.do([]redis.Cmder{cmd}, send)
				mu.Lock()
				defer mu.Unlock()
				outcomes[outcome{errors.Is(cmd.Err(), errTooSlow), time.Since(began)}]++
			})
		}
		reads.Wait()
		require.Equal(t, map[outcome]int{
			{true, 0}:              extra,
			{false, roundTrip}:     lanes,
			{false, 2 * roundTrip}: lanes * maxCombined,
			{true, 2 * roundTrip}:  maxWaiting - lanes*maxCombined,
		}, outcomes)
	})
}
