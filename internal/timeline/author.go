package timeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// PostsBy pages one author's posts, replies and reposts, as an anonymous visitor sees them.
// The page is the same for everybody, so those who ask for it together share one read.
func (s *Service) PostsBy(ctx context.Context, author feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return Page{}, err
	}
	// The position is in the key, so that nobody joins a read that began before a write which they must see.
	shared, err, _ := s.authorPages.Do(fmt.Sprintln(view.Point, cursor, limit, author), func() (any, error) {
		return s.postsBy(context.WithoutCancel(ctx), author, cursor, limit)
	})
	page := shared.(Page)
	page.Entries = slices.Clone(page.Entries)
	return page, err
}

func (s *Service) postsBy(ctx context.Context, author feed.UserID, cursor feed.Cursor, limit int) (Page, error) {
	done, err := s.authorTurns.Take(ctx, author)
	if err != nil {
		return Page{}, err
	}
	defer done()
	if err := s.authorReads.Enter(ctx); err != nil {
		return Page{}, err
	}
	defer s.authorReads.Leave()

	open := func(view *recent.View) (*pageReader, error) {
		key, err := s.store.KeyOf(ctx, view.Point, author)
		return s.newReader(view, feed.AuthorTimeline(key), feed.Viewer{}, limit+spareRanks), err
	}
	return readAtOnePosition(ctx, s.log, open, func(r *pageReader) (Page, error) { return r.page(ctx, cursor, limit) })
}
