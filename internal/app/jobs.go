package app

import (
	"context"

	"github.com/cenkalti/backoff/v5"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/ops"
)

// Jobs returns the operator's jobs.
func (a *App) Jobs() *ops.Jobs {
	return &ops.Jobs{Store: a.Store, Cache: a.Cache, Timelines: a.Timelines, Config: a.Config}
}

// advise says once, when Redis answers, if one of its settings wastes memory. It changes none.
func (a *App) advise(ctx context.Context) {
	packing, err := backoff.Retry(ctx, func() (cache.Packing, error) { return a.Cache.Packing(ctx) })
	if advice := packing.Advice(); err == nil && advice != "" {
		a.Logger.Warn("Redis could use far less memory", "advice", advice)
	}
}
