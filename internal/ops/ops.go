// Package ops holds the operator's jobs. Each is one bounded pass that returns
// counts, is safe to interrupt, and may run beside live traffic.
package ops

import (
	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/timeline"
	"github.com/feedline/feedline/internal/writer"
)

// Jobs runs them against one Feedline.
type Jobs struct {
	Store     *store.Store
	Cache     *cache.Cache
	Log       *recent.Log
	Writer    *writer.Service
	Timelines *timeline.Service
	Config    config.Config
}
