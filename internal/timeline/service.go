// Package timeline reads pages of posts.
//
// A page is a stored timeline plus the end of the change log, hydrated and filtered.
// To follow one read, take the files in this order:
//
//   - page.go has the entry point, and makes a page out of a walk. (author.go is the entry point for an author's page.)
//   - home.go finds a window of the user's timeline: in this process (reader_cache.go), in Redis (cached.go)
//     or, if neither has one that can be used, in Postgres (rebuild.go).
//   - candidates.go lists ranks: the window's, recent ones, and Postgres's below the floor. reader.go hydrates them.
//   - walk.go turns candidates into visible posts until the page is full.
//
// docs/architecture.md defines the words, such as generation, epoch and floor, and the rules that comments name, such as wait-for-seen.
package timeline

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/limit"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
)

// Store is what reads need of Postgres. Each answer is as of the given point or later.
type Store interface {
	Rebuild(ctx context.Context, at feed.Point, user feed.UserID, depth int) (feed.Snapshot, error)
	RebuildEach(ctx context.Context, at feed.Point, users []feed.UserID, depth int) ([]feed.Snapshot, error)
	Ranks(ctx context.Context, at feed.Point, viewer feed.UserID, sources []feed.SourceKey, span feed.Span) (feed.Answer[feed.Rank], error)
	BlockersAmong(ctx context.Context, at feed.Point, viewer feed.User, users []feed.UserKey) (feed.Answer[feed.UserKey], error)
	KeyOf(ctx context.Context, at feed.Point, user feed.UserID) (feed.UserKey, error)
	Locate(ctx context.Context, at feed.Point, id feed.PostID) (feed.Rank, feed.Position, error)
	IsLogged(ctx context.Context, position feed.Position) (bool, error)
}

// Cache is what reads need of Redis.
type Cache interface {
	Read(ctx context.Context, g feed.Generation, user feed.UserID, r cache.Range, markRead bool) (cache.Lookup, error)
	Publish(ctx context.Context, snapshot feed.Snapshot, checked cache.Epoch) error
	EndEpoch(ctx context.Context, g feed.Generation, checkpoint cache.Checkpoint) error
}

// Activity is told who reads their home timeline.
type Activity interface {
	// NoteRead reports whether this is the user's first read in about a second.
	NoteRead(user feed.UserID) (first bool)
}

// Settings are the ones that reads use.
type Settings struct {
	Cap              int // entries in a cached timeline
	RepostWindow     int
	ReaderCacheBytes int64
	Queries          int // how many Postgres takes at a time
}

// Service reads timelines.
type Service struct {
	store    Store
	cache    Cache
	log      *recent.Log
	activity Activity
	settings Settings
	metrics  *metrics.Metrics

	readers           *readerCache
	rebuilds          singleflight.Group
	rebuildSlots      *limit.Gate
	completedRebuilds [feed.Partitions]atomic.Uint32

	// Reads that have no viewer, and so no viewer's turn, queue apart. A flood of them then cannot fill the queues that home timelines use.
	authorReads, postReads *limit.Gate
	authorPages            singleflight.Group
	authorTurns            limit.PerUser
	// Slots for the reads of streams.
	streamTurns           limit.PerUser
	shortReads, longReads *semaphore.Weighted
}

// New makes a Service. The caller keeps log running, and must Close the Service.
func New(s Store, c Cache, log *recent.Log, activity Activity, settings Settings, m *metrics.Metrics) *Service {
	return &Service{
		store: s, cache: c, log: log, activity: activity, settings: settings, metrics: m, readers: newReaderCache(settings.ReaderCacheBytes),
		rebuildSlots: limit.NewGate(settings.Queries), authorReads: limit.NewGate(settings.Queries), postReads: limit.NewGate(settings.Queries),
		shortReads: semaphore.NewWeighted(shortReadsAtOnce), longReads: semaphore.NewWeighted(longReadsAtOnce),
	}
}
