package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Origin says where a page's candidates came from. The posts are the same whichever it is.
type Origin string

// The origins. A page that needed Postgres for any part counts as from there.
const (
	FromCache    Origin = "cache"
	FromRebuild  Origin = "rebuild"
	FromPostgres Origin = "postgres"
)

// pageReader is one request's access to one timeline, for one viewer, at one position of the log.
type pageReader struct {
	store       Store
	view        *recent.View
	timeline    feed.Timeline
	viewer      feed.Viewer
	maxExamined int // if set, a read that needs more candidates fails with errLongRead
	minFetch    int // the fewest candidates worth asking a store for

	// From floor up, candidates come from window, if there is one, and from the changes that it lacks. Below it they come from Postgres.
	window    *window
	floor     feed.Rank
	mayRefill bool         // whether to have the timeline rebuilt up to the cap, rather than go on in Postgres
	readers   *readerCache // takes the window if Postgres lengthens it

	origin    Origin
	examined  int           // candidates judged so far
	exactFrom feed.Position // if this is past the view, the read has met a later change and must start again
	deadline  time.Time     // set once one batch of candidates has not been enough
}

// newReader returns a reader that gets every candidate from Postgres.
func (s *Service) newReader(view *recent.View, timeline feed.Timeline, viewer feed.Viewer, minFetch int) *pageReader {
	return &pageReader{store: s.store, view: view, timeline: timeline, viewer: viewer, minFetch: minFetch, floor: feed.MaxRank, origin: FromPostgres}
}

// newWindowReader returns a reader of a home timeline.
func (s *Service) newWindowReader(view *recent.View, w *window, minFetch int) *pageReader {
	r := s.newReader(view, feed.HomeTimeline(&w.viewer, s.settings.RepostWindow), w.viewer, minFetch)
	r.window, r.floor = w, w.floor()
	return r
}

// hydrate appends an entry for each rank, ready to be judged. A large post may lack its body.
func (r *pageReader) hydrate(ctx context.Context, entries []feed.Entry, ranks []feed.Rank) ([]feed.Entry, error) {
	first := len(entries)
	entries, err := r.view.Hydrate(ctx, entries, ranks, recent.Hydration{Viewer: r.viewer.ID, SkipLargeBodies: true})
	if err != nil || !r.viewer.ManyBlockers {
		return entries, err
	}
	return entries, r.findBlockers(ctx, r.keepVisible(slices.Clone(entries[first:])))
}

// withBodies makes visible entries ready to send. It leaves out a post that has been deleted since it was judged.
func (r *pageReader) withBodies(ctx context.Context, entries []feed.Entry) ([]feed.Entry, error) {
	if !slices.ContainsFunc(entries, feed.Entry.LacksBody) {
		return entries, nil
	}
	ranks := make([]feed.Rank, len(entries))
	for i, e := range entries {
		ranks[i] = e.Rank
	}
	clear(entries) // or a read that waits for its turn would keep the bodies that it has
	entries, err := r.view.Hydrate(ctx, entries[:0], ranks, recent.Hydration{Viewer: r.viewer.ID})
	for _, e := range entries {
		r.exactFrom = max(r.exactFrom, e.DeletedAt())
	}
	return r.keepVisible(entries), err
}

// findBlockers asks Postgres which of the people in entries block a viewer who has too
// many blockers to cache. The cost depends on the page, however many blockers there are.
func (r *pageReader) findBlockers(ctx context.Context, entries []feed.Entry) error {
	if !r.viewer.ManyBlockers {
		return nil
	}
	possible := r.viewer.PossibleBlockers(entries)
	if len(possible) == 0 {
		return nil
	}
	blockers, err := r.store.BlockersAmong(ctx, r.view.Point, feed.User{Key: r.viewer.Key, ID: r.viewer.ID}, possible)
	if len(blockers.Items) > 0 {
		r.viewer.Blocked = feed.NewKeySet(append(blockers.Items, r.viewer.Blocked.Keys()...))
	}
	r.exactFrom = max(r.exactFrom, blockers.ExactFrom)
	return err
}

func (r *pageReader) judge(e feed.Entry) feed.Verdict { return feed.Judge(&r.timeline, &r.viewer, e) }

func (r *pageReader) keepVisible(entries []feed.Entry) []feed.Entry {
	return slices.DeleteFunc(entries, func(e feed.Entry) bool { return r.judge(e) != feed.Visible })
}

const readTimeout = 10 * time.Second

// checkDeadline stops a read that goes on and on. The clock starts at the first call, so a usual page never reads it.
func (r *pageReader) checkDeadline(ctx context.Context) error {
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(readTimeout)
	} else if time.Now().After(r.deadline) {
		return feed.Errorf(feed.CodeOverloaded, "the page took too long to fill: retry shortly")
	}
	return ctx.Err()
}
