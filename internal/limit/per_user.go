package limit

import (
	"context"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// userQueue is how many of one user's queries may be running or waiting.
const userQueue = 64

var errTooManyRequests = feed.Errorf(feed.CodeTooManyRequests, "too many requests for this user are waiting for Postgres: send fewer at once")

// PerUser lets each user have one query at the gates. The rest wait in a queue of
// the user's own, so a user who asks for too much is refused before anybody else is.
type PerUser struct {
	mu     sync.Mutex
	byUser map[feed.UserID]*turn
}

type turn struct {
	taken   chan struct{}
	queries int // running or waiting
}

// Take waits for the user's turn. The caller must then call done. The anonymous visitor, "", is many people and never waits.
func (t *PerUser) Take(ctx context.Context, user feed.UserID) (done func(), err error) {
	if user == "" {
		return func() {}, nil
	}
	own, ok := t.join(user)
	if !ok {
		return nil, errTooManyRequests
	}
	select {
	case own.taken <- struct{}{}:
		return func() {
			<-own.taken
			t.leave(user, own)
		}, nil
	case <-time.After(burstWait):
		err = errTooManyRequests
	case <-ctx.Done():
		err = ctx.Err()
	}
	t.leave(user, own)
	return nil, err
}

func (t *PerUser) join(user feed.UserID) (own *turn, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byUser == nil {
		t.byUser = map[feed.UserID]*turn{}
	}
	if own = t.byUser[user]; own == nil {
		own = &turn{taken: make(chan struct{}, 1)}
		t.byUser[user] = own
	} else if own.queries == userQueue {
		return nil, false
	}
	own.queries++
	return own, true
}

func (t *PerUser) leave(user feed.UserID, own *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own.queries--; own.queries == 0 {
		delete(t.byUser, user)
	}
}
