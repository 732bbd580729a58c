package memstore

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

var errDown = errors.New("redis is down")

// Redis implements timeline.Cache, with one checkpoint for all users.
type Redis struct {
	// Down makes every read fail.
	Down bool
	// Reads counts them.
	Reads int

	mu         sync.Mutex
	cap        int
	checkpoint cache.Checkpoint
	timelines  map[feed.UserID]*feed.Snapshot
}

// NewRedis returns an empty cache that keeps up to timelineCap ranks of each timeline.
func NewRedis(timelineCap int) *Redis {
	return &Redis{cap: timelineCap, checkpoint: cache.Checkpoint{Epoch: "only", Through: Start, Seen: Start}, timelines: map[feed.UserID]*feed.Snapshot{}}
}

// FanOut applies up to n more changes of the log, as a worker would.
func (r *Redis) FanOut(db *Postgres, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changes := db.Changes(r.checkpoint.Through, db.Head())
	for _, c := range changes[:min(n, len(changes))] {
		for user, t := range r.timelines {
			switch {
			case c.Position <= t.Built.Position:
			case c.RevisesViewer() && c.User == user:
				delete(r.timelines, user)
			case c.Kind == feed.Posted && t.Viewer.Follows.Has(c.Key) && c.Rank > t.Ranks[0]:
				i, _ := slices.BinarySearch(t.Ranks, c.Rank)
				t.Ranks = r.trim(slices.Insert(t.Ranks, i, c.Rank))
			}
		}
		r.checkpoint.Through, r.checkpoint.Seen = c.Position, max(r.checkpoint.Seen, c.Position)
	}
}

func (r *Redis) trim(ranks []feed.Rank) []feed.Rank { return ranks[max(0, len(ranks)-r.cap):] }

// Read implements timeline.Cache.
func (r *Redis) Read(_ context.Context, _ feed.Generation, user feed.UserID, want cache.Range, _ bool) (cache.Lookup, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Reads++
	t := r.timelines[user]
	if r.Down {
		return cache.Lookup{}, errDown
	} else if t == nil {
		return cache.Lookup{Checkpoint: r.checkpoint}, nil
	}
	end, _ := slices.BinarySearch(t.Ranks, want.Before)
	ranks, more := t.Ranks[:end], want.Limit > 0 && end >= want.Limit
	if more {
		ranks = ranks[end-want.Limit:]
	}
	return cache.Lookup{
		Checkpoint: r.checkpoint, Found: true, Viewer: t.Viewer, Built: t.Built.Position, Depth: t.Depth, Ranks: slices.Clone(ranks), More: more,
	}, nil
}

// Publish implements timeline.Cache.
func (r *Redis) Publish(_ context.Context, snapshot feed.Snapshot, _ cache.Epoch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if snapshot.Built.Position < r.checkpoint.Through {
		return cache.ErrOvertaken
	}
	snapshot.Ranks = r.trim(slices.Clone(snapshot.Ranks))
	r.timelines[snapshot.Viewer.ID] = &snapshot
	r.checkpoint.Seen = max(r.checkpoint.Seen, snapshot.Built.Position)
	return nil
}

// EndEpoch implements timeline.Cache. It is needed only after a restore.
func (r *Redis) EndEpoch(context.Context, feed.Generation, cache.Checkpoint) error {
	return errors.ErrUnsupported
}
