package recent

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/internal/feed"
)

// markerLease is how long after a poll began a server may use its cached markers. A move has no
// position that a read could wait for, so its writer waits this long instead. Every server must use the same value.
const markerLease = 2 * pollInterval

// postBytesPerMarker sizes the cache by the post cache. A marker takes about a sixteenth of that.
const postBytesPerMarker = 2 << 10

// markerCache keeps read markers, so that an unread count need not ask Postgres. Markers
// stay out of the change log, so each poll asks apart whose have moved, and those are forgotten.
type markerCache struct {
	size int
	// It is replaced rather than emptied, which also discards the loads under way.
	byUser atomic.Pointer[otter.Cache[feed.UserHash, feed.Marker]]

	// Only the goroutine that polls uses these.
	upto   feed.MarkerSnapshot
	uptoAt time.Time
}

func (c *markerCache) reset() {
	c.byUser.Store(otter.Must(&otter.Options[feed.UserHash, feed.Marker]{MaximumSize: max(c.size, 1)}))
}

func (c *markerCache) forget(user feed.UserHash) { c.byUser.Load().Invalidate(user) }

// apply takes the answer of a poll that began at began.
func (c *markerCache) apply(moves feed.MarkerMoves, began time.Time) {
	if moves.TooMany || time.Since(c.uptoAt) > feed.MarkerMoveLife/4 { // some may have been pruned unseen
		c.reset()
	}
	for _, user := range moves.Users {
		c.forget(user)
	}
	c.upto, c.uptoAt = moves.Upto, began
}

// Marker returns the user's marker, and calls load unless this process has it. It shows every move that AwaitMarkerMove has followed.
func (l *Log) Marker(ctx context.Context, user feed.UserID, load func(context.Context, feed.UserID) (feed.Marker, error)) (feed.Marker, error) {
	// A poll that begins now is as good as the lease, and costs one query however many reads wait for it.
	if l.lag() >= markerLease && l.awaitPoll(ctx, refreshTimeout) != nil {
		return load(ctx, user)
	}
	// Others may be waiting for the same load, so it does not end with its caller.
	loadUser := func(ctx context.Context, _ feed.UserHash) (feed.Marker, error) {
		return load(context.WithoutCancel(ctx), user)
	}
	return l.Latest().markers.byUser.Load().Get(ctx, user.Hash(), otter.LoaderFunc[feed.UserHash, feed.Marker](loadUser))
}

// AwaitMarkerMove follows the commit of a move, and returns when no server can use the old marker any more.
func AwaitMarkerMove() { time.Sleep(markerLease) }
