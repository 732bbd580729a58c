package timeline

import "sync/atomic"

const (
	spareRanks  = 2  // one to learn that the page is not the last, and one in case a post is hidden
	largerPages = 64 // how many pages fetch more after one has needed it
)

// fetchSize decides how many ranks a page asks Redis for. Hidden posts and the repost
// window need more than a page's worth. A second round trip costs far more than asking
// for too much, so after one page has needed more, the next few ask for more at once.
type fetchSize struct {
	largerFor atomic.Int32
}

func (f *fetchSize) forPage(limit, repostWindow int) int {
	if f.largerFor.Load() > 0 {
		return (limit + repostWindow + spareRanks) * 3 / 2
	}
	return limit + spareRanks
}

// record notes how many candidates a page had to examine.
func (f *fetchSize) record(limit, examined int) {
	if examined > limit+spareRanks {
		f.largerFor.Store(largerPages)
	} else if f.largerFor.Load() > 0 {
		f.largerFor.Add(-1)
	}
}
