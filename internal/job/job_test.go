package job

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// These tests run on synctest's simulated clock, so their waits take no time and their times are exact.

const ms = time.Millisecond

var errDown = errors.New("down")

// result is what a scripted pass does.
type result struct {
	took time.Duration
	more bool
	err  error
}

// play runs one pass for each result, and returns when each began and what was logged.
func play(t *testing.T, j Job, script ...result) (starts []time.Duration, log string) {
	var out strings.Builder
	j.Name, j.Logger = "work", slog.New(slog.NewTextHandler(&out, nil))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	began := time.Now()
	j.Run(ctx, func(ctx context.Context) (bool, error) {
		if len(starts) == len(script) {
			cancel()
			return false, ctx.Err()
		}
		r := script[len(starts)]
		starts = append(starts, time.Since(began))
		select {
		case <-time.After(r.took):
			return r.more, r.err
		case <-ctx.Done():
			return false, ctx.Err()
		}
	})
	return starts, out.String()
}

func TestWhenPassesStart(t *testing.T) {
	script := []result{{took: 5 * ms}, {took: 5 * ms, more: true}, {took: 5 * ms, more: true, err: errDown}, {took: 50 * ms}, {}}
	for name, c := range map[string]struct {
		job  Job
		want []time.Duration
	}{
		"by default":   {Job{}, []time.Duration{0, 25 * ms, 30 * ms, 55 * ms, 125 * ms}},
		"fixed rate":   {Job{FixedRate: true}, []time.Duration{0, 20 * ms, 25 * ms, 45 * ms, 95 * ms}},
		"low priority": {Job{LowPriority: true}, []time.Duration{20 * ms, 45 * ms, 55 * ms, 80 * ms, 150 * ms}},
		"a timeout":    {Job{Timeout: 10 * ms}, []time.Duration{0, 25 * ms, 30 * ms, 55 * ms, 85 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.job.Interval = 20 * ms
				starts, _ := play(t, c.job, script...)
				require.Equal(t, c.want, starts)
			})
		})
	}
}

func TestBackOffGrowsToItsLimitAndResetsOnSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := result{err: errDown}
		starts, _ := play(t, Job{Interval: 10 * ms, MaxBackOff: 80 * ms}, failed, failed, failed, failed, failed, result{}, failed, result{})
		for i, want := range []time.Duration{20 * ms, 40 * ms, 80 * ms, 80 * ms, 80 * ms, 10 * ms, 20 * ms} {
			require.InEpsilon(t, want, starts[i+1]-starts[i], 0.501, "wait %d, give or take its jitter", i)
		}
	})
}

func TestAnOutageIsLoggedOnceAndShutdownIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := []result{{}, {err: errDown}, {err: errDown}, {}, {}}
		_, log := play(t, Job{Interval: ms}, script...)
		require.Regexp(t, `^.*WARN msg="cannot work" error=down\n.*INFO msg="can work again"\n$`, log)
		_, log = play(t, Job{Interval: ms, FailureLevel: slog.LevelError}, script...)
		require.Contains(t, log, `ERROR msg="cannot work"`)
	})
}

func TestWakeStartsAPassUnlessPassesAreFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wake := make(chan struct{}, 1)
		for _, at := range []time.Duration{3 * ms, 6 * ms} {
			time.AfterFunc(at, func() { wake <- struct{}{} })
		}
		starts, _ := play(t, Job{Interval: 20 * ms, Wake: wake}, result{}, result{err: errDown}, result{}, result{}, result{})
		require.Equal(t, []time.Duration{0, 3 * ms, 23 * ms, 23 * ms, 43 * ms}, starts)
	})
}
