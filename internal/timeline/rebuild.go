package timeline

import (
	"context"
	"errors"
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
	errAlreadyWarm = errors.New("the timeline is already warm")
	errNoRedis     = errors.New("redis is not answering")
	errNoUser      = errors.New("the id has no user")
)

// rebuild describes one read of a timeline from Postgres.
type rebuild struct {
	user    feed.UserID
	depth   int
	publish bool
	deepen  bool   // the cached timeline is good, but too short
	landed  uint32 // Service.landed before the caller looked in Redis
	vetted  cache.Epoch
}

type built struct {
	line     feed.Line
	unstored error // why Redis does not have it
}

// FirstFill is how many ranks a cold timeline gets: two pages and the repost
// window. Filling a listpack is quadratic, and most readers never go deeper.
func (s *Service) FirstFill() int {
	return min(2*DefaultLimit+s.cfg.RepostWindow, s.cfg.TimelineCap)
}

func (s *Service) depthFor(span feed.Span, shallow bool) int {
	if shallow || span.Limit > s.FirstFill() {
		return s.cfg.TimelineCap
	}
	return s.FirstFill()
}

// share runs one rebuild for all who miss the same timeline. It has its own
// deadline, so one reader leaving cannot fail the others.
func (s *Service) share(ctx context.Context, job rebuild) (built, error) {
	led := false
	done := s.flights.DoChan(string(job.user), func() (any, error) {
		led = true
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rebuildTimeout)
		defer cancel()
		return s.rebuild(ctx, job)
	})
	select {
	case result := <-done:
		if !led {
			s.metrics.CollapsedMisses.Inc()
		}
		b, _ := result.Val.(built)
		return b, result.Err
	case <-ctx.Done():
		return built{}, ctx.Err()
	}
}

func (s *Service) rebuild(ctx context.Context, job rebuild) (built, error) {
	done, err := s.store.AdmitRebuild(ctx)
	if err != nil {
		return built{}, err
	}
	defer done()
	landed := &s.landed[job.user.Partition()]
	// Another flight may have come and gone between the caller's miss and now.
	if job.publish && !job.deepen && landed.Load() != job.landed {
		if warm, _ := s.IsWarm(ctx, job.user); warm {
			return built{}, errAlreadyWarm
		}
	}
	line, err := s.store.Rebuild(ctx, s.log.Latest().Point, job.user, job.depth)
	if err != nil {
		return built{}, err
	}
	s.metrics.Rebuilds.Inc()
	switch {
	case line.Reader.Key == feed.Nobody: // nothing is stored for such an id, which may be an erased one
		return built{line, errNoUser}, nil
	case !job.publish:
		return built{line, errNoRedis}, nil
	}
	defer landed.Add(1)
	return built{line, s.publish(ctx, job.user, line, job.vetted)}, nil
}

// publish stores a line. If fan-out has passed it, the recent log brings it up
// to date, so that a slow Postgres can still warm the cache.
func (s *Service) publish(ctx context.Context, user feed.UserID, line feed.Line, vetted cache.Epoch) error {
	for try := 1; ; try++ {
		err := s.cache.Publish(ctx, user, line, vetted)
		if !errors.Is(err, cache.ErrOvertaken) || try == maxPublishes {
			return err
		}
		view, err := s.log.Await(ctx, feed.Forever)
		if err != nil {
			return err
		}
		var ok bool
		if line, ok = topUp(view, user, line, s.cfg.TimelineCap); !ok {
			return cache.ErrOvertaken
		}
		if _, vetted, err = s.peek(ctx, user); err != nil {
			return err
		}
	}
}

// topUp returns the line as a rebuild at view would have read it, if the view can tell.
func topUp(view *recent.View, user feed.UserID, line feed.Line, limit int) (_ feed.Line, ok bool) {
	basis := recent.Basis{Built: line.Built.Position}
	if view.Generation != line.Built.Generation || !view.Knows(basis.Built) || !view.Completes(user, &line.Reader, basis) {
		return line, false
	}
	span := feed.Span{Direction: feed.Older, After: line.Ranks[0] - 1, Before: feed.Rank(view.Position) + 1, Limit: limit}
	ranks, floor := view.Merge(span.Merge(nil, line.Ranks), span, &line.Reader, basis)
	ranks = slices.DeleteFunc(ranks, func(rank feed.Rank) bool { return rank < floor })
	slices.Reverse(ranks)
	return feed.Line{Reader: line.Reader, Built: view.Point, Ranks: ranks}, len(ranks) > 0
}

// IsWarm reports whether a read would be served from Redis. It is not itself a read.
func (s *Service) IsWarm(ctx context.Context, user feed.UserID) (bool, error) {
	warm, _, err := s.peek(ctx, user)
	return warm, err
}

func (s *Service) peek(ctx context.Context, user feed.UserID) (warm bool, vetted cache.Epoch, err error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return false, "", err
	}
	w, err := s.cache.Peek(ctx, view.Generation, user, feed.Top.Span(1))
	if err != nil {
		return false, "", err
	}
	at, vetted, err := s.trust(ctx, view, user, w)
	return at != nil, vetted, err
}

// Warm rebuilds a cold timeline to the given depth, and reports whether it had to.
func (s *Service) Warm(ctx context.Context, user feed.UserID, depth int) (rebuilt bool, err error) {
	landed := s.landed[user.Partition()].Load()
	warm, vetted, err := s.peek(ctx, user)
	if warm || err != nil {
		return false, err
	}
	b, err := s.share(ctx, rebuild{user: user, depth: min(depth, s.cfg.TimelineCap), publish: true, landed: landed, vetted: vetted})
	if errors.Is(err, errAlreadyWarm) || errors.Is(b.unstored, errNoUser) {
		return false, nil
	}
	err = errors.Join(err, b.unstored)
	return err == nil, err
}
