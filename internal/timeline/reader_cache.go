package timeline

import (
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/internal/feed"
)

// ReaderCacheLife is how long a process keeps a window. It would stay exact for longer, but
// Redis must see that the user is active, and a timeline that was repaired must reach every server.
const ReaderCacheLife = 30 * time.Second

const windowOverhead = 400 // what a cached window costs beyond its ranks and sets

// readerCache keeps the last window of each user who has read lately, so
// that their next pages need no trip to Redis. A nil readerCache keeps nothing.
type readerCache struct {
	windows *otter.Cache[feed.UserID, *window]
}

func newReaderCache(size int64) *readerCache {
	if size == 0 {
		return nil
	}
	return &readerCache{otter.Must(&otter.Options[feed.UserID, *window]{
		MaximumWeight: uint64(size),
		Weigher: func(user feed.UserID, w *window) uint32 {
			return uint32(windowOverhead + 2*len(user) + 8*cap(w.ranks) + len(w.viewer.Follows) + len(w.viewer.Muted) + len(w.viewer.Blocked))
		},
		ExpiryCalculator: otter.ExpiryCreating[feed.UserID, *window](ReaderCacheLife), // replacing a window does not lengthen it
	})}
}

func (c *readerCache) get(user feed.UserID) (w *window, ok bool) {
	if c == nil {
		return nil, false
	}
	return c.windows.GetIfPresent(user)
}

// put takes a window that no other goroutine has yet. It leaves out an id that has no user,
// since an import could give it one without the log saying which.
func (c *readerCache) put(w *window) {
	if c != nil && w.viewer.Key != feed.Nobody {
		w.viewer.ID = feed.UserID(strings.Clone(string(w.viewer.ID))) // or it would keep the request's whole URL in memory
		c.windows.Set(w.viewer.ID, w)
	}
}

// EmptyReaderCache sends every user's next read to Redis.
func (s *Service) EmptyReaderCache() {
	if s.readers != nil {
		s.readers.windows.InvalidateAll()
	}
}

// Close stops the upkeep of the reader cache.
func (s *Service) Close() {
	if s.readers != nil {
		s.readers.windows.StopAllGoroutines()
	}
}
