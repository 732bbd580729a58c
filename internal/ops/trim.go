package ops

import (
	"context"
)

// Trimmed counts what Trim did or, in a dry run, would do.
type Trimmed struct {
	Scanned        int64 `json:"scanned"`
	Trimmed        int64 `json:"trimmed"`
	EntriesRemoved int64 `json:"entries_removed"`
}

// Trim cuts every timeline to the cap.
func (j *Jobs) Trim(ctx context.Context, dryRun bool) (n Trimmed, err error) {
	err = j.inventory(ctx, func(f inventoryBatch) (err error) {
		for _, h := range f.warm {
			removed := int(h.Excess)
			if !dryRun && removed > 0 {
				if removed, err = j.Cache.Trim(ctx, h.Generation, h.User); err != nil {
					return err
				}
			}
			n.Scanned++
			n.Trimmed += int64(min(removed, 1))
			n.EntriesRemoved += int64(removed)
		}
		return nil
	})
	return n, err
}
