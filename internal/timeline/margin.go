package timeline

import "sync/atomic"

const (
	narrowMargin = 2  // one entry to learn that the page is not the last, and one spare
	wideFor      = 64 // pages
)

// margin decides how many ranks to ask Redis for. Hidden posts and the repost
// window need more than a page's worth; a second trip costs far more than
// asking too much, so one page that needs them widens the next few.
type margin struct {
	wide atomic.Int32
}

func (m *margin) fetch(limit, repostWindow int) int {
	if m.wide.Load() > 0 {
		return (limit + repostWindow + narrowMargin) * 3 / 2
	}
	return limit + narrowMargin
}

func (m *margin) learn(neededMore bool) {
	if neededMore {
		m.wide.Store(wideFor)
	} else if m.wide.Load() > 0 {
		m.wide.Add(-1)
	}
}
