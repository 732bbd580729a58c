package ops

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// VerifyOptions says which timelines to compare. The zero value is all of them.
type VerifyOptions struct {
	Users  []feed.UserID // only these
	Sample int           // or this many, at random
	Repair bool
	Found  func(user feed.UserID, drift string) // never called concurrently
}

// Verified counts timelines. Cold ones are misses, which cannot make a page wrong.
type Verified struct {
	Checked  int64 `json:"checked"`
	Cold     int64 `json:"cold"`
	Drifted  int64 `json:"drifted"`
	Repaired int64 `json:"repaired"`
}

// Verify compares cached timelines with Postgres.
func (j *Jobs) Verify(ctx context.Context, o VerifyOptions) (n Verified, err error) {
	v := &verification{Jobs: j, VerifyOptions: o}
	check := func(users []feed.UserID) error { return v.checkEach(ctx, users) }
	switch {
	case len(o.Users) > 0:
		err = check(o.Users)
	case o.Sample > 0:
		var users []feed.UserID
		if users, err = j.sample(ctx, o.Sample); err == nil {
			err = check(users)
		}
	default:
		err = j.cachedUsers(ctx, check)
	}
	return v.counts, err
}

func (j *Jobs) cachedUsers(ctx context.Context, visit func([]feed.UserID) error) error {
	return j.scan(ctx, func(_ feed.Head, current, _ []cache.Key) error { return visit(usersOf(current, cache.TimelineKey)) })
}

// sample keeps a reservoir over the whole scan, whose first keys are the same on every run.
func (j *Jobs) sample(ctx context.Context, size int) (chosen []feed.UserID, err error) {
	met := 0
	err = j.cachedUsers(ctx, func(users []feed.UserID) error {
		for _, user := range users {
			if met++; len(chosen) < size {
				chosen = append(chosen, user)
			} else if i := rand.IntN(met); i < size {
				chosen[i] = user
			}
		}
		return nil
	})
	return chosen, err
}

type verification struct {
	*Jobs
	VerifyOptions

	mu     sync.Mutex
	counts Verified
}

func (v *verification) checkEach(ctx context.Context, users []feed.UserID) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(v.Config.ReadConns / 2) // as many as the store scans at once
	for _, user := range users {
		group.Go(func() error {
			if err := v.check(ctx, user); err != nil {
				return fmt.Errorf("verify %q: %w", user, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (v *verification) check(ctx context.Context, user feed.UserID) error {
	audit, err := retried(ctx, func() (auditResult, error) { return v.audit(ctx, user) })
	if err != nil {
		return err
	}
	repaired := false
	if audit.drift != "" && v.Repair {
		repaired, err = retried(ctx, func() (bool, error) { return v.repair(ctx, user) })
	}
	v.count(user, audit, repaired)
	return err
}

func (v *verification) repair(ctx context.Context, user feed.UserID) (repaired bool, err error) {
	head, err := v.Store.Head(ctx)
	if err != nil {
		return false, err
	}
	if err := v.Cache.Drop(ctx, head.Generation, user); err != nil {
		return false, err
	}
	err = v.Timelines.Warm(ctx, []feed.UserID{user}, v.Timelines.InitialDepth())[0].Err
	return err == nil, err
}

func (v *verification) count(user feed.UserID, audit auditResult, repaired bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !audit.warm {
		v.counts.Cold++
		return
	}
	v.counts.Checked++
	if audit.drift != "" {
		if v.counts.Drifted++; v.Found != nil {
			v.Found(user, audit.drift)
		}
	}
	if repaired {
		v.counts.Repaired++
	}
}
