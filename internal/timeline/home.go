package timeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// A read that runs off its window fails with one of these, and starts again with a larger one.
var (
	errPartialWindow = fmt.Errorf("redis has more of it, so %w", errOpenAgain)
	errShortTimeline = fmt.Errorf("a rebuild up to the cap would have more of it, so %w", errOpenAgain)
)

// homeRead is one request's attempts to open a home timeline.
type homeRead struct {
	*Service
	user     feed.UserID
	minFetch int         // see pageReader
	want     cache.Range // what to ask Redis for
	widened  bool        // an earlier window was too small, so the reader cache's is of no use
	refill   bool        // the timeline is to be rebuilt up to the cap
}

// readHome returns what read makes of a home timeline.
func readHome[T any](ctx context.Context, h homeRead, read func(*pageReader) (T, error)) (T, error) {
	open := func(view *recent.View) (*pageReader, error) { return h.open(ctx, view) }
	return readAtOnePosition(ctx, h.log, open, func(r *pageReader) (T, error) {
		result, err := read(r)
		if errors.Is(err, errOpenAgain) {
			h.want, h.widened, h.refill = cache.Whole, true, h.refill || errors.Is(err, errShortTimeline)
		}
		return result, err
	})
}

// rangeFor is what a page asks Redis for. More ranks cost far less than a second round trip, so it allows for
// hidden posts and the repost window and, if the window will be kept, for the next two pages.
func (s *Service) rangeFor(cursor feed.Cursor, limit int) cache.Range {
	if cursor.Direction == feed.Newer { // only a read from the top can tell how far down the cursor is
		return cache.Whole
	}
	ranks := (limit + s.settings.RepostWindow + spareRanks) * 3 / 2
	if s.readers != nil {
		ranks = max(ranks, 3*limit+spareRanks)
	}
	return cache.Range{Before: min(cursor.Rank+1, feed.MaxRank), Limit: ranks} // with the cursor's own entry, for has_newer
}

// open returns a reader at view or later, on a window from the reader cache, from Redis or from a rebuild.
func (h *homeRead) open(ctx context.Context, view *recent.View) (*pageReader, error) {
	if w, ok := h.readers.get(h.user); ok && !h.widened && w.isExactAt(view) {
		h.metrics.ReaderCacheHits.Inc()
		h.metrics.TimelineHits.Inc()
		return h.newHomeReader(view, w, FromCache, true), nil
	}

	rebuildsBefore := h.completedRebuilds[h.user.Partition()].Load()
	cached, err := h.readCache(ctx, view, h.user, h.want)
	if err != nil {
		return nil, err
	}
	if cached.Status == Hit && h.refill && cached.Depth < h.settings.Cap {
		cached.Status = TooShort
	}
	if cached.Status == Hit {
		h.metrics.TimelineHits.Inc()
		w := cached.window(h.want)
		h.readers.put(w)
		return h.newHomeReader(cached.View, w, FromCache, true), nil
	}

	h.metrics.TimelineMisses.Inc()
	depth := h.InitialDepth()
	if h.refill || h.minFetch > depth {
		depth = h.settings.Cap
	}
	rebuilt, err := h.rebuildOnce(ctx, rebuildJob{h.user, depth, cached.Status, cached.checkedEpoch, rebuildsBefore})
	if err != nil {
		return nil, err
	}
	w := windowOfSnapshot(&rebuilt.snapshot)
	if view, err = h.viewForRebuilt(ctx, view, w); err != nil {
		return nil, err
	}
	h.readers.put(w)
	if rebuilt.notStored != nil {
		return h.newHomeReader(view, w, FromPostgres, false), nil
	}
	return h.newHomeReader(view, w, FromRebuild, true), nil
}

// viewForRebuilt returns a view at which a rebuilt window is exact. A rebuild is shared, so it may have
// begun before a change that this read must see, such as the user's own follow. Then it is of no use.
func (s *Service) viewForRebuilt(ctx context.Context, view *recent.View, w *window) (*recent.View, error) {
	view, err := s.log.Advance(ctx, view, w.validFrom.Position)
	if err == nil && !w.isExactAt(view) {
		err = errOpenAgain
	}
	return view, err
}

func (h *homeRead) newHomeReader(view *recent.View, w *window, origin Origin, inRedis bool) *pageReader {
	r := h.newWindowReader(view, w, h.minFetch)
	r.origin, r.readers = origin, h.readers
	r.mayRefill = inRedis && !h.refill && w.depth < h.settings.Cap
	return r
}
