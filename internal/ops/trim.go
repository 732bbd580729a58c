package ops

import (
	"context"
)

// Trimmed counts what Trim did or, in a dry run, would do.
type Trimmed struct {
	Scanned        int64 `json:"scanned"`
	Trimmed        int64 `json:"trimmed"`
	EntriesRemoved int64 `json:"entries_removed"`
	Repacked       int64 `json:"repacked"`
}

// Trim cuts every timeline to the cap, and packs the skiplists that Redis now would.
// Only trying shows which those are, so a dry run counts them all.
func (j *Jobs) Trim(ctx context.Context, dryRun bool) (n Trimmed, err error) {
	limit := int64(j.Config.TimelineCap)
	err = j.inventory(ctx, func(f inventoryBatch) (err error) {
		for _, h := range f.warm {
			removed, repacked := max(h.Entries-limit, 0), !h.Packed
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
