package timeline

import (
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// window is a stretch of a home timeline, from Redis or from a rebuild, with what is needed to bring it
// up to date. It never changes. It gives exact pages at any view from validFrom on that can complete it.
type window struct {
	viewer    feed.Viewer
	coverage  recent.Coverage
	validFrom feed.Point

	ranks  []feed.Rank // ascending, with no gap from the first up to before
	before feed.Rank
	more   bool // Redis may have lower ranks
	depth  int  // how many ranks the timeline's rebuild asked for
}

func windowOfSnapshot(s *feed.Snapshot) *window {
	return &window{
		viewer: s.Viewer, coverage: recent.Coverage{Built: s.Built.Position}, validFrom: s.Built,
		ranks: s.Ranks, before: feed.MaxRank, depth: s.Depth,
	}
}

func (w *window) isExactAt(view *recent.View) bool {
	return view.Generation == w.validFrom.Generation && view.Position >= w.validFrom.Position && view.CanComplete(&w.viewer, w.coverage)
}

func (w *window) floor() feed.Rank {
	if len(w.ranks) == 0 {
		return w.before
	}
	return w.ranks[0]
}

// answer returns the first ranks of a span, in a slice that the caller may change.
func (w *window) answer(span feed.Span) feed.Candidates {
	return feed.Candidates{Ranks: span.Of(w.ranks), Floor: w.floor()}
}

// extended returns the window with the ranks that Postgres had just below it, as of at or later.
func (w *window) extended(below batch, at feed.Point) *window {
	ranks := append(make([]feed.Rank, 0, len(below.ranks)+1+len(w.ranks)), below.ranks...)
	if below.last {
		ranks = append(ranks, feed.MinRank)
	}
	slices.Reverse(ranks)
	ranks = append(ranks, w.ranks...)
	longer := *w
	longer.ranks, longer.validFrom = ranks, at
	return &longer
}
