package timeline

import (
	"context"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// CacheStatus says whether a read can use the timeline in Redis, or why not.
type CacheStatus uint8

// The statuses. All but Hit are misses.
const (
	NotCached   CacheStatus = iota
	RedisFailed             // so a rebuild should not be stored either
	Outdated                // the recent log cannot bring it up to date
	TooShort                // it is sound, but the read goes below it and a rebuild would store more
	Hit
)

// Cached is what Redis holds of a home timeline, checked against the change log.
type Cached struct {
	cache.Lookup
	Status CacheStatus
	View   *recent.View // on a Hit, the view at which it gives an exact page

	// checkedEpoch is the checkpoint's epoch, if the log has confirmed it. A rebuild may publish only into that one.
	checkedEpoch cache.Epoch
}

// Coverage is how much of the change log the cached ranks include.
func (c *Cached) Coverage() recent.Coverage {
	return recent.Coverage{Built: c.Built, Through: c.Through}
}

// window returns a Hit, which asked for r, as a window.
func (c *Cached) window(r cache.Range) *window {
	return &window{
		viewer: c.Viewer, coverage: c.Coverage(), validFrom: c.View.Point,
		ranks: c.Ranks, before: r.Before, more: c.More, depth: c.Depth,
	}
}

// readCache makes a read's one round trip to Redis. A failure of Redis is a miss, not an error.
func (s *Service) readCache(ctx context.Context, view *recent.View, user feed.UserID, r cache.Range) (Cached, error) {
	// The read is marked at most once a second, so that paging does not write to Redis.
	lookup, err := s.cache.Read(ctx, view.Generation, user, r, s.activity.NoteRead(user))
	if err != nil {
		s.metrics.RedisErrors.Inc()
		return Cached{Status: RedisFailed}, nil
	}
	return s.check(ctx, view, lookup)
}

// Peek is for jobs, and does not count as a read. It returns part of the timeline in Redis, checked as a read would check it.
func (s *Service) Peek(ctx context.Context, user feed.UserID, r cache.Range) (Cached, error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return Cached{}, err
	}
	lookup, err := s.cache.Read(ctx, view.Generation, user, r, false)
	if err != nil {
		return Cached{}, err
	}
	return s.check(ctx, view, lookup)
}

// check decides whether what Redis returned can give an exact page at view or later.
func (s *Service) check(ctx context.Context, view *recent.View, lookup cache.Lookup) (Cached, error) {
	if lookup.Epoch == "" {
		return Cached{Status: NotCached}, nil
	}
	// wait-for-seen: fan-out used the follows as of Seen, so a view from before that could find posts missing.
	at, err := s.log.Advance(ctx, view, lookup.Seen)
	if err != nil || at.Generation != view.Generation {
		return Cached{Status: NotCached}, err
	}
	if confirmed, err := s.confirmEpoch(ctx, at, lookup.Checkpoint); !confirmed {
		return Cached{Status: NotCached}, err
	}

	cached := Cached{Lookup: lookup, checkedEpoch: lookup.Epoch}
	switch {
	case !lookup.Found:
		cached.Status = NotCached
	case !at.CanComplete(&lookup.Viewer, cached.Coverage()):
		cached.Status = Outdated
	default:
		cached.Status, cached.View = Hit, at
	}
	return cached, nil
}

// confirmEpoch reports whether a checkpoint belongs to this database's history. After a restore,
// Redis can hold timelines from commits that Postgres has lost. Their epoch is then ended.
func (s *Service) confirmEpoch(ctx context.Context, view *recent.View, checkpoint cache.Checkpoint) (bool, error) {
	if view.Contains(checkpoint.Seen) {
		return true, nil
	}
	logged, err := s.store.IsLogged(ctx, checkpoint.Seen) // it may just be older than the log in memory
	if err == nil && !logged {
		_ = s.cache.EndEpoch(ctx, view.Generation, checkpoint) // if this fails, the epoch stays unconfirmed, and unused
	}
	return err == nil && logged, err
}
