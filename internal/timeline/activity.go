package timeline

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/feedline/feedline/internal/feed"
)

const maxActive = 100_000

// activity collects who has been active, so that Postgres can say whom to warm
// after Redis is lost. It is a hint: what does not fit is forgotten.
type activity struct {
	mu    sync.Mutex
	users map[feed.UserID]bool // true for those who have read
}

// note reports whether the user had already read since the last save.
func (a *activity) note(user feed.UserID, reading bool) (hadRead bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.users == nil {
		a.users = map[feed.UserID]bool{}
	}
	if hadRead = a.users[user]; !hadRead && len(a.users) < maxActive {
		a.users[user] = reading
	}
	return hadRead
}

// SaveActivity writes out who has been active since the last call.
func (s *Service) SaveActivity(ctx context.Context) error {
	s.active.mu.Lock()
	users := s.active.users
	s.active.users = nil
	s.active.mu.Unlock()
	if len(users) == 0 {
		return nil
	}
	return s.store.MarkActive(ctx, slices.Collect(maps.Keys(users)))
}
