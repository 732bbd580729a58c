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

// storedRanks is the newest part of a timeline, in Redis or just rebuilt.
type storedRanks interface {
	// ranks answers a span. The caller may change the result.
	ranks(ctx context.Context, span feed.Span) feed.Candidates
}

// pageReader is one request's access to one timeline, for one viewer, at one position of the log.
type pageReader struct {
	store       Store
	view        *recent.View
	timeline    feed.Timeline
	viewer      feed.Viewer
	maxExamined int // if set, a read that needs more candidates fails with errLongRead
	minFetch    int // the fewest candidates worth asking a store for

	// From floor up, candidates come from stored and from the changes that coverage lacks. Below it they come from Postgres.
	stored   storedRanks
	coverage recent.Coverage
	floor    feed.Rank

	origin    Origin
	examined  int           // candidates judged so far
	exactFrom feed.Position // if this is past the view, the read has met a later change and must start again
	deadline  time.Time     // set once one batch of candidates has not been enough
}

// newReader returns a reader that gets every candidate from Postgres.
func (s *Service) newReader(view *recent.View, timeline feed.Timeline, viewer feed.Viewer, minFetch int) *pageReader {
	return &pageReader{store: s.store, view: view, timeline: timeline, viewer: viewer, minFetch: minFetch, floor: feed.MaxRank, origin: FromPostgres}
}

func (r *pageReader) useStored(stored storedRanks, coverage recent.Coverage, floor feed.Rank, origin Origin) {
	r.stored, r.coverage, r.floor, r.origin = stored, coverage, floor, origin
}

// batch is the first ranks of a span that may be in the timeline, in walking order and with no gap.
type batch struct {
	ranks []feed.Rank
	last  bool // the span has no others
}

// candidates returns the next batch of a span.
func (r *pageReader) candidates(ctx context.Context, span feed.Span) (batch, error) {
	ranks := r.aboveFloor(ctx, span)
	b := batch{ranks, len(ranks) < span.Limit}

	// floor: below it, the same span goes on in Postgres.
	if crossesFloor := span.After+1 < r.floor; crossesFloor {
		if span.Direction == feed.Older && len(ranks) > 0 {
			return batch{ranks, false}, nil // these may fill the page; if not, the next span starts at the floor
		}
		answer, err := r.store.Ranks(ctx, r.view.Point, r.viewer.ID, r.timeline.SourcesFor(&r.viewer), span)
		if err != nil {
			return batch{}, err
		}
		r.origin, r.exactFrom = FromPostgres, max(r.exactFrom, answer.ExactFrom)
		b = batch{answer.Items, len(answer.Items) < span.Limit}
	}

	// Either store may be ahead of the view. A newer cursor must not pass those ranks, or it would skip their posts.
	if span.Direction == feed.Newer {
		if i, _ := slices.BinarySearch(b.ranks, feed.Rank(r.view.Position)+1); i < len(b.ranks) {
			return batch{b.ranks[:i], true}, nil
		}
	}
	return b, nil
}

// aboveFloor merges the stored ranks of span with the recent ones. Either may raise the floor.
func (r *pageReader) aboveFloor(ctx context.Context, span feed.Span) []feed.Rank {
	startsAbove := span.Before > r.floor
	if span.Direction == feed.Newer {
		startsAbove = span.After+1 >= r.floor
	}
	if r.stored == nil || !startsAbove {
		return nil
	}
	merged := r.view.Merge(r.stored.ranks(ctx, span), span, r.timeline.Sources, r.coverage)
	r.floor = max(r.floor, merged.Floor)
	return slices.DeleteFunc(merged.Ranks, func(rank feed.Rank) bool { return rank < r.floor })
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
