package cache

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

var publishScript = script("publish")

// Stamp tells one publish of a timeline from every other. It ends the reader's record.
type Stamp string

const stampBytes = 12

// Publish stores a rebuilt timeline, up to the cap. It returns ErrOvertaken if
// fan-out has passed the position that it was built at, or if the partition has
// an epoch other than the one that the caller has vetted.
func (c *Cache) Publish(ctx context.Context, snapshot feed.Snapshot, vetted Epoch) error {
	user := snapshot.Viewer.ID
	r, stamp := snapshot.Viewer, rand.Text()[:stampBytes] // also the epoch, if one must begin
	flags := " 0 "
	if r.ManyBlockers {
		flags = " 1 "
	}
	reader := decimal(r.Key) + flags + decimal(int64(len(r.Follows))) + " " + decimal(int64(len(r.Muted))) + " " + string(r.Follows+r.Muted+r.Blocked) + stamp
	ranks := snapshot.Ranks[max(0, len(snapshot.Ranks)-c.cap):]
	args := append(make([]any, 0, 5+2*len(ranks)), string(vetted), stamp, int64(snapshot.Built.Position), reader, c.ttl.Milliseconds())
	for _, rank := range slices.Backward(ranks) {
		var both any = decimal(rank)
		args = append(args, both, both)
	}
	stored, err := c.run(ctx, publishScript, c.keys(snapshot.Built.Generation, user.Partition()).of(user), args...)
	if err == nil && stored == 0 {
		return ErrOvertaken
	}
	return err
}
