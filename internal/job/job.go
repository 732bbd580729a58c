// Package job runs background work. A Job repeats a bounded pass on a schedule,
// and a Shared job also divides the work among all the processes that run it.
package job

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Pass does a bounded amount of work, and reports whether more is waiting.
type Pass func(ctx context.Context) (more bool, err error)

// Job is the schedule of a Pass. Name, Logger and Interval are required.
type Job struct {
	Name         string // a verb phrase, which the log shows as "cannot <Name>"
	Logger       *slog.Logger
	FailureLevel slog.Leveler // of that line; the default is a warning

	Interval   time.Duration // between passes, unless more work is waiting
	Timeout    time.Duration // of one pass; 0 for none
	MaxBackOff time.Duration // if set, the wait doubles after each failure, up to about this

	// FixedRate counts Interval from the start of a pass instead of from its end.
	FixedRate bool
	// LowPriority delays the first pass by Interval. While more work is waiting, the job
	// rests for as long as its last pass took, which leaves others half of the time.
	LowPriority bool
	// Wake starts a pass at once. It is ignored while passes are failing,
	// so that impatient callers cannot flood a service that is down.
	Wake <-chan struct{}
}

// Run repeats pass until ctx ends. It logs one line when passes start to fail, and one when they recover.
func (j Job) Run(ctx context.Context, pass Pass) {
	retry := backoff.NewExponentialBackOff()
	retry.InitialInterval, retry.Multiplier, retry.MaxInterval = 2*j.Interval, 2, j.MaxBackOff
	timer := time.NewTimer(0)
	defer timer.Stop()
	if j.LowPriority {
		timer.Reset(j.Interval)
	}
	for failing := false; j.await(ctx, timer, failing); {
		began := time.Now()
		more, err := j.runOnce(ctx, pass)
		if ctx.Err() != nil {
			return
		}
		switch {
		case err != nil && !failing:
			j.Logger.Log(ctx, cmp.Or[slog.Leveler](j.FailureLevel, slog.LevelWarn).Level(), "cannot "+j.Name, "error", err)
		case err == nil && failing:
			j.Logger.Info("can " + j.Name + " again")
			retry.Reset()
		}
		if failing = err != nil; failing && j.MaxBackOff > 0 {
			timer.Reset(retry.NextBackOff())
		} else {
			timer.Reset(j.pause(time.Since(began), more && !failing))
		}
	}
}

// await blocks until the next pass is due, and reports false if ctx ends first.
func (j Job) await(ctx context.Context, timer *time.Timer, failing bool) bool {
	wake := j.Wake
	if failing {
		wake = nil
	}
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
	return ctx.Err() == nil
}

func (j Job) runOnce(ctx context.Context, pass Pass) (more bool, err error) {
	if j.Timeout == 0 {
		return pass(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, j.Timeout)
	defer cancel()
	return pass(ctx)
}

// pause is how long to wait after a pass that ran for took.
func (j Job) pause(took time.Duration, more bool) time.Duration {
	switch {
	case more && j.LowPriority:
		return min(j.Interval, took)
	case more:
		return 0
	case j.FixedRate:
		return j.Interval - took
	}
	return j.Interval
}
