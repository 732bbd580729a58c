package ops

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/feedline/feedline/internal/fanout"
	"github.com/feedline/feedline/internal/feed"
)

// A worker sends a heartbeat twice a second.
const workerSilence = 5 * time.Second

// Status is the state of a whole Feedline, not of one server.
type Status struct {
	Generation     feed.Generation `json:"generation"`
	Position       feed.Position   `json:"position"`
	Workers        int64           `json:"workers"`
	BacklogChanges int64           `json:"backlog_changes"` // that the furthest-behind partition has yet to apply
	BacklogSeconds float64         `json:"backlog_seconds"`
	PulledAuthors  int64           `json:"pulled_authors"`

	WarmTimelines int64   `json:"warm_timelines"`
	Entries       int64   `json:"entries"`
	Bytes         int64   `json:"bytes"`
	BytesPerEntry float64 `json:"bytes_per_entry"` // with the readers' records
	Orphans       int64   `json:"orphans"`
	OldKeys       int64   `json:"old_generation_keys"`

	Advice string `json:"advice,omitempty"`
}

// Status measures the log and the cache.
func (j *Jobs) Status(ctx context.Context) (s Status, err error) {
	head, err := j.Store.Head(ctx)
	if err != nil {
		return s, err
	}
	s.Generation, s.Position = head.Generation, head.Position
	workers, err := j.Store.LeaseHolders(ctx, fanout.Group, workerSilence)
	if err != nil {
		return s, err
	}
	s.Workers = int64(len(workers))
	if s.PulledAuthors, err = j.Store.PulledAuthors(ctx, j.horizon(head)); err != nil {
		return s, err
	}
	if err := j.measureBacklog(ctx, head, &s); err != nil {
		return s, err
	}
	if err := j.inventory(ctx, s.add); err != nil {
		return s, err
	}
	s.BytesPerEntry = math.Round(10*float64(s.Bytes)/float64(max(s.Entries, 1))) / 10
	full, err := j.Cache.IsFull(ctx)
	if full {
		s.Advice = "Redis is out of memory: run feedctl evict --budget, or raise maxmemory."
	}
	return s, err
}

func (j *Jobs) measureBacklog(ctx context.Context, head feed.Head, s *Status) error {
	checkpoints, err := j.Cache.Checkpoints(ctx, head.Generation, feed.AllPartitions())
	if err != nil {
		return fmt.Errorf("read the checkpoints in Redis: %w", err)
	}
	through := feed.Forever // a partition with no checkpoint has no timeline to deliver to
	for _, cp := range checkpoints {
		through = min(through, cp.Through)
	}
	changes, waited, err := j.Store.Backlog(ctx, through)
	s.BacklogChanges, s.BacklogSeconds = changes, waited.Round(time.Millisecond).Seconds()
	return err
}

func (s *Status) add(f inventoryBatch) error {
	s.WarmTimelines += int64(len(f.warm))
	s.Orphans += int64(len(f.orphans))
	s.OldKeys += int64(len(f.ended))
	for _, h := range f.warm {
		s.Entries += h.Entries
		s.Bytes += h.Bytes
	}
	return nil
}
