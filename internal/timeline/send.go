package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// MaxHeldBytes is how much of a page may stay in memory for a client that is slow to take it.
const MaxHeldBytes = 256 << 10

var errNewGeneration = feed.Errorf(feed.CodeUnavailable, "the database was restored while the page was being sent: ask for it again")

// IsLarge reports whether the page's posts are too many bytes to hold at once.
func (p *Page) IsLarge() bool {
	size := 0
	for _, e := range p.Entries {
		size += e.Size()
	}
	return size > MaxHeldBytes
}

// Send passes the page's entries to send, which may block on a client, and uses the page up.
//
// A page keeps its posts in memory whatever the post cache evicts, so a large one
// lets go of them, and takes them from the cache again a few at a time. A post that
// has been deleted by then is left out.
func (s *Service) Send(ctx context.Context, page *Page, send func(feed.Entry) error) error {
	if !page.IsLarge() {
		return sendEach(page.Entries, send)
	}
	parts := split(page.Entries)
	clear(page.Entries)
	for _, ranks := range parts {
		view := s.log.Latest()
		if view.Generation != page.At.Generation {
			return errNewGeneration
		}
		entries, err := RetryOverload(ctx, func() ([]feed.Entry, error) {
			return view.Hydrate(ctx, nil, ranks, recent.Hydration{Viewer: page.Viewer.ID})
		})
		if err == nil {
			err = sendEach(entries, send)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// split groups the ranks of entries into parts of about MaxHeldBytes.
func split(entries []feed.Entry) (parts [][]feed.Rank) {
	size := 0
	for _, e := range entries {
		if size += e.Size(); len(parts) == 0 || size > MaxHeldBytes {
			parts, size = append(parts, nil), e.Size()
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], e.Rank)
	}
	return parts
}

func sendEach(entries []feed.Entry, send func(feed.Entry) error) error {
	for _, e := range entries {
		if e.Gone() {
			continue
		}
		if err := send(e); err != nil {
			return err
		}
	}
	return nil
}
