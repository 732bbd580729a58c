package timeline

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
)

// CreatePost stores a post, with a generated id if it has none. Repeating it changes nothing.
func (s *Service) CreatePost(ctx context.Context, d feed.Draft) (store.Written, error) {
	if err := d.Check(time.Now()); err != nil {
		return store.Written{}, err
	}
	if d.ID == "" {
		d.ID = feed.PostID(uuid.Must(uuid.NewV7()).String())
	}
	w, err := s.store.CreatePost(ctx, d)
	s.log.Expect(w.Position)
	return w, err
}

// EditPost replaces a post's text or data. The post keeps its place.
func (s *Service) EditPost(ctx context.Context, e feed.Edit) (store.Written, error) {
	if err := e.Check(); err != nil {
		return store.Written{}, err
	}
	w, err := s.store.EditPost(ctx, e)
	s.log.Expect(w.Position)
	return w, err
}

// DeletePost removes a post, and with it its reposts, from every timeline.
func (s *Service) DeletePost(ctx context.Context, id feed.PostID) (feed.Position, error) {
	return s.wrote(s.store.DeletePost(ctx, id))
}

// wrote makes the next read in this process see a write.
func (s *Service) wrote(position feed.Position, err error) (feed.Position, error) {
	s.log.Expect(position)
	return position, err
}

// Sync makes the next read in this process see every write committed so far, on any server.
func (s *Service) Sync(ctx context.Context) error {
	_, err := s.log.Await(ctx, feed.Forever)
	return err
}

// Post returns one live post.
func (s *Service) Post(ctx context.Context, id feed.PostID) (feed.Entry, error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return feed.Entry{}, err
	}
	e, _, err := s.find(ctx, view, id)
	if err == nil && e.Gone() {
		err = store.ErrPostGone
	}
	return e, err
}

// find returns a post or its tombstone, and a view that has reached it.
func (s *Service) find(ctx context.Context, view *recent.View, id feed.PostID) (feed.Entry, *recent.View, error) {
	rank, position, err := s.store.Locate(ctx, view.Point, id)
	if err != nil {
		return feed.Entry{}, nil, err
	}
	if view, err = s.catchUp(ctx, view, position); err != nil {
		return feed.Entry{}, nil, err
	}
	found, err := view.Hydrate(ctx, nil, []feed.Rank{rank})
	if err != nil {
		return feed.Entry{}, nil, err
	}
	if found[0].Post == nil { // the database has just been restored
		return feed.Entry{}, nil, store.ErrPostUnknown
	}
	return found[0], view, nil
}
