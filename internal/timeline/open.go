package timeline

import (
	"context"
	"errors"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// A shared rebuild may have begun before the caller's own write, and then does
// not count. The one after it cannot have, so two tries nearly always do.
const maxOpens = 8

var errUnsettled = feed.Errorf(feed.CodeOverloaded, "the timeline is changing faster than it can be read: retry shortly")

// open starts a reading at view or later, from Redis if that can be trusted
// and from a rebuild if not. span is the first that will be asked for.
func (s *Service) open(ctx context.Context, view *recent.View, user feed.UserID, span feed.Span) (*reading, error) {
	renew := !s.active.note(user, true) // about once a second, so that paging does not write
	for try := range maxOpens {
		landed := s.landed[user.Partition()].Load()
		w, redisErr := s.cache.Read(ctx, view.Generation, user, span, renew)
		at, vetted, err := s.trust(ctx, view, user, w)
		if err != nil {
			return nil, err
		}
		if at != nil && (!w.Shallow || try > 0) {
			s.metrics.TimelineHits.Inc()
			return s.fromCache(at, user, span, w), nil
		}
		s.metrics.TimelineMisses.Inc()

		job := rebuild{user: user, depth: s.depthFor(span, w.Shallow), publish: true, deepen: at != nil, landed: landed, vetted: vetted}
		if redisErr != nil {
			s.metrics.RedisErrors.Inc()
			job.depth, job.publish = span.Limit, false
		}
		built, err := s.share(ctx, job)
		if errors.Is(err, errAlreadyWarm) {
			continue
		} else if err != nil {
			return nil, err
		}
		if at, err = s.catchUp(ctx, view, built.line.Built.Position); err != nil {
			return nil, err
		}
		basis := recent.Basis{Built: built.line.Built.Position}
		if at.Generation == built.line.Built.Generation && at.Position >= basis.Built && at.Completes(user, &built.line.Reader, basis) {
			return s.fromRebuild(at, user, span, built), nil
		}
		view = at
	}
	return nil, errUnsettled
}

// catchUp returns the earliest view that is at both view and position. Going no
// further means that later changes cannot outdate what the caller has in hand.
func (s *Service) catchUp(ctx context.Context, view *recent.View, position feed.Position) (*recent.View, error) {
	if view.Position >= position {
		return view, nil
	}
	newer, err := s.log.Await(ctx, position)
	if err != nil || newer.Generation != view.Generation {
		return newer, err
	}
	return newer.At(position), nil
}

// trust returns the view at which w makes an exact page, or nil if it is a miss.
// vetted is w's epoch if the log vouches for it, so that a rebuild may join it.
func (s *Service) trust(ctx context.Context, view *recent.View, user feed.UserID, w cache.Window) (at *recent.View, vetted cache.Epoch, err error) {
	if w.Epoch == "" {
		return nil, "", nil
	}
	// wait-for-seen: deliveries follow the relations as of Seen, so an earlier view would find holes.
	if at, err = s.catchUp(ctx, view, w.Seen); err != nil || at.Generation != view.Generation {
		return nil, "", err
	}
	if !at.Knows(w.Seen) {
		// Either Seen is merely old, or Redis has outlived a history that Postgres has lost.
		if logged, err := s.store.Logged(ctx, w.Seen); err != nil {
			return nil, "", err
		} else if !logged {
			_ = s.cache.EndEpoch(ctx, view.Generation, w.Checkpoint) // while it lasts, nothing is published into it
			return nil, "", nil
		}
	}
	if !w.Found || !at.Completes(user, &w.Reader, basisOf(w)) {
		at = nil
	}
	return at, w.Epoch, nil
}

func basisOf(w cache.Window) recent.Basis { return recent.Basis{Built: w.Built, Through: w.Through} }

func (s *Service) fromCache(view *recent.View, user feed.UserID, first feed.Span, w cache.Window) *reading {
	r := s.newReading(view, user, w.Reader, first, FromCache)
	r.basis, r.floor = basisOf(w), w.Floor
	r.stored = func(ctx context.Context, span feed.Span) ([]feed.Rank, feed.Rank) {
		if span == first {
			first = feed.Span{} // the caller may change the ranks
			return w.Ranks, w.Floor
		}
		// A later look will do only if it is the same timeline, and no older.
		more, _ := s.cache.Peek(ctx, view.Generation, user, span)
		if more.Found && more.Stamp == w.Stamp && more.Through >= w.Through {
			return more.Ranks, more.Floor
		}
		return nil, feed.MaxRank
	}
	return r
}

func (s *Service) fromRebuild(view *recent.View, user feed.UserID, first feed.Span, b built) *reading {
	r := s.newReading(view, user, b.line.Reader, first, FromRebuild)
	if b.unstored != nil {
		r.source = FromPostgres
	}
	r.basis, r.floor = recent.Basis{Built: b.line.Built.Position}, b.line.Ranks[0]
	r.stored = func(_ context.Context, span feed.Span) ([]feed.Rank, feed.Rank) {
		return span.Merge(make([]feed.Rank, 0, span.Limit), b.line.Ranks), b.line.Ranks[0]
	}
	return r
}

func (s *Service) newReading(view *recent.View, user feed.UserID, reader feed.Reader, first feed.Span, source Source) *reading {
	return &reading{service: s, view: view, user: user, reader: reader, window: s.cfg.RepostWindow, fetch: first.Limit, source: source}
}
