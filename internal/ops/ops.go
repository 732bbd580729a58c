// Package ops holds the operator's jobs. Each is one bounded pass that returns
// counts, is safe to interrupt, and may run beside live traffic.
package ops

import (
	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/timeline"
)

// Jobs runs them against one Feedline.
type Jobs struct {
	Store     *store.Store
	Cache     *cache.Cache
	Timelines *timeline.Service
	Config    config.Config
}
