package app

import (
	"github.com/feedline/feedline/internal/ops"
)

// Jobs returns the operator's jobs.
func (a *App) Jobs() *ops.Jobs {
	return &ops.Jobs{Store: a.Store, Cache: a.Cache, Log: a.Log, Timelines: a.Timelines, Writer: a.Writer, Config: a.Config}
}
