package cache

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

var publishScript = recordScript("publish")

// Publish stores a rebuilt timeline, up to the cap. It returns ErrOvertaken if
// fan-out has passed the position that it was built at, or if the partition has
// an epoch other than the one that the caller has checked against the log.
func (c *Cache) Publish(ctx context.Context, snapshot feed.Snapshot, checkedEpoch Epoch) error {
	stamp := Stamp(rand.Text()[:stampBytes])
	newEpoch := Epoch(stamp) // used only if the partition has no checkpoint
	body := encodeReaderBody(snapshot.Viewer, stamp)
	ranks := snapshot.Ranks[max(0, len(snapshot.Ranks)-c.cap):]
	args := append(make([]any, 0, 5+2*len(ranks)), string(checkedEpoch), string(newEpoch), int64(snapshot.Built.Position), body, c.ttl.Milliseconds())
	for _, rank := range slices.Backward(ranks) {
		var scoreAndMember any = decimal(rank)
		args = append(args, scoreAndMember, scoreAndMember)
	}
	stored, err := c.run(ctx, publishScript, c.keysOf(snapshot.Built.Generation, snapshot.Viewer.ID), args...)
	if err == nil && stored == 0 {
		return ErrOvertaken
	}
	return err
}
