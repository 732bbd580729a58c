package recent

import (
	"cmp"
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
	missing := v.fromCache(posts, ranks)
	v.log.metrics.PostHits.Add(float64(len(ranks) - len(missing)))
	for mayWait := true; len(missing) > 0; mayWait = false {
		own, others := v.claim(missing, mayWait)
		loaded, err := v.load(ctx, own)
		if err != nil {
			return nil, err
		}
		for i, rank := range ranks {
			posts[i] = cmp.Or(posts[i], loaded[rank])
		}
		if len(others) == 0 {
			break
		}
		// Another read's result may be older than this view. The cache has it only if it is current.
		for _, done := range others {
			select {
			case <-done:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		missing = v.fromCache(posts, ranks)
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	for i, p := range posts {
		if p != nil && p.Position > v.Position {
			posts[i] = nil
		} else if p != nil && len(v.erased) > 0 {
			posts[i] = v.erased.mask(p, v.Position)
		}
	}
	return posts, nil
}

// fromCache fills the gaps in posts that it can, and returns the ranks of the others.
func (m *memory) fromCache(posts []*feed.Post, ranks []feed.Rank) (missing []feed.Rank) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for i, rank := range ranks {
		if posts[i] != nil {
			continue
		}
		if posts[i] = m.posts.byRank[rank]; posts[i] == nil {
			missing = append(missing, rank)
		}
	}
	return missing
}

// postLoad is one query for posts, which other reads may wait for.
type postLoad struct {
	ranks  []feed.Rank
	before feed.Point // the newest view when it began
	done   chan struct{}
}

// claim divides ranks into a load for the caller, and the loads of others to wait for,
// so that many readers of one page do not each fetch a copy of it.
func (m *memory) claim(ranks []feed.Rank, mayWait bool) (own postLoad, others []chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	own = postLoad{before: m.newest.Point, done: make(chan struct{})}
	for _, rank := range ranks {
		switch other := m.loading[rank]; {
		case other == own.done: // the rank is listed twice
		case other != nil && mayWait:
			others = append(others, other)
		default:
			own.ranks, m.loading[rank] = append(own.ranks, rank), own.done
		}
	}
	return own, slices.Compact(others)
}

// load reads posts from Postgres and keeps them. A post revised while the
// query ran may be the old version, whose invalidation has already passed: it
// will do for this read, but is not kept.
func (m *memory) load(ctx context.Context, l postLoad) (map[feed.Rank]*feed.Post, error) {
	defer close(l.done)
	if len(l.ranks) == 0 {
		return nil, nil
	}
	m.log.metrics.PostMisses.Add(float64(len(l.ranks)))
	// Were it to end with its caller, all who wait for it would start loads of their own.
	posts, err := m.log.store.Posts(context.WithoutCancel(ctx), l.before, l.ranks)

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rank := range l.ranks {
		if m.loading[rank] == l.done {
			delete(m.loading, rank)
		}
	}
	changes, known := m.newest.Since(l.before.Position)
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
	return loaded, err
}
