package timeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

const (
	auditLimit  = 4096 // above the highest cap
	auditMargin = 64   // for posts that arrive during the audit
)

// Audit is the outcome of comparing one cached timeline with Postgres.
type Audit struct {
	Warm  bool   // else no read would use it, and there was nothing to compare
	Drift string // the first difference that could make a page wrong, or empty
}

// Audit compares what a read would take from Redis and the recent log with a
// rebuild, both as of the rebuild's position, so no write can come between
// them. It is not itself a read.
func (s *Service) Audit(ctx context.Context, user feed.UserID) (Audit, error) {
	view, err := s.log.Current(ctx)
	if err != nil {
		return Audit{}, err
	}
	w, err := s.cache.Peek(ctx, view.Generation, user, feed.Top.Span(auditLimit))
	if err != nil {
		return Audit{}, err
	}
	if view, _, err = s.trust(ctx, view, user, w); view == nil {
		return Audit{}, err
	}
	if n, err := s.cache.Malformed(ctx, view.Generation, user); n > 0 || err != nil {
		return Audit{true, fmt.Sprintf("members that are no rank, or whose score differs: %d", n)}, err
	}

	served, _ := servedFrom(view, w)
	line, err := s.store.Rebuild(ctx, view.Point, user, len(served)+auditMargin)
	if err != nil {
		return Audit{}, err
	}
	at, err := s.catchUp(ctx, view, line.Built.Position)
	if err != nil || at.Point != line.Built || at.Generation != view.Generation || !at.Completes(user, &w.Reader, basisOf(w)) {
		return Audit{}, err // it has just become a miss
	}
	drift, err := s.readerDrift(ctx, w.Reader, line.Reader)
	if drift == "" && err == nil {
		drift, err = s.missingPost(ctx, at, w, line)
	}
	if drift == "" && err == nil {
		drift, err = s.strayMember(ctx, w, line)
	}
	return Audit{true, drift}, err
}

// servedFrom returns the candidates that reads at view would find, newest first, and their floor.
func servedFrom(view *recent.View, w cache.Window) ([]feed.Rank, feed.Rank) {
	ranks, floor := view.Merge(slices.Clone(w.Ranks), feed.Top.Span(len(w.Ranks)+auditLimit), &w.Reader, basisOf(w))
	return ranks, max(floor, w.Floor)
}

// readerDrift overlooks erased users: the sweep removes their rows without a word to the cache.
func (s *Service) readerDrift(ctx context.Context, cached, actual feed.Reader) (string, error) {
	if cached.Key != actual.Key {
		return "it was built for another user", nil
	}
	disputed := inOneOf(cached.Follows, actual.Follows)
	if cached.ManyBlockers == actual.ManyBlockers { // the sweep can take their number below the threshold
		disputed = append(disputed, inOneOf(cached.Hidden, actual.Hidden)...)
	}
	if len(disputed) == 0 {
		return "", nil
	}
	users, err := s.store.LiveUsers(ctx, disputed)
	if len(users) == 0 {
		return "", err
	}
	return fmt.Sprintf("it is wrong about following or hiding %q", users[0].ID), nil
}

func inOneOf(a, b feed.KeySet) []feed.UserKey {
	return slices.Concat(slices.DeleteFunc(a.Keys(), b.Has), slices.DeleteFunc(b.Keys(), a.Has))
}

func (s *Service) missingPost(ctx context.Context, at *recent.View, w cache.Window, line feed.Line) (string, error) {
	served, floor := servedFrom(at, w)
	missing := slices.DeleteFunc(slices.Clone(line.Ranks), func(rank feed.Rank) bool {
		_, found := slices.BinarySearchFunc(served, rank, func(a, b feed.Rank) int { return cmp.Compare(b, a) })
		return found || rank < floor || rank == feed.MinRank
	})
	entries, err := at.Hydrate(ctx, nil, missing)
	for _, e := range entries {
		if e.Post != nil && e.Post.Deleted == 0 { // an erased author's posts stay in Postgres until swept
			return fmt.Sprintf("post %q is missing", e.Post.ID), nil
		}
	}
	return "", err
}

// strayMember looks for a rank that no post has. That of a deleted post, or of
// one the reader cannot see, is harmless: reads filter it out.
func (s *Service) strayMember(ctx context.Context, w cache.Window, line feed.Line) (string, error) {
	extra := slices.DeleteFunc(slices.Clone(w.Ranks), func(rank feed.Rank) bool {
		_, found := slices.BinarySearch(line.Ranks, rank)
		return found
	})
	if len(extra) == 0 {
		return "", nil
	}
	posts, err := s.store.Posts(ctx, line.Built, extra)
	if err != nil || len(posts) == len(extra) {
		return "", err
	}
	return fmt.Sprintf("members that are no post: %d", len(extra)-len(posts)), nil
}
