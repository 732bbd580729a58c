package memstore

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
)

// ForSeeds runs a test once for each of n seeds, as the subtests seed=0, seed=1 and so on.
// The clock stands still in them, so a Log polls only when it is asked to and a seed always gives the same run.
func ForSeeds(t *testing.T, n uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range n {
		passed := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, seed))) })
		})
		if !passed {
			t.FailNow()
		}
	}
}

// OpenLog returns a Log that runs until the test ends. A test must call it within ForSeeds.
func OpenLog(t testing.TB, store recent.Store, settings recent.Settings, m *metrics.Metrics) *recent.Log {
	log, err := recent.Open(t.Context(), store, settings, m, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { log.Run(t.Context()) })
	t.Cleanup(running.Wait)
	if _, isTest := t.(*testing.T); isTest {
		synctest.Wait() // for the first poll, which would otherwise see some of the test's writes
	}
	return log
}
