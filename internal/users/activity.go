package users

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/feedline/feedline/internal/feed"
)

const maxActive = 100_000

// ActivityStore keeps when each user was last active.
type ActivityStore interface {
	MarkActive(ctx context.Context, users []feed.UserID) error
}

// Activity collects who has been active, so that a backfill knows whom to warm
// after Redis is lost. It is only a hint, so users beyond maxActive are dropped.
type Activity struct {
	mu      sync.Mutex
	hasRead map[feed.UserID]bool // every active user, and whether they have read
}

// NoteRead reports whether this is the user's first read since the last Save.
func (a *Activity) NoteRead(user feed.UserID) (first bool) { return !a.note(user, true) }

// NoteWrite counts a user as active.
func (a *Activity) NoteWrite(user feed.UserID) { a.note(user, false) }

func (a *Activity) note(user feed.UserID, reading bool) (hadRead bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.hasRead == nil {
		a.hasRead = map[feed.UserID]bool{}
	}
	if hadRead = a.hasRead[user]; !hadRead && len(a.hasRead) < maxActive {
		a.hasRead[user] = reading
	}
	return hadRead
}

// Save writes out who has been active since the last call.
func (a *Activity) Save(ctx context.Context, s ActivityStore) error {
	a.mu.Lock()
	active := a.hasRead
	a.hasRead = nil
	a.mu.Unlock()
	return s.MarkActive(ctx, slices.Collect(maps.Keys(active)))
}
