// Package stream turns the change log into each reader's live events. Nothing
// is queued for a stream: it is woken, and reads the log from where it was.
package stream

import (
	"context"
	"slices"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/timeline"
)

const maxCachedReposts = 1 << 20

// Hub wakes the streams that a change concerns, and no others.
type Hub struct {
	timelines *timeline.Service
	log       *recent.Log
	store     *store.Store
	cfg       config.Config
	metrics   *metrics.Metrics
	reposts   *otter.Cache[feed.Position, []store.Repost] // of the post that a change revised
	closed    chan struct{}

	mu       sync.Mutex
	view     *recent.View // every stream has been woken for the changes up to here
	byUser   map[feed.UserID][]*Stream
	byAuthor map[feed.UserKey][]*Stream
	open     int
}

// NewHub makes a Hub. Its streams work while Run does.
func NewHub(t *timeline.Service, log *recent.Log, s *store.Store, cfg config.Config, m *metrics.Metrics) *Hub {
	return &Hub{
		timelines: t, log: log, store: s, cfg: cfg, metrics: m, closed: make(chan struct{}), view: log.Latest(),
		byUser: map[feed.UserID][]*Stream{}, byAuthor: map[feed.UserKey][]*Stream{},
		reposts: otter.Must(&otter.Options[feed.Position, []store.Repost]{
			MaximumWeight: maxCachedReposts,
			Weigher:       func(_ feed.Position, r []store.Repost) uint32 { return uint32(len(r) + 8) },
		}),
	}
}

// Run follows the log until ctx ends, and then ends every stream.
func (h *Hub) Run(ctx context.Context) {
	defer close(h.closed)
	for last := h.view; ; {
		select {
		case <-ctx.Done():
			return
		case <-last.Superseded():
		}
		next := h.log.Latest()
		h.dispatch(ctx, last, next)
		last = next
	}
}

func (h *Hub) dispatch(ctx context.Context, last, next *recent.View) {
	changes, complete := next.Since(last.Position)
	everyone := !complete || next.Generation != last.Generation
	// Loaded once here, or every woken stream would ask Postgres for them. They will if this fails.
	_, _ = next.Hydrate(ctx, nil, h.awaited(changes))
	reposters := map[feed.Position][]store.Repost{}
	for i := range changes {
		found, err := h.repostsOf(ctx, next, &changes[i])
		if everyone = everyone || err != nil || changes[i].Kind == feed.ImportedRelations; len(found) > 0 {
			reposters[changes[i].Position] = found
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.view = next
	if everyone {
		for _, streams := range h.byUser {
			wake(streams, last.Position)
		}
		return
	}
	before := last.Position
	for _, c := range changes {
		if c.RevisesReader() {
			wake(h.byUser[c.User], before)
		}
		if c.Kind != feed.Related {
			wake(h.byAuthor[c.Key], before)
		}
		for _, repost := range reposters[c.Position] {
			wake(h.byAuthor[repost.Author], before)
		}
		before = c.Position
	}
}

// awaited lists the posts among changes that some stream will want.
func (h *Hub) awaited(changes []feed.Change) (ranks []feed.Rank) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range changes {
		if c.Rank != 0 && len(h.byAuthor[c.Key]) > 0 {
			ranks = append(ranks, c.Rank)
		}
	}
	return ranks
}

// repostsOf returns the reposts that an edit or a delete also changes.
func (h *Hub) repostsOf(ctx context.Context, view *recent.View, c *feed.Change) ([]store.Repost, error) {
	if !c.Reposted {
		return nil, nil
	}
	return h.reposts.Get(context.WithoutCancel(ctx), c.Position, otter.LoaderFunc[feed.Position, []store.Repost](
		func(ctx context.Context, _ feed.Position) ([]store.Repost, error) {
			return h.store.Reposts(ctx, view.Point, c.Rank)
		}))
}

// wake tells streams that something after position concerns them. The caller holds Hub.mu.
func wake(streams []*Stream, position feed.Position) {
	for _, s := range streams {
		s.quietThrough = min(s.quietThrough, position)
		select {
		case s.woken <- struct{}{}:
		default:
		}
	}
}

// collect returns the hub's view, and how far into it s has no need to look.
func (h *Hub) collect(s *Stream) (view *recent.View, quietThrough feed.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	quietThrough, s.quietThrough = min(s.quietThrough, h.view.Position), feed.Forever
	return h.view, quietThrough
}

func (h *Hub) join(s *Stream) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.open >= h.cfg.MaxStreams:
		return feed.Errorf(feed.CodeStreamLimit, "this server has its limit of %d open streams: retry shortly", h.cfg.MaxStreams)
	case len(h.byUser[s.user]) >= h.cfg.MaxUserStreams:
		return feed.Errorf(feed.CodeStreamLimit, "user has the limit of %d open streams: close one first", h.cfg.MaxUserStreams)
	}
	h.byUser[s.user], s.generation = append(h.byUser[s.user], s), h.view.Generation
	h.open++
	h.metrics.Streams.Inc()
	return nil
}

// follow indexes s under the authors of reader in place of its old one. It must
// then look again at what was dispatched while it was indexed otherwise.
func (h *Hub) follow(s *Stream, reader feed.Reader) {
	old := s.reader.Follows
	if s.reader = reader; old == reader.Follows {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range old.Len() {
		if author := old.At(i); !reader.Follows.Has(author) {
			remove(h.byAuthor, author, s)
		}
	}
	for i := range reader.Follows.Len() {
		if author := reader.Follows.At(i); !old.Has(author) {
			h.byAuthor[author] = append(h.byAuthor[author], s)
		}
	}
	wake([]*Stream{s}, s.cursor.Seen)
}

func (h *Hub) leave(s *Stream) {
	h.follow(s, feed.Reader{})
	h.mu.Lock()
	defer h.mu.Unlock()
	remove(h.byUser, s.user, s)
	h.open--
	h.metrics.Streams.Dec()
}

func remove[K comparable](index map[K][]*Stream, key K, s *Stream) {
	streams := index[key]
	last := len(streams) - 1
	streams[slices.Index(streams, s)], streams[last] = streams[last], nil
	if index[key] = streams[:last]; last == 0 {
		delete(index, key)
	}
}
