package timeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Page sizes.
const (
	DefaultLimit = 50
	MaxLimit     = 200
)

// Page is a stretch of a timeline as of one position.
type Page struct {
	Entries  []feed.Entry // newest first
	Older    *feed.Cursor // nil at the end of history
	Newer    feed.Cursor
	HasNewer bool
	Source   Source
	Reader   feed.Reader
	At       feed.Point
}

// Home returns up to limit entries of the user's timeline beyond cursor.
func (s *Service) Home(ctx context.Context, user feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	return consistently(ctx, s, func(view *recent.View) (Page, *reading, error) {
		r, err := s.open(ctx, view, user, cursor.Span(s.margin.fetch(limit, s.cfg.RepostWindow)))
		if err != nil {
			return Page{}, nil, err
		}
		page, err := r.page(ctx, cursor, limit)
		s.margin.learn(r.hydrated > limit+narrowMargin)
		return page, r, err
	})
}

// PostsBy pages one author's posts, replies and reposts.
func (s *Service) PostsBy(ctx context.Context, author feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	return consistently(ctx, s, func(view *recent.View) (Page, *reading, error) {
		key, err := s.store.KeyOf(ctx, view.Point, author)
		if err != nil {
			return Page{}, nil, err
		}
		// It is the timeline of someone who follows nobody, with no repost window.
		r := &reading{
			service: s, view: view, source: FromPostgres, floor: feed.MaxRank, fetch: limit + narrowMargin,
			reader: feed.Reader{Key: key, Follows: feed.NewKeySet([]feed.UserKey{key})},
		}
		page, err := r.page(ctx, cursor, limit)
		return page, r, err
	})
}

const maxReads = 16

// consistently runs read at the current view. A post deleted since that view
// can no longer be shown, and leaving it out would give a page that existed at
// no position, so the read starts over from the delete.
func consistently[T any](ctx context.Context, s *Service, read func(*recent.View) (T, *reading, error)) (none T, err error) {
	view, err := s.log.Current(ctx)
	for try := 0; err == nil && try < maxReads; try++ {
		result, r, failure := read(view)
		if failure != nil || r.restartAt <= r.view.Position {
			return result, failure
		}
		view, err = s.log.Await(ctx, r.restartAt)
	}
	return none, cmp.Or(err, errUnsettled)
}

func (r *reading) page(ctx context.Context, cursor feed.Cursor, limit int) (Page, error) {
	entries, rest, err := r.take(ctx, cursor, limit)
	if err != nil {
		return Page{}, err
	}
	page := Page{Entries: entries, Reader: r.reader, At: r.view.Point}
	if cursor.Direction == feed.Older {
		page.Older, page.Newer.Seen = rest, page.At.Position
		page.Newer.Rank = min(max(cursor.Rank-1, feed.MinRank), feed.Rank(page.At.Position))
		if len(entries) > 0 {
			page.Newer.Rank = entries[0].Rank
		}
		page.HasNewer, err = r.anyFrom(ctx, cursor.Rank)
	} else {
		slices.Reverse(entries)
		page.Newer.Seen = min(cursor.Seen, page.At.Position) // a refresh tells nothing of the posts already held
		page.Older = &feed.Cursor{Direction: feed.Older, Rank: min(cursor.Rank+1, feed.MaxRank)}
		page.Newer.Rank, page.HasNewer = cursor.Rank, rest != nil
		if len(entries) > 0 {
			page.Newer.Rank, page.Older.Rank = entries[0].Rank, entries[len(entries)-1].Rank
		}
		if rest != nil {
			page.Newer.Rank = rest.Rank
		}
	}
	page.Newer.Direction, page.Source = feed.Newer, r.source
	return page, err
}

// anyFrom reports whether the timeline has an entry at or above rank. Nearly
// always the one at rank, which ended the page before, is still there.
func (r *reading) anyFrom(ctx context.Context, rank feed.Rank) (bool, error) {
	if rank > feed.Rank(r.view.Position) {
		return false, nil
	}
	last, err := r.hydrate(ctx, nil, []feed.Rank{rank})
	if err != nil {
		return false, err
	}
	if feed.Judge(&r.reader, last[0], nil) == feed.Visible && last[0].Original == nil {
		return true, nil
	}
	_, rest, err := r.take(ctx, feed.Cursor{Direction: feed.Newer, Rank: max(rank-1, feed.MinRank)}, 0)
	return rest != nil, err
}
