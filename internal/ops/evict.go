package ops

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

const evictBatch = 250

// EvictOptions says which warm timelines go. With neither limit, none does.
type EvictOptions struct {
	Idle   *time.Duration // those unread for this long
	Budget *config.Bytes  // then the least recently read, until the rest fit
	DryRun bool
}

// Evicted counts what an eviction removed or, in a dry run, would remove.
type Evicted struct {
	Timelines int64 `json:"timelines"`
	Orphans   int64 `json:"orphans"`
	Bytes     int64 `json:"bytes"` // of those two
	OldKeys   int64 `json:"old_generation_keys"`
}

var errNoSizes = errors.New("this Redis does not answer MEMORY USAGE, which a budget needs: evict by idle time instead")

// Evict removes the timelines that o selects, and whatever no read can use.
func (j *Jobs) Evict(ctx context.Context, o EvictOptions) (Evicted, error) {
	e, began := &eviction{Jobs: j, dryRun: o.DryRun}, time.Now()
	var kept []cache.TimelineInfo
	err := j.inventory(ctx, func(f inventoryBatch) error {
		var idle []cache.TimelineInfo
		for _, h := range f.warm {
			if o.Idle != nil && began.Sub(h.LastRead) >= *o.Idle {
				idle = append(idle, h)
			} else if o.Budget != nil {
				kept = append(kept, h)
			}
		}
		return errors.Join(e.evict(ctx, idle, &e.n.Timelines), e.evict(ctx, f.orphans, &e.n.Orphans), e.remove(ctx, f.ended))
	})
	if err == nil && o.Budget != nil {
		err = e.fit(ctx, kept, *o.Budget)
	}
	if err == nil && !o.DryRun {
		err = j.removeUnusedLists(ctx)
	}
	return e.n, err
}

// removeUnusedLists removes the lists of warm readers that fan-out no longer keeps, since they may name erased users.
func (j *Jobs) removeUnusedLists(ctx context.Context) error {
	for _, p := range feed.AllPartitions() {
		if err := j.Cache.RemoveUnusedWarmList(ctx, j.Log.Latest().Generation, p); err != nil {
			return err
		}
	}
	return nil
}

// EvictUsers removes the named users' timelines, with no scan.
func (j *Jobs) EvictUsers(ctx context.Context, users []feed.UserID, dryRun bool) (n Evicted, err error) {
	head, err := j.Store.Head(ctx)
	if err != nil {
		return n, err
	}
	held, err := j.Cache.Inspect(ctx, head.Generation, slices.Compact(slices.Sorted(slices.Values(users))))
	for _, h := range held {
		if !dryRun {
			if err := j.Cache.Drop(ctx, h.Generation, h.User); err != nil {
				return n, err
			}
		}
		if h.Exists() {
			n.Timelines++
			n.Bytes += h.Bytes
		}
	}
	return n, err
}

// Reset drops the whole cache, and says how many keys that was. Ending the
// generation does it at one instant; removing the keys only frees their memory.
func (j *Jobs) Reset(ctx context.Context, dryRun bool) (keys int64, err error) {
	if !dryRun {
		head, err := j.Store.Head(ctx)
		if err != nil {
			return 0, err
		}
		if err := j.Store.StartGeneration(ctx, head.Generation); err != nil {
			return 0, err
		}
	}
	e := &eviction{Jobs: j, dryRun: dryRun}
	err = j.scan(ctx, func(_ feed.Head, current, ended []cache.Key) error {
		if dryRun {
			ended = append(ended, current...)
		}
		return e.remove(ctx, ended)
	})
	return e.n.OldKeys, err
}

type eviction struct {
	*Jobs
	n      Evicted
	dryRun bool
}

// fit keeps the most recently read timelines that fit the budget.
func (e *eviction) fit(ctx context.Context, held []cache.TimelineInfo, budget config.Bytes) error {
	slices.SortFunc(held, func(a, b cache.TimelineInfo) int { return b.LastRead.Compare(a.LastRead) })
	var used config.Bytes
	for i, h := range held {
		if h.Bytes == 0 {
			return errNoSizes
		}
		if used += config.Bytes(h.Bytes); used > budget {
			return e.evict(ctx, held[i:], &e.n.Timelines)
		}
	}
	return nil
}

func (e *eviction) evict(ctx context.Context, held []cache.TimelineInfo, count *int64) (err error) {
	for batch := range slices.Chunk(held, evictBatch) {
		if !e.dryRun {
			batch, err = e.Cache.Evict(ctx, batch)
		}
		for _, h := range batch {
			*count++
			e.n.Bytes += h.Bytes
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *eviction) remove(ctx context.Context, ended []cache.Key) (err error) {
	removed := int64(len(ended))
	if !e.dryRun {
		removed, err = e.Cache.Remove(ctx, ended)
	}
	e.n.OldKeys += removed
	return err
}
