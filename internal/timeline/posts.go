package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Post returns one post, as an anonymous visitor sees it.
func (s *Service) Post(ctx context.Context, id feed.PostID) (feed.Entry, error) {
	if err := s.postReads.Enter(ctx); err != nil {
		return feed.Entry{}, err
	}
	defer s.postReads.Leave()
	view, err := s.log.Current(ctx)
	if err != nil {
		return feed.Entry{}, err
	}
	e, _, err := s.find(ctx, view, id)
	if err == nil && new(feed.Viewer).MaySee(e) != feed.Visible {
		err = feed.ErrPostGone
	}
	return e, err
}

// Visible returns the entries at ranks that the viewer sees in the timeline, the repost window aside.
func (s *Service) Visible(ctx context.Context, view *recent.View, timeline feed.Timeline, viewer feed.Viewer, ranks []feed.Rank) ([]feed.Entry, error) {
	r := s.newReader(view, timeline, viewer, 0)
	entries, err := r.hydrate(ctx, nil, ranks)
	if err != nil {
		return nil, err
	}
	return r.withBodies(ctx, r.keepVisible(entries))
}

// find returns a post or its tombstone, and a view that has reached it.
func (s *Service) find(ctx context.Context, view *recent.View, id feed.PostID) (feed.Entry, *recent.View, error) {
	rank, position, err := s.store.Locate(ctx, view.Point, id)
	if err != nil {
		return feed.Entry{}, nil, err
	}
	if view, err = s.log.Advance(ctx, view, position); err != nil {
		return feed.Entry{}, nil, err
	}
	found, err := view.Hydrate(ctx, nil, []feed.Rank{rank}, recent.Hydration{})
	if err != nil {
		return feed.Entry{}, nil, err
	}
	if found[0].Post == nil { // the database has just been restored
		return feed.Entry{}, nil, feed.ErrPostUnknown
	}
	return found[0], view, nil
}
