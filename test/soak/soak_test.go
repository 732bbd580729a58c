//go:build soak

// Package soak runs the checked load for a long time, with one fault after another.
package soak

import (
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/feedline/feedline/test/faults"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model"
	"github.com/feedline/feedline/test/testenv"
)

var length = flag.Duration("length", 10*time.Minute, "how long TestSoak lasts")

func TestMain(m *testing.M) {
	model.Budget(0, 300)
	testenv.Main(m)
}

func TestModel(t *testing.T) {
	t.Run("long memory", func(t *testing.T) { t.Log(model.Check(t, model.LocalRig(t))) })
	t.Run("no reader cache", func(t *testing.T) { t.Log(model.Check(t, model.LocalRig(t, feedtest.NoReaderCache))) })
	t.Run("short memory", func(t *testing.T) { t.Log(model.Check(t, model.LocalRig(t, model.ShortMemory...))) })
}

func TestSoak(t *testing.T) {
	s := faults.NewSite(t, true, 6)
	struck := map[string]int{}
	var samples []usage
	defer func() { report(t, s.Load, struck, samples) }()

	// The second server is never restarted, so that a leak has time to show.
	drawn := slices.DeleteFunc(slices.Clone(faults.All), func(f faults.Fault) bool { return f.Name == faults.RestoredUnseen })
	// Faults come in shuffled rounds, so that each has its turn.
	var round []int
	for end := time.Now().Add(*length); time.Now().Before(end); round = round[1:] {
		if len(round) == 0 {
			round = rand.Perm(len(drawn))
		}
		fault := drawn[round[0]]
		t.Log("fault:", fault.Name)
		fault.Strike(s)
		struck[fault.Name]++
		s.Recover()
		s.Work()
		samples = append(samples, measure(t, s.Servers[1]))
	}
}

func report(t *testing.T, load *model.Load, struck map[string]int, samples []usage) {
	lost, tally, total := load.Audit(t.Context()), load.Tally(), 0
	for _, name := range slices.Sorted(maps.Keys(struck)) {
		t.Logf("%4d  %s", struck[name], name)
		total += struck[name]
	}
	t.Logf("operations %d, faults %d", tally.Writes+tally.Pages+tally.Unanswered, total)
	t.Logf("writes acknowledged %d, lost %d", tally.Writes, len(lost))
	t.Logf("pages compared %d (%d from the cache), wrong %d; reads unanswered %d", tally.Pages, tally.Cached, len(tally.Wrong), tally.Unanswered)
	assert.NoError(t, errors.Join(tally.Wrong...))
	assert.NoError(t, errors.Join(lost...))
	requireLevel(t, samples)
}

// usage is what a server holds once a fault is over.
type usage struct{ heapMiB, memoryMiB, goroutines float64 }

func measure(t *testing.T, server *feedtest.Process) usage {
	read := func(name string) float64 { return faults.Metric(t, server.Client, name) }
	// The next collection's goal follows the live heap, whereas the heap in use is a sawtooth.
	return usage{read("go_memstats_next_gc_bytes") / (1 << 20), read("go_memstats_sys_bytes") / (1 << 20), read("go_goroutines")}
}

// requireLevel compares the peaks of the first and last thirds of the run.
func requireLevel(t *testing.T, samples []usage) {
	third := (len(samples) + 2) / 3
	early, late := peak(samples[:third]), peak(samples[len(samples)-third:])
	t.Logf("server, early and late: heap goal %.0f and %.0f MiB, memory %.0f and %.0f MiB, goroutines %.0f and %.0f",
		early.heapMiB, late.heapMiB, early.memoryMiB, late.memoryMiB, early.goroutines, late.goroutines)
	assert.LessOrEqual(t, late.heapMiB, early.heapMiB*1.5+4, "the heap grows")
	assert.LessOrEqual(t, late.goroutines, early.goroutines+25, "goroutines leak")
}

func peak(samples []usage) (top usage) {
	for _, u := range samples {
		top = usage{max(top.heapMiB, u.heapMiB), max(top.memoryMiB, u.memoryMiB), max(top.goroutines, u.goroutines)}
	}
	return top
}
