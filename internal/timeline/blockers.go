package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
)

// hydrate appends an entry for each rank, and readies the reader to judge them.
func (r *reading) hydrate(ctx context.Context, entries []feed.Entry, ranks []feed.Rank) ([]feed.Entry, error) {
	first := len(entries)
	entries, err := r.view.Hydrate(ctx, entries, ranks)
	if err != nil {
		return nil, err
	}
	return entries, r.findBlockers(ctx, entries[first:])
}

// findBlockers hides those in entries who block a reader with too many blockers
// to cache. The cost follows the page, however many there are.
func (r *reading) findBlockers(ctx context.Context, entries []feed.Entry) error {
	if !r.reader.ManyBlockers {
		return nil
	}
	strangers := r.reader.Strangers(entries)
	if len(strangers) == 0 {
		return nil
	}
	blockers, changed, err := r.service.store.BlockersAmong(ctx, r.view.Point, store.User{Key: r.reader.Key, ID: r.user}, strangers)
	if len(blockers) > 0 {
		r.reader.Hidden = feed.NewKeySet(append(blockers, r.reader.Hidden.Keys()...))
	}
	r.restartAt = max(r.restartAt, changed)
	return err
}

// Visible returns those of entries that the reader may see, the repost window aside.
func (s *Service) Visible(ctx context.Context, view *recent.View, user feed.UserID, reader feed.Reader, entries []feed.Entry) ([]feed.Entry, error) {
	r := reading{service: s, view: view, user: user, reader: reader}
	if err := r.findBlockers(ctx, entries); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e feed.Entry) bool { return feed.Judge(&r.reader, e, nil) != feed.Visible }), nil
}
