package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

const (
	auditLimit  = 4096 // the most recent and pulled posts to check
	auditMargin = 64   // for posts that arrive during the audit
)

// auditResult is the outcome of comparing one cached timeline with Postgres.
type auditResult struct {
	warm  bool   // else no read would use it, and there was nothing to compare
	drift string // the first difference that could make a page wrong, or empty
}

// audit compares what a read would take from Redis and the recent log with a rebuild.
// Both are taken as of the rebuild's position, so no write can come between them.
func (j *Jobs) audit(ctx context.Context, user feed.UserID) (auditResult, error) {
	if n, err := j.Cache.Malformed(ctx, j.Log.Latest().Generation, user); n > 0 || err != nil {
		return auditResult{true, fmt.Sprintf("malformed members: %d", n)}, err
	}
	cached, err := j.Timelines.Peek(ctx, user, cache.Whole)
	if cached.Status != timeline.Hit {
		return auditResult{}, err
	}
	view := cached.View

	actual, err := j.Store.Rebuild(ctx, view.Point, user, len(candidatesAt(view, &cached).Ranks)+auditMargin)
	if err != nil {
		return auditResult{}, err
	}
	at, err := j.Log.Advance(ctx, view, actual.Built.Position)
	if err != nil || at.Point != actual.Built || at.Generation != view.Generation || !at.CanComplete(&cached.Viewer, cached.Coverage()) {
		return auditResult{}, err // it has just become a miss
	}
	drift, err := j.viewerDrift(ctx, cached.Viewer, actual.Viewer)
	if drift == "" && err == nil {
		drift, err = missingPost(ctx, at, candidatesAt(at, &cached), actual)
	}
	if drift == "" && err == nil {
		drift, err = j.unknownMembers(ctx, cached.Ranks, actual)
	}
	return auditResult{true, drift}, err
}

// candidatesAt returns every candidate that reads at view would find, newest first.
func candidatesAt(view *recent.View, cached *timeline.Cached) feed.Candidates {
	span := feed.Top.Span(len(cached.Ranks) + auditLimit)
	return view.Merge(feed.Candidates{Ranks: span.Of(cached.Ranks), Floor: cached.Ranks[0]}, span, cached.Viewer.HomeSources(), cached.Coverage())
}

// viewerDrift ignores erased users, because the sweep removes their rows and leaves the cache as it is.
func (j *Jobs) viewerDrift(ctx context.Context, cached, actual feed.Viewer) (string, error) {
	if cached.Key != actual.Key {
		return "it was built for another user", nil
	}
	disputed := slices.Concat(difference(cached.Follows, actual.Follows), difference(cached.Muted, actual.Muted))
	if cached.ManyBlockers == actual.ManyBlockers { // the sweep can take their number below the threshold
		disputed = append(disputed, difference(cached.Blocked, actual.Blocked)...)
	}
	if len(disputed) == 0 {
		return "", nil
	}
	users, err := j.Store.LiveUsers(ctx, disputed)
	if len(users) == 0 {
		return "", err
	}
	return fmt.Sprintf("it is wrong about following or hiding %q", users[0].ID), nil
}

// difference lists the keys that are in only one of the sets.
func difference(a, b feed.UserSet) []feed.UserKey {
	return slices.Concat(slices.DeleteFunc(a.Keys(), b.Has), slices.DeleteFunc(b.Keys(), a.Has))
}

func missingPost(ctx context.Context, at *recent.View, served feed.Candidates, actual feed.Snapshot) (string, error) {
	missing := slices.DeleteFunc(slices.Clone(actual.Ranks), func(rank feed.Rank) bool {
		_, found := slices.BinarySearchFunc(served.Ranks, rank, func(a, b feed.Rank) int { return cmp.Compare(b, a) })
		return found || rank < served.Floor || rank == feed.MinRank
	})
	entries, err := at.Hydrate(ctx, nil, missing, recent.Hydration{SkipLargeBodies: true})
	for _, e := range entries {
		if e.Post != nil && e.Post.Deleted == 0 { // an erased author's posts stay in Postgres until swept
			return fmt.Sprintf("post %q is missing", e.Post.ID), nil
		}
	}
	return "", err
}

// unknownMembers looks for ranks that no post has. The rank of a deleted post, or of
// one that the viewer cannot see, is harmless, since reads filter it out.
func (j *Jobs) unknownMembers(ctx context.Context, members []feed.Rank, actual feed.Snapshot) (string, error) {
	extra := slices.DeleteFunc(slices.Clone(members), func(rank feed.Rank) bool {
		_, found := slices.BinarySearch(actual.Ranks, rank)
		return found || rank == feed.MinRank
	})
	if len(extra) == 0 {
		return "", nil
	}
	posts, err := j.Store.Posts(ctx, actual.Built, extra, true)
	if err != nil || len(posts) == len(extra) {
		return "", err
	}
	return fmt.Sprintf("entries that are no post: %d", len(extra)-len(posts)), nil
}
