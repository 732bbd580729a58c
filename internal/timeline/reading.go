package timeline

import (
	"context"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Source says where a page's candidates came from.
type Source string

// The sources. A page that needed Postgres for any part counts as from there.
const (
	FromCache    Source = "cache"
	FromRebuild  Source = "rebuild"
	FromPostgres Source = "postgres"
)

// reading is one request's access to one timeline at one position.
type reading struct {
	service *Service
	view    *recent.View
	user    feed.UserID // whose timeline it is, or "" for an author's page
	reader  feed.Reader
	window  int // of reposts
	fetch   int // the fewest candidates worth asking a store for

	// stored answers a span from the cached or rebuilt timeline, which holds
	// the log up to basis and is complete from the floor it returns.
	stored func(context.Context, feed.Span) ([]feed.Rank, feed.Rank)
	basis  recent.Basis
	floor  feed.Rank // the highest floor met so far

	source    Source
	hydrated  int
	restartAt feed.Position // the latest change that the read has run into, and cannot leave out
	deadline  time.Time     // set once one step has not been enough
}

const readingTimeout = 10 * time.Second

func (r *reading) inTime(ctx context.Context) error {
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(readingTimeout)
	} else if time.Now().After(r.deadline) {
		return feed.Errorf(feed.CodeOverloaded, "the page took too long to fill: retry shortly")
	}
	return ctx.Err()
}

// candidates returns the first ranks of span that may be in the timeline, in
// walking order and with no gap. last is true if the span has no others.
func (r *reading) candidates(ctx context.Context, span feed.Span) (ranks []feed.Rank, last bool, err error) {
	if r.covers(span) {
		stored, storedFloor := r.stored(ctx, span)
		merged, pulledFloor := r.view.Merge(stored, span, &r.reader, r.basis)
		r.floor = max(r.floor, storedFloor, pulledFloor)
		ranks = slices.DeleteFunc(merged, func(rank feed.Rank) bool { return rank < r.floor })
	}
	// floor: below it, the same span goes on in Postgres.
	reachesFloor := span.After+1 < r.floor
	if reachesFloor && (len(ranks) == 0 || span.Direction == feed.Newer) {
		r.source, reachesFloor = FromPostgres, false
		var forgotten feed.Position
		if ranks, forgotten, err = r.service.store.Ranks(ctx, r.view.Point, r.user, r.reader.Authors(), span); err != nil {
			return nil, false, err
		}
		r.restartAt = max(r.restartAt, forgotten)
	}
	last = len(ranks) < span.Limit && !reachesFloor
	if span.Direction == feed.Newer { // a store may be ahead of the view, and a cursor must not be
		if i, _ := slices.BinarySearch(ranks, feed.Rank(r.view.Position)+1); i < len(ranks) {
			return ranks[:i], true, nil
		}
	}
	return ranks, last, nil
}

// covers reports whether span begins above every floor met so far.
func (r *reading) covers(span feed.Span) bool {
	if span.Direction == feed.Older {
		return span.Before > r.floor
	}
	return span.After+1 >= r.floor && r.floor < feed.MaxRank
}

func (r *reading) noteDeletes(e feed.Entry) {
	for _, p := range [...]*feed.Post{e.Post, e.Original} {
		if p != nil {
			r.restartAt = max(r.restartAt, p.Deleted)
		}
	}
}
