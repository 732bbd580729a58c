package cache

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
)

// Publish stores a rebuilt timeline, up to the cap. It returns ErrOvertaken if
// fan-out has passed the position that it was built at, or if the partition has
// an epoch other than the one that the caller has checked against the log.
func (c *Cache) Publish(ctx context.Context, snapshot feed.Snapshot, checkedEpoch Epoch) error {
	stamp, viewer := newStamp(), &snapshot.Viewer
	newEpoch := Epoch(stamp) // used only if the partition has no checkpoint
	args := []any{
		string(checkedEpoch), string(newEpoch), int64(snapshot.Built.Position), encodeReaderBody(snapshot, stamp),
		c.ttl.Milliseconds(), int64(viewer.Key), string(viewer.ID),
	}
	args = appendMembers(args, snapshot.Ranks[max(0, len(snapshot.Ranks)-c.cap):], c.perMember)
	stored, err := c.run(ctx, c.scripts.publish, c.keysOf(snapshot.Built.Generation, viewer.ID), args...)
	if err == nil && stored == 0 {
		return ErrOvertaken
	}
	return err
}
