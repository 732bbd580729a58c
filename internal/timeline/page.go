package timeline

import (
	"context"
	"errors"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Page sizes.
const (
	DefaultLimit = 50
	MaxLimit     = 200
)

// spareRanks are fetched beyond a page: one to learn that it is not the last, and one in case a post is hidden.
const spareRanks = 2

// Page is a stretch of a timeline as of one position.
type Page struct {
	Entries  []feed.Entry // newest first
	Older    *feed.Cursor // nil at the end of history
	Newer    feed.Cursor
	HasNewer bool

	Origin   Origin
	Timeline feed.Timeline
	Viewer   feed.Viewer
	At       feed.Point
}

// Home returns up to limit entries of the user's home timeline beyond cursor.
func (s *Service) Home(ctx context.Context, user feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	return s.home(ctx, user, cursor, limit, 0)
}

func (s *Service) home(ctx context.Context, user feed.UserID, cursor feed.Cursor, limit, maxExamined int) (Page, error) {
	h := homeRead{Service: s, user: user, minFetch: limit + spareRanks, want: s.rangeFor(cursor, limit)}
	return readHome(ctx, h, func(r *pageReader) (Page, error) {
		r.maxExamined = maxExamined
		return r.page(ctx, cursor, limit)
	})
}

const maxAttempts = 16

var (
	errOpenAgain = errors.New("the timeline must be opened again")
	errUnsettled = feed.Errorf(feed.CodeOverloaded, "the timeline is changing faster than it can be read: retry shortly")
)

// readAtOnePosition opens a reader at the current view of the log, and returns what read makes of it.
//
// The result must be true of a single position, but Postgres keeps only its latest
// state. So a read that meets a later change, such as a post deleted since the view, starts
// again from that change: leaving the post out would give a page that never existed.
func readAtOnePosition[T any](ctx context.Context, log *recent.Log, open func(*recent.View) (*pageReader, error), read func(*pageReader) (T, error)) (none T, err error) {
	view, err := log.Current(ctx)
	if err != nil {
		return none, err
	}
	for range maxAttempts {
		var result T
		r, err := open(view)
		if err == nil {
			result, err = read(r)
		}
		if errors.Is(err, errOpenAgain) {
			// Keep the view if possible: any rebuild that begins from now on is new enough for it.
			if latest := log.Latest(); latest.Generation != view.Generation {
				view = latest
			}
			continue
		}
		if err != nil || r.exactFrom <= r.view.Position {
			return result, err
		}
		if view, err = log.CatchUp(ctx, r.exactFrom); err != nil {
			return none, err
		}
	}
	return none, errUnsettled
}

func (r *pageReader) page(ctx context.Context, cursor feed.Cursor, limit int) (_ Page, err error) {
	page := Page{Timeline: r.timeline, At: r.view.Point}
	if cursor.Direction == feed.Older { // first, so that no page is held in memory while this waits for Postgres
		if page.HasNewer, err = r.hasEntryFrom(ctx, cursor.Rank); err != nil {
			return Page{}, err
		}
	}
	entries, rest, err := r.take(ctx, cursor, limit)
	if err == nil {
		page.Entries, err = r.withBodies(ctx, entries)
	}
	if err != nil {
		return Page{}, err
	}
	if cursor.Direction == feed.Older {
		page.setCursorsGoingOlder(cursor, rest)
	} else {
		slices.Reverse(page.Entries)
		page.setCursorsGoingNewer(cursor, rest)
		page.HasNewer = rest != nil
	}
	page.Viewer, page.Origin = r.viewer, r.origin
	return page, nil
}

func (p *Page) setCursorsGoingOlder(from feed.Cursor, rest *feed.Cursor) {
	p.Older = rest
	p.Newer = feed.Cursor{Direction: feed.Newer, Rank: min(max(from.Rank-1, feed.MinRank), feed.Rank(p.At.Position)), Seen: p.At.Position}
	if len(p.Entries) > 0 {
		p.Newer.Rank = p.Entries[0].Rank
	}
}

func (p *Page) setCursorsGoingNewer(from feed.Cursor, rest *feed.Cursor) {
	p.Older = &feed.Cursor{Direction: feed.Older, Rank: min(from.Rank+1, feed.MaxRank)}
	// Seen does not advance, because a refresh shows no edits or deletes of the posts that the client already holds.
	p.Newer = feed.Cursor{Direction: feed.Newer, Rank: from.Rank, Seen: min(from.Seen, p.At.Position)}
	if len(p.Entries) > 0 {
		p.Newer.Rank, p.Older.Rank = p.Entries[0].Rank, p.Entries[len(p.Entries)-1].Rank
	}
	if rest != nil { // it lies past the entries if the walk gave up among hidden posts
		p.Newer.Rank = rest.Rank
	}
}

// hasEntryFrom reports whether the timeline has an entry at or above rank.
func (r *pageReader) hasEntryFrom(ctx context.Context, rank feed.Rank) (bool, error) {
	if rank > feed.Rank(r.view.Position) {
		return false, nil
	}
	// Nearly always the entry at rank, which ended the page before, is still there.
	found, err := r.hydrate(ctx, nil, []feed.Rank{rank})
	if err != nil {
		return false, err
	}
	if r.judge(found[0]) == feed.Visible && found[0].Original == nil {
		return true, nil
	}
	_, rest, err := r.take(ctx, feed.Cursor{Direction: feed.Newer, Rank: max(rank-1, feed.MinRank)}, 0)
	return rest != nil, err
}
