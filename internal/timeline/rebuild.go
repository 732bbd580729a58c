package timeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

const (
	rebuildTimeout = 10 * time.Second
	maxPublishes   = 3
)

var (
	errAlreadyWarm = fmt.Errorf("another rebuild has just stored it, so %w", errOpenAgain)
	errNoRedis     = errors.New("redis is not answering")
	errNoUser      = errors.New("the id has no user")
)

// rebuildJob describes one read of a home timeline from Postgres.
type rebuildJob struct {
	user           feed.UserID
	depth          int
	miss           CacheStatus
	checkedEpoch   cache.Epoch
	rebuildsBefore uint32 // the partition's completedRebuilds just before the miss
}

type rebuildResult struct {
	snapshot  feed.Snapshot
	notStored error // why Redis does not have it
}

// InitialDepth is how many ranks a cold timeline gets: the three pages of a usual visit, or
// two and the repost window. A deeper query takes longer, and most readers never need it.
func (s *Service) InitialDepth() int {
	return min(max(3*DefaultLimit+spareRanks, 2*DefaultLimit+s.settings.RepostWindow), s.settings.Cap)
}

// rebuildOnce shares one rebuild among all who miss the same timeline. The
// rebuild has its own deadline, so one reader leaving cannot fail the others.
func (s *Service) rebuildOnce(ctx context.Context, job rebuildJob) (rebuildResult, error) {
	started := false
	done := s.rebuilds.DoChan(string(job.user), func() (any, error) {
		started = true
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rebuildTimeout)
		defer cancel()
		return s.rebuild(ctx, job)
	})
	select {
	case result := <-done:
		if !started {
			s.metrics.CollapsedMisses.Inc()
		}
		return result.Val.(rebuildResult), result.Err
	case <-ctx.Done():
		return rebuildResult{}, ctx.Err()
	}
}

func (s *Service) rebuild(ctx context.Context, job rebuildJob) (rebuildResult, error) {
	// The slot is held through the publish. Otherwise publishes would pile up in Redis, ahead of every warm read.
	if err := s.rebuildSlots.Enter(ctx); err != nil {
		return rebuildResult{}, err
	}
	defer s.rebuildSlots.Leave()

	// Another rebuild may have started and finished since the caller's miss. The counter saves asking Redis every time.
	completed := &s.completedRebuilds[job.user.Partition()]
	if (job.miss == NotCached || job.miss == Outdated) && completed.Load() != job.rebuildsBefore {
		if warm, _ := s.IsWarm(ctx, job.user); warm {
			return rebuildResult{}, errAlreadyWarm
		}
	}
	snapshot, err := s.store.Rebuild(ctx, s.log.Latest().Point, job.user, job.depth)
	if err != nil {
		return rebuildResult{}, err
	}
	s.metrics.Rebuilds.Inc()
	switch {
	case snapshot.Viewer.Key == feed.Nobody: // nothing is stored for such an id, which may be an erased one
		return rebuildResult{snapshot, errNoUser}, nil
	case job.miss == RedisFailed:
		return rebuildResult{snapshot, errNoRedis}, nil
	}
	defer completed.Add(1)
	return rebuildResult{snapshot, s.publish(ctx, snapshot, job.checkedEpoch)}, nil
}

// publish stores a snapshot in Redis. If fan-out has already passed its position, Redis refuses
// it (publish-guard). The recent log then brings it up to date, so that a slow Postgres can still warm the cache.
func (s *Service) publish(ctx context.Context, snapshot feed.Snapshot, checkedEpoch cache.Epoch) error {
	for attempt := 1; ; attempt++ {
		err := s.cache.Publish(ctx, snapshot, checkedEpoch)
		if !errors.Is(err, cache.ErrOvertaken) || attempt == maxPublishes {
			return err
		}
		if err := s.log.Sync(ctx); err != nil {
			return err
		}
		var ok bool
		if snapshot, ok = bringUpToDate(snapshot, s.log.Latest(), s.settings.Cap); !ok {
			return cache.ErrOvertaken
		}
		cached, err := s.Peek(ctx, snapshot.Viewer.ID, newestOnly)
		if err != nil {
			return err
		}
		checkedEpoch = cached.checkedEpoch
	}
}

// bringUpToDate returns the snapshot that a rebuild at view would have read, if the view can tell.
func bringUpToDate(old feed.Snapshot, view *recent.View, limit int) (_ feed.Snapshot, ok bool) {
	coverage := recent.Coverage{Built: old.Built.Position}
	if view.Generation != old.Built.Generation || !view.Contains(coverage.Built) || !view.CanComplete(&old.Viewer, coverage) {
		return old, false
	}
	span := feed.Span{Direction: feed.Older, After: old.Ranks[0] - 1, Before: feed.Rank(view.Position) + 1, Limit: limit}
	merged := view.Merge(feed.Candidates{Ranks: span.Of(old.Ranks)}, span, old.Viewer.HomeSources(), coverage)
	ranks := slices.DeleteFunc(merged.Ranks, func(rank feed.Rank) bool { return rank < merged.Floor })
	slices.Reverse(ranks)
	return feed.Snapshot{Viewer: old.Viewer, Built: view.Point, Depth: old.Depth, Ranks: ranks}, len(ranks) > 0
}
