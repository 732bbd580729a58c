// Package stream turns the change log into each reader's live events. Nothing
// is queued for a stream: it is woken, and reads the log from where it was.
package stream

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/timeline"
)

// preloadAtOnce keeps each query for posts short, so that reads get their turns in between.
const preloadAtOnce = 1000

// Hub wakes the streams that a change concerns, and no others.
type Hub struct {
	timelines *timeline.Service
	log       *recent.Log
	store     *store.Store
	cfg       config.Config
	metrics   *metrics.Metrics
	reposts   *repostFinder
	running   context.Context // ends, and every stream with it, when Run does
	stop      context.CancelFunc

	mu       sync.Mutex
	view     *recent.View // every stream has been woken for the changes up to here
	byUser   map[feed.UserID][]*Stream
	byAuthor map[feed.UserKey][]*Stream
	open     int
}

// NewHub makes a Hub. Its streams work while Run does.
func NewHub(t *timeline.Service, log *recent.Log, s *store.Store, cfg config.Config, m *metrics.Metrics, logger *slog.Logger) *Hub {
	h := &Hub{
		timelines: t, log: log, store: s, cfg: cfg, metrics: m, reposts: newRepostFinder(s, logger), view: log.Latest(),
		byUser: map[feed.UserID][]*Stream{}, byAuthor: map[feed.UserKey][]*Stream{},
	}
	h.running, h.stop = context.WithCancel(context.Background())
	return h
}

// Run follows the log until ctx ends, and then ends every stream.
func (h *Hub) Run(ctx context.Context) {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	defer h.stop()
	lookups.Go(func() { h.reposts.run(ctx, h.preloadReposts) })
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
	reposts, listed := h.findReposts(ctx, next, changes)
	importedFor := h.concernedByImports(ctx, last, next, changes)
	h.preload(ctx, next, h.awaited(changes))

	h.mu.Lock()
	defer h.mu.Unlock()
	h.view = next
	if !complete || !listed || next.Generation != last.Generation {
		for _, streams := range h.byUser {
			wake(streams, last.Position)
		}
		return
	}
	for _, user := range importedFor {
		wake(h.byUser[user], last.Position)
	}
	before := last.Position
	for _, c := range changes {
		if c.RevisesReader() {
			wake(h.byUser[c.User], before)
		}
		if c.IsPost() || c.RevisesPost() || c.Kind == feed.Erased {
			wake(h.byAuthor[c.Key], before)
		}
		for _, repost := range reposts[c.Position] {
			wake(h.byAuthor[repost.Author], before)
		}
		before = c.Position
	}
}

// findReposts lists the reposts that each edit or delete also changes. If listed is false some are
// missing, and every stream must look for itself: it may have to wait for a long list.
func (h *Hub) findReposts(ctx context.Context, view *recent.View, changes []feed.Change) (reposts map[feed.Position][]store.Repost, listed bool) {
	reposts, listed = map[feed.Position][]store.Repost{}, true
	for i := range changes {
		c := &changes[i]
		if !c.Reposted {
			continue
		} else if h.isIdle() {
			return nil, false
		}
		list, err := h.reposts.find(ctx, view, c)
		if err != nil || list.long {
			listed = false
			continue
		}
		reposts[c.Position] = list.reposts
		h.preloadReposts(ctx, list.reposts)
	}
	return reposts, listed
}

func (h *Hub) isIdle() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.open == 0
}

// concernedByImports lists the users with streams whose relations an import among changes has changed, or whom it has made.
func (h *Hub) concernedByImports(ctx context.Context, last, next *recent.View, changes []feed.Change) (users []feed.UserID) {
	if !slices.ContainsFunc(changes, func(c feed.Change) bool { return c.IsImport() }) {
		return nil
	}
	keyless := map[feed.UserID]bool{}
	h.mu.Lock()
	for user, streams := range h.byUser {
		if slices.ContainsFunc(streams, func(s *Stream) bool { return s.key == feed.Nobody }) {
			keyless[user] = true
		} else if next.ImportedRelations(streams[0].key, last.Position) {
			users = append(users, user)
		}
	}
	h.mu.Unlock()
	if len(keyless) > 0 {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		unknown, _ := h.store.Strangers(ctx, slices.Collect(maps.Keys(keyless))) // if this fails, each finds out for itself
		for _, user := range unknown {
			delete(keyless, user)
		}
	}
	return slices.AppendSeq(users, maps.Keys(keyless))
}

// preload caches posts, or every woken stream would ask Postgres for its own. They will if this fails.
func (h *Hub) preload(ctx context.Context, view *recent.View, ranks []feed.Rank) {
	for some := range slices.Chunk(ranks, preloadAtOnce) {
		if _, err := view.Hydrate(ctx, nil, some); err != nil || ctx.Err() != nil {
			return
		}
	}
}

// preloadReposts caches those of reposts that some stream will want.
func (h *Hub) preloadReposts(ctx context.Context, reposts []store.Repost) {
	var ranks []feed.Rank
	for some := range slices.Chunk(reposts, preloadAtOnce) {
		h.mu.Lock()
		for _, r := range some {
			if len(h.byAuthor[r.Author]) > 0 {
				ranks = append(ranks, r.Rank)
			}
		}
		h.mu.Unlock()
	}
	h.preload(ctx, h.log.Latest(), ranks)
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

// wake tells streams that something after position concerns them. The caller holds Hub.mu.
func wake(streams []*Stream, position feed.Position) {
	for _, s := range streams {
		s.quietThrough = min(s.quietThrough, position)
		signal(s.woken)
	}
}

// signal leaves a token in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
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
	s.key = reader.Key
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
