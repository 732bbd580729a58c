package ops

import (
	"context"

	"github.com/feedline/feedline/internal/cache"
)

// Trimmed counts what Trim did or, in a dry run, would do.
type Trimmed struct {
	Scanned        int64 `json:"scanned"`
	Trimmed        int64 `json:"trimmed"`
	EntriesRemoved int64 `json:"entries_removed"`
	Repacked       int64 `json:"repacked"`
}

// Trim cuts every timeline to the cap, and packs the skiplists that Redis now would.
func (j *Jobs) Trim(ctx context.Context, dryRun bool) (n Trimmed, err error) {
	limit := int64(j.Config.TimelineCap)
	packing, err := j.Cache.Packing(ctx)
	if cache.IsFull(err) { // trimming is one way to make room
		packing.Limit = limit
	} else if err != nil {
		return n, err
	}
	err = j.survey(ctx, func(f findings) (err error) {
		for _, h := range f.warm {
			removed, repacked := max(h.Entries-limit, 0), !h.Packed && min(h.Entries, limit) <= packing.Limit
			if !dryRun && (removed > 0 || repacked) {
				if removed, repacked, err = j.Cache.Trim(ctx, h.Generation, h.User); err != nil {
					return err
				}
			}
			n.add(removed, repacked)
		}
		return nil
	})
	return n, err
}

func (n *Trimmed) add(removed int64, repacked bool) {
	n.Scanned++
	n.EntriesRemoved += removed
	if removed > 0 {
		n.Trimmed++
	}
	if repacked {
		n.Repacked++
	}
}
