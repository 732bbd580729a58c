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

// openHome returns a reader of the user's home timeline, at view or later: from
// Redis on a hit, and from a rebuild on a miss. first is the span that it will be asked for first.
func (s *Service) openHome(ctx context.Context, view *recent.View, user feed.UserID, first feed.Span) (*pageReader, error) {
	rebuildsBefore := s.completedRebuilds[user.Partition()].Load()
	cached, err := s.readCache(ctx, view, user, first)
	if err != nil {
		return nil, err
	}
	if cached.Status == Hit {
		s.metrics.TimelineHits.Inc()
		r := s.newHomeReader(cached.View, cached.Viewer, first.Limit)
		r.useStored(&redisRanks{s.cache, cached.View.Generation, first, cached.Lookup}, cached.Coverage(), cached.Floor, FromCache)
		return r, nil
	}

	s.metrics.TimelineMisses.Inc()
	rebuilt, err := s.rebuildOnce(ctx, rebuildJob{user, s.depthFor(first, &cached), cached.Status, cached.checkedEpoch, rebuildsBefore})
	if err != nil {
		return nil, err
	}
	return s.openRebuilt(ctx, view, rebuilt, first.Limit)
}

// openRebuilt returns a reader of a rebuilt timeline. A rebuild is shared, so it may have
// begun before a change that this read must see, such as the user's own follow. Then it is of no use.
func (s *Service) openRebuilt(ctx context.Context, view *recent.View, rebuilt rebuildResult, minFetch int) (*pageReader, error) {
	snapshot := &rebuilt.snapshot
	view, err := s.log.Advance(ctx, view, snapshot.Built.Position)
	if err != nil {
		return nil, err
	}
	coverage := recent.Coverage{Built: snapshot.Built.Position}
	if view.Generation != snapshot.Built.Generation || view.Position < coverage.Built || !view.CanComplete(&snapshot.Viewer, coverage) {
		return nil, errOpenAgain
	}
	origin := FromRebuild
	if rebuilt.notStored != nil {
		origin = FromPostgres
	}
	r := s.newHomeReader(view, snapshot.Viewer, minFetch)
	r.useStored(rebuiltRanks(snapshot.Ranks), coverage, snapshot.Ranks[0], origin)
	return r, nil
}

func (s *Service) newHomeReader(view *recent.View, viewer feed.Viewer, minFetch int) *pageReader {
	return s.newReader(view, feed.HomeTimeline(&viewer, s.settings.RepostWindow), viewer, minFetch)
}

// readCache makes a read's one round trip to Redis. A failure of Redis is a miss, not an error.
func (s *Service) readCache(ctx context.Context, view *recent.View, user feed.UserID, span feed.Span) (Cached, error) {
	// The TTL is extended about once a second, so that paging does not write to Redis.
	lookup, err := s.cache.Read(ctx, view.Generation, user, span, s.activity.NoteRead(user))
	if err != nil {
		s.metrics.RedisErrors.Inc()
		return Cached{Status: RedisFailed}, nil
	}
	return s.check(ctx, view, lookup)
}

// Peek is for jobs, and does not count as a read. It returns a span of the cached timeline, checked as a read would check it.
func (s *Service) Peek(ctx context.Context, user feed.UserID, span feed.Span) (Cached, error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return Cached{}, err
	}
	lookup, err := s.cache.Peek(ctx, view.Generation, user, span)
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
	case lookup.TooShort:
		cached.Status = TooShort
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

// redisRanks is a timeline in Redis, of which one span has been fetched already.
type redisRanks struct {
	cache      Cache
	generation feed.Generation
	firstSpan  feed.Span
	first      cache.Lookup
}

func (t *redisRanks) ranks(ctx context.Context, span feed.Span) feed.Candidates {
	if span == t.firstSpan {
		t.firstSpan = feed.Span{} // the caller may change these ranks, so they are given only once
		return feed.Candidates{Ranks: t.first.Ranks, Floor: t.first.Floor}
	}
	// A second lookup counts only if it is of the same timeline, and Redis has not gone back in time.
	more, _ := t.cache.Peek(ctx, t.generation, t.first.Viewer.ID, span)
	if more.Found && more.Stamp == t.first.Stamp && more.Through >= t.first.Through {
		return feed.Candidates{Ranks: more.Ranks, Floor: more.Floor}
	}
	return feed.Candidates{Floor: feed.MaxRank} // so the read goes on in Postgres
}

// rebuiltRanks is the ranks of a feed.Snapshot.
type rebuiltRanks []feed.Rank

func (t rebuiltRanks) ranks(_ context.Context, span feed.Span) feed.Candidates {
	return feed.Candidates{Ranks: span.Merge(make([]feed.Rank, 0, span.Limit), t), Floor: t[0]}
}
