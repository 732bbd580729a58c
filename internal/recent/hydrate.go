package recent

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// Hydrate appends an entry for each rank. Its content is this view's or newer.
// A post that arrived after the view is left nil.
func (v *View) Hydrate(ctx context.Context, entries []feed.Entry, ranks []feed.Rank) ([]feed.Entry, error) {
	var room [64]*feed.Post // a usual page allocates nothing here
	posts, err := v.fetch(ctx, room[:0], ranks)
	if err != nil {
		return nil, err
	}
	var wanted []feed.Rank
	for _, p := range posts {
		if p != nil && p.Original != 0 {
			wanted = append(wanted, p.Original)
		}
	}
	originals, err := v.fetch(ctx, nil, wanted)
	if err != nil {
		return nil, err
	}
	for i, p := range posts {
		e := feed.Entry{Rank: ranks[i], Post: p}
		if p != nil && p.Original != 0 {
			e.Original, originals = originals[0], originals[1:]
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// fetch returns the post at each rank as this view should see it, in room if they fit.
func (v *View) fetch(ctx context.Context, room []*feed.Post, ranks []feed.Rank) ([]*feed.Post, error) {
	if len(ranks) == 0 {
		return nil, nil
	}
	posts := slices.Grow(room, len(ranks))[:len(ranks)]
	var missing []feed.Rank
	v.mu.RLock()
	for i, rank := range ranks {
		if posts[i] = v.posts.byRank[rank]; posts[i] == nil {
			missing = append(missing, rank)
		}
	}
	v.mu.RUnlock()
	v.log.metrics.PostHits.Add(float64(len(ranks) - len(missing)))
	if len(missing) > 0 {
		loaded, err := v.load(ctx, missing)
		if err != nil {
			return nil, err
		}
		for i, rank := range ranks {
			if posts[i] == nil {
				posts[i] = loaded[rank]
			}
		}
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	for i, p := range posts {
		if p != nil && p.Position > v.Position {
			posts[i] = nil
		} else if p != nil && len(v.erased) > 0 {
			posts[i] = v.withoutErased(p)
		}
	}
	return posts, nil
}

func (v *View) withoutErased(p *feed.Post) *feed.Post {
	if at, erased := v.erased[p.Author]; erased && at <= v.Position {
		return &feed.Post{Rank: p.Rank, ID: p.ID, Deleted: at}
	}
	if at, erased := v.erased[p.ReplyAuthor]; erased && at <= v.Position {
		orphan := *p
		orphan.ReplyAuthor = feed.ErasedUser
		return &orphan
	}
	return p
}

// load reads posts from Postgres and keeps them. A post revised while the
// query ran may be the old version, whose invalidation has already passed: it
// will do for this read, but is not kept.
func (m *memory) load(ctx context.Context, ranks []feed.Rank) (map[feed.Rank]*feed.Post, error) {
	m.log.metrics.PostMisses.Add(float64(len(ranks)))
	m.mu.RLock()
	before := m.newest.Point
	m.mu.RUnlock()
	posts, err := m.log.store.Posts(ctx, before, ranks)
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	changes, known := m.newest.Since(before.Position)
	revised := map[feed.Rank]bool{}
	for i := range changes {
		if changes[i].RevisesPost() {
			revised[changes[i].Rank] = true
		}
	}
	loaded := make(map[feed.Rank]*feed.Post, len(posts))
	for _, p := range posts {
		if loaded[p.Rank] = p; known && !revised[p.Rank] {
			m.posts.put(p)
		}
	}
	return loaded, nil
}
