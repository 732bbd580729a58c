package limit

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAQueueThatStaysLongShortensTheWait(t *testing.T) {
	for _, c := range []struct {
		queued    int
		age, wait time.Duration
	}{
		{standingQueue, standingAfter / 2, burstWait},
		{standingQueue - 1, standingAfter * 3 / 2, burstWait},
		{standingQueue, standingAfter * 3 / 2, standingWait},
		{gateQueue, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) { // its clock is simulated
			g := NewGate(1)
			require.NoError(t, g.Enter(t.Context()))
			var queue sync.WaitGroup
			defer queue.Wait()
			for range c.queued {
				queue.Go(func() { _ = g.Enter(t.Context()) })
			}
			synctest.Wait()
			<-time.After(c.age)
			began := time.Now()
			require.ErrorIs(t, g.Enter(t.Context()), errOverloaded)
			require.Equal(t, c.wait, time.Since(began), "%+v", c)
		})
	}
}
