package recent

import (
	"cmp"
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// Hydration says how posts that are not in memory are loaded.
type Hydration struct {
	// Viewer is whom they are for, if anybody. A viewer has one load running at a time.
	Viewer feed.UserID
	// SkipLargeBodies is for posts that are yet to be judged, so that hidden ones cost little however large they are.
	SkipLargeBodies bool
}

// Hydrate appends an entry for each rank. Its content is this view's or newer.
// A post that arrived after the view is left nil.
func (v *View) Hydrate(ctx context.Context, entries []feed.Entry, ranks []feed.Rank, how Hydration) ([]feed.Entry, error) {
	var ( // so that a usual page allocates nothing here
		room         [128]*feed.Post
		originalRoom [32]*feed.Post
		wantedRoom   [32]feed.Rank
	)
	posts, err := v.fetch(ctx, room[:0], ranks, how)
	if err != nil {
		return nil, err
	}
	wanted := wantedRoom[:0]
	for _, p := range posts {
		if p != nil && p.Original != 0 {
			wanted = append(wanted, p.Original)
		}
	}
	originals, err := v.fetch(ctx, originalRoom[:0], wanted, how)
	if err != nil {
		return nil, err
	}
	entries = slices.Grow(entries, len(posts))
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
func (v *View) fetch(ctx context.Context, room []*feed.Post, ranks []feed.Rank, how Hydration) ([]*feed.Post, error) {
	if len(ranks) == 0 {
		return nil, nil
	}
	posts := slices.Grow(room, len(ranks))[:len(ranks)]
	missing := v.fromCache(posts, ranks, how)
	v.log.metrics.PostHits.Add(float64(len(ranks) - len(missing)))
	if len(missing) > 0 {
		if err := v.fromPostgres(ctx, posts, ranks, missing, how); err != nil {
			return nil, err
		}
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
func (m *memory) fromCache(posts []*feed.Post, ranks []feed.Rank, how Hydration) (missing []feed.Rank) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for i, rank := range ranks {
		if posts[i] != nil {
			continue
		}
		if p := m.posts.byRank[rank]; p != nil && (how.SkipLargeBodies || !p.LacksBody()) {
			posts[i] = p
		} else {
			missing = append(missing, rank)
		}
	}
	return missing
}

// fromPostgres sets posts to those at ranks, of which missing were not cached just now.
func (m *memory) fromPostgres(ctx context.Context, posts []*feed.Post, ranks, missing []feed.Rank, how Hydration) error {
	// A read that waits holds no posts in memory, and has claimed none that others would wait for.
	clear(posts)
	if others, all := m.loadsOf(missing); all { // then waiting costs Postgres nothing, and needs no turn
		if err := awaitLoads(ctx, others); err != nil || len(m.fromCache(posts, ranks, how)) == 0 {
			return err
		}
		clear(posts)
	}
	done, err := m.log.turns.Take(ctx, how.Viewer)
	if err != nil {
		return err
	}
	defer done()
	for mayWait := true; ; mayWait = false {
		own, others := m.claim(m.fromCache(posts, ranks, how), mayWait)
		loaded, err := m.load(ctx, own, how)
		for i, rank := range ranks {
			posts[i] = cmp.Or(posts[i], loaded[rank])
		}
		if err != nil || len(others) == 0 {
			return err
		}
		if err := awaitLoads(ctx, others); err != nil {
			return err
		}
	}
}

// loadsOf returns the running loads that have ranks, if they have them all.
func (m *memory) loadsOf(ranks []feed.Rank) (loads []chan struct{}, all bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, rank := range ranks {
		if m.loading[rank] == nil {
			return nil, false
		}
		loads = append(loads, m.loading[rank])
	}
	return slices.Compact(loads), true
}

// awaitLoads waits for other reads' loads. Their results may be older than the caller's
// view, so it must look in the cache afterwards, which has a post only if it is current.
func awaitLoads(ctx context.Context, loads []chan struct{}) error {
	for _, done := range loads {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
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
func (m *memory) load(ctx context.Context, l postLoad, how Hydration) (map[feed.Rank]*feed.Post, error) {
	defer close(l.done)
	if len(l.ranks) == 0 {
		return nil, nil
	}
	m.log.metrics.PostMisses.Add(float64(len(l.ranks)))
	// Were it to end with its caller, all who wait for it would start loads of their own.
	posts, err := m.log.store.Posts(context.WithoutCancel(ctx), l.before, l.ranks, how.SkipLargeBodies)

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
