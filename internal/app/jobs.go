package app

import (
	"github.com/feedline/feedline/internal/ops"
)

// Jobs returns the operator's jobs.
func (a *App) Jobs() *ops.Jobs {
	return &ops.Jobs{Store: a.Store, Cache: a.Cache, Timelines: a.Timelines, Config: a.Config}
}
