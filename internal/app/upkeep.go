package app

import (
	"context"
	"time"
)

const upkeepTimeout = 30 * time.Second

// upkeep is the routine work that every server does, so that none needs cron.
// Redis expires idle timelines by itself.
func (a *App) upkeep() []func(context.Context) {
	keep := a.Config.LogRetention
	pruneInterval := min(keep/2, a.Config.TimelineTTL/2, 10*time.Second)
	return []func(context.Context){
		a.every(pruneInterval, "prune the change log", func(ctx context.Context) (int64, error) {
			return a.Store.Prune(ctx, keep)
		}),
		a.every(pruneInterval, "prune the records of erasures and imports", func(ctx context.Context) (int64, error) {
			return a.Store.PruneRecords(ctx, a.Config.TimelineTTL)
		}),
		a.every(time.Second, "sweep erased users", a.Store.Sweep),
		a.every(time.Second, "sweep the reposts of deleted posts", a.Store.SweepReposts),
		a.every(time.Second, "record activity", func(ctx context.Context) (int64, error) {
			return 0, a.Activity.Save(ctx, a.Store)
		}),
	}
}

// every schedules a bounded pass, and repeats it sooner while it finds work
// to do. A pass that keeps failing is logged once.
func (a *App) every(interval time.Duration, job string, pass func(context.Context) (int64, error)) func(context.Context) {
	return func(ctx context.Context) {
		for wait, failing := interval, false; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			began := time.Now()
			bounded, cancel := context.WithTimeout(ctx, upkeepTimeout)
			done, err := pass(bounded)
			cancel()
			if err != nil && !failing && ctx.Err() == nil {
				a.Logger.Warn("cannot "+job, "error", err)
			}
			if wait, failing = interval, err != nil; done > 0 {
				wait = min(interval, time.Since(began)) // leaves Postgres half of the time
			}
		}
	}
}
