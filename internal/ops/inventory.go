package ops

import (
	"context"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// scan visits the cache's keys in batches, split by whether their generation has ended.
//
// The head is read after each batch. A key's generation began before the key
// was seen and never returns once ended, so one that differs from a later head
// has ended for good. Against an earlier head, the keys of a generation that
// began during the scan would pass for old.
func (j *Jobs) scan(ctx context.Context, visit func(head feed.Head, current, ended []cache.Key) error) error {
	return j.Cache.Scan(ctx, func(keys []cache.Key) error {
		head, err := j.Store.Head(ctx)
		if err != nil {
			return err
		}
		var current, ended []cache.Key
		for _, key := range keys {
			if key.Generation == head.Generation {
				current = append(current, key)
			} else {
				ended = append(ended, key)
			}
		}
		return visit(head, current, ended)
	})
}

// inventoryBatch is one batch of a inventory.
type inventoryBatch struct {
	warm    []cache.TimelineInfo
	orphans []cache.TimelineInfo // no read can use them
	ended   []cache.Key
}

// inventory is scan with each reader's keys inspected.
func (j *Jobs) inventory(ctx context.Context, visit func(inventoryBatch) error) error {
	return j.scan(ctx, func(head feed.Head, current, ended []cache.Key) error {
		timelines, err := j.Cache.Inspect(ctx, head.Generation, usersOf(current, cache.TimelineKey))
		if err != nil {
			return err
		}
		readers, err := j.Cache.Inspect(ctx, head.Generation, usersOf(current, cache.ReaderKey))
		if err != nil {
			return err
		}
		f, oldest := inventoryBatch{ended: ended}, max(head.OldestUsable, j.horizon(head))
		for _, h := range timelines {
			if h.Built >= oldest {
				f.warm = append(f.warm, h)
			} else if h.Entries > 0 {
				f.orphans = append(f.orphans, h)
			}
		}
		for _, h := range readers {
			if h.Exists() && h.Entries == 0 { // the others are met by their timeline's key
				f.orphans = append(f.orphans, h)
			}
		}
		return visit(f)
	})
}

// horizon is the oldest position that a usable timeline can have been built at.
func (j *Jobs) horizon(head feed.Head) feed.Position {
	return head.Position.Add(-j.Config.TimelineTTL)
}

func usersOf(keys []cache.Key, kind cache.KeyKind) (users []feed.UserID) {
	for _, key := range keys {
		if key.Kind == kind {
			users = append(users, key.User)
		}
	}
	return users
}
