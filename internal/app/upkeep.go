package app

import (
	"context"
	"time"

	"github.com/feedline/feedline/internal/job"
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
		a.every(time.Minute, "prune the moves of markers", a.Store.PruneMarkerMoves),
		a.every(time.Second, "sweep erased users", a.Store.Sweep),
		a.every(time.Second, "sweep the reposts of deleted posts", a.Store.SweepReposts),
		a.every(time.Second, "record activity", func(ctx context.Context) (int64, error) {
			return 0, a.Activity.Save(ctx, a.Store)
		}),
	}
}

// every schedules a bounded pass, which returns how many rows it dealt with. It runs again sooner if there were any.
func (a *App) every(interval time.Duration, name string, pass func(context.Context) (int64, error)) func(context.Context) {
	schedule := job.Job{Name: name, Logger: a.Logger, Interval: interval, Timeout: upkeepTimeout, LowPriority: true}
	return func(ctx context.Context) {
		schedule.Run(ctx, func(ctx context.Context) (bool, error) {
			rows, err := pass(ctx)
			return rows > 0, err
		})
	}
}
