package store

import (
	"context"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// userQueue is how many of one user's queries may be running or waiting.
const userQueue = 64

var errTooManyRequests = feed.Errorf(feed.CodeTooManyRequests, "this user has too many requests waiting for Postgres: send fewer at once")

// turns lets each user have one query at the gates. The rest wait in a queue of
// the user's own, so a user who asks for too much is refused before anybody else is.
type turns struct {
	mu     sync.Mutex
	byUser map[feed.UserID]*turn
}

type turn struct {
	taken   chan struct{}
	queries int // running or waiting
}

// take waits for the user's turn. The caller must then call done.
func (t *turns) take(ctx context.Context, user feed.UserID) (done func(), err error) {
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

func (t *turns) join(user feed.UserID) (own *turn, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own = t.byUser[user]; own == nil {
		own = &turn{taken: make(chan struct{}, 1)}
		t.byUser[user] = own
	} else if own.queries == userQueue {
		return nil, false
	}
	own.queries++
	return own, true
}

func (t *turns) leave(user feed.UserID, own *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own.queries--; own.queries == 0 {
		delete(t.byUser, user)
	}
}
