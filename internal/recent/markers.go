package recent

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/internal/feed"
)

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

// Marker returns the user's marker, and calls load unless this process has it. It is
// as fresh as the view: it has every move that was committed before the last poll began.
func (v *View) Marker(ctx context.Context, user feed.UserID, load func(context.Context, feed.UserID) (feed.Marker, error)) (feed.Marker, error) {
	// Others may be waiting for the same load, so it does not end with its caller.
	loadUser := func(ctx context.Context, _ feed.UserHash) (feed.Marker, error) {
		return load(context.WithoutCancel(ctx), user)
	}
	return v.markers.byUser.Load().Get(ctx, user.Hash(), otter.LoaderFunc[feed.UserHash, feed.Marker](loadUser))
}

// NoteMarker makes every later read in this process see that the user's marker has moved.
func (l *Log) NoteMarker(user feed.UserID) { l.Latest().markers.forget(user.Hash()) }
