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

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

// preloadAtOnce keeps each query for posts short, so that reads get their turns in between.
const preloadAtOnce = 1000

// Timelines is what streams need of pages.
type Timelines interface {
	AwaitHome(ctx context.Context, user feed.UserID, cursor feed.Cursor, limit int) (timeline.Page, error)
	Send(ctx context.Context, page *timeline.Page, send func(feed.Entry) error) error
	Visible(ctx context.Context, view *recent.View, t feed.Timeline, viewer feed.Viewer, ranks []feed.Rank) ([]feed.Entry, error)
}

// Store is what streams need of Postgres.
type Store interface {
	SomeReposts(ctx context.Context, at feed.Point, original feed.Rank, limit int) ([]feed.Repost, error)
	AllReposts(ctx context.Context, original feed.Rank) ([]feed.Repost, error)
	UnknownUsers(ctx context.Context, ids []feed.UserID) ([]feed.UserID, error)
}

// Settings are the ones that streams use.
type Settings struct {
	MaxStreams, MaxUserStreams int
	Heartbeat                  time.Duration
}

// Hub wakes the streams that a change concerns, and no others.
type Hub struct {
	timelines Timelines
	log       *recent.Log
	store     Store
	settings  Settings
	metrics   *metrics.Metrics
	reposts   *repostFinder
	running   context.Context // ends, and every stream with it, when Run does
	stop      context.CancelFunc

	mu       sync.Mutex
	view     *recent.View // every stream has been woken for the changes up to here
	byUser   map[feed.UserID][]*Stream
	bySource map[feed.SourceKey][]*Stream
	open     int
}

// NewHub makes a Hub. Its streams work while Run does.
func NewHub(t Timelines, log *recent.Log, s Store, settings Settings, m *metrics.Metrics, logger *slog.Logger) *Hub {
	h := &Hub{
		timelines: t, log: log, store: s, settings: settings, metrics: m, reposts: newRepostFinder(s, logger), view: log.Latest(),
		byUser: map[feed.UserID][]*Stream{}, bySource: map[feed.SourceKey][]*Stream{},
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
	h.preload(ctx, next, h.wantedPosts(changes))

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
		if c.RevisesViewer() {
			wake(h.byUser[c.User], before)
		}
		if c.IsPost() || c.RevisesPost() || c.Kind == feed.Erased {
			wake(h.bySource[c.Source()], before)
		}
		for _, repost := range reposts[c.Position] {
			wake(h.bySource[repost.Source], before)
		}
		before = c.Position
	}
}

// findReposts lists the reposts that each edit or delete also changes. If listed is false some are
// missing, and every stream must look for itself: it may have to wait for a long list.
func (h *Hub) findReposts(ctx context.Context, view *recent.View, changes []feed.Change) (reposts map[feed.Position][]feed.Repost, listed bool) {
	reposts, listed = map[feed.Position][]feed.Repost{}, true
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
		unknown, _ := h.store.UnknownUsers(ctx, slices.Collect(maps.Keys(keyless))) // if this fails, each finds out for itself
		for _, user := range unknown {
			delete(keyless, user)
		}
	}
	return slices.AppendSeq(users, maps.Keys(keyless))
}

// preload caches posts, or every woken stream would ask Postgres for its own. They will if this fails.
func (h *Hub) preload(ctx context.Context, view *recent.View, ranks []feed.Rank) {
	for some := range slices.Chunk(ranks, preloadAtOnce) {
		if _, err := view.Hydrate(ctx, nil, some, recent.Hydration{SkipLargeBodies: true}); err != nil || ctx.Err() != nil {
			return
		}
	}
}

// preloadReposts caches those of reposts that some stream will want.
func (h *Hub) preloadReposts(ctx context.Context, reposts []feed.Repost) {
	var ranks []feed.Rank
	for some := range slices.Chunk(reposts, preloadAtOnce) {
		h.mu.Lock()
		for _, r := range some {
			if len(h.bySource[r.Source]) > 0 {
				ranks = append(ranks, r.Rank)
			}
		}
		h.mu.Unlock()
	}
	h.preload(ctx, h.log.Latest(), ranks)
}

// wantedPosts lists the posts among changes that some stream will want.
func (h *Hub) wantedPosts(changes []feed.Change) (ranks []feed.Rank) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range changes {
		if c.Rank != 0 && len(h.bySource[c.Source()]) > 0 {
			ranks = append(ranks, c.Rank)
		}
	}
	return ranks
}

// wake tells streams that something after position concerns them. The caller holds Hub.mu.
func wake(streams []*Stream, position feed.Position) {
	for _, s := range streams {
		s.skipThrough = min(s.skipThrough, position)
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

// pending returns the hub's view, and the position up to which no change in it concerns s.
func (h *Hub) pending(s *Stream) (view *recent.View, skipThrough feed.Position) {
	h.mu.Lock()
	defer h.mu.Unlock()
	skipThrough, s.skipThrough = min(s.skipThrough, h.view.Position), feed.Forever
	return h.view, skipThrough
}

func (h *Hub) join(s *Stream) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.open >= h.settings.MaxStreams:
		return feed.Errorf(feed.CodeStreamLimit, "this server has its limit of %d open streams: retry shortly", h.settings.MaxStreams)
	case len(h.byUser[s.user]) >= h.settings.MaxUserStreams:
		return feed.Errorf(feed.CodeStreamLimit, "user has the limit of %d open streams: close one first", h.settings.MaxUserStreams)
	}
	h.byUser[s.user], s.generation = append(h.byUser[s.user], s), h.view.Generation
	h.open++
	h.metrics.Streams.Inc()
	return nil
}

// subscribe indexes s under the sources of its new timeline, in place of the old ones.
// It then wakes s, which must look again at the changes that it was not woken for meanwhile.
func (h *Hub) subscribe(s *Stream, t feed.Timeline, viewer feed.Viewer) {
	old := s.timeline.Sources
	if s.timeline, s.viewer = t, viewer; old == t.Sources {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.key = viewer.Key
	for i := range old.Len() {
		if source := old.At(i); !t.Sources.Has(source) {
			remove(h.bySource, source, s)
		}
	}
	for i := range t.Sources.Len() {
		if source := t.Sources.At(i); !old.Has(source) {
			h.bySource[source] = append(h.bySource[source], s)
		}
	}
	wake([]*Stream{s}, s.cursor.Seen)
}

func (h *Hub) leave(s *Stream) {
	h.subscribe(s, feed.Timeline{}, feed.Viewer{})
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
