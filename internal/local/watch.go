package local

import (
	"context"
	"log/slog"
	"time"
)

const watchInterval = time.Second

// keepRunning starts the store again when it ends without having been told
// to, until ctx is done. Nothing else would: a private store has no init system.
func (d *daemon) keepRunning(ctx context.Context) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for failed := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !failed && !d.crashed() {
			continue
		}
		slog.WarnContext(ctx, "a private store has ended; starting it again", "log", d.LogPath())
		err := d.Restart(ctx)
		if failed = err != nil; failed && ctx.Err() == nil {
			slog.ErrorContext(ctx, "a private store did not start", "error", err)
		}
	}
}

func (d *daemon) crashed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.run != nil && d.run.ended()
}
