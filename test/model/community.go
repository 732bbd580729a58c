// Package model compares running Feedline servers with the reference. Check
// does so one random step at a time; a Community also does so under concurrent load.
package model

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model/reference"
)

const communitySize = 5

// ErrUnavailable is a 503 or no answer at all, which breaks no promise.
var ErrUnavailable = errors.New("no answer")

var communities atomic.Int64

// Pick chooses a number from 0 to n-1.
type Pick func(n int) int

func oneOf[T any](pick Pick, from []T) T { return from[pick(len(from))] }

// Community is a few users who deal only with each other. One goroutine writes
// for it, so its history is a known sequence of worlds however many others read,
// and however many other communities share the servers.
type Community struct {
	name    string
	users   []string
	longAgo reference.Place

	mu      sync.Mutex
	acked   receipt
	cursors []cursor // the latest that pages gave
}

// moment is the world after so many writes. Those that no read still needs are garbage.
type moment struct {
	world  reference.World
	writes int
	next   *moment // set as soon as the next write begins
}

// receipt is the last acknowledged write.
type receipt struct {
	*moment
	position string
	server   *feedtest.Client
}

// NewCommunity makes users that no server has heard of.
func NewCommunity(repostWindow int) *Community {
	c := &Community{name: rand.Text()[:6], acked: receipt{moment: &moment{world: reference.New(repostWindow)}}}
	c.longAgo = reference.Place(time.Date(2020, 1, 1, 0, 0, int(communities.Add(1)), 0, time.UTC).UnixMicro())
	for i := range communitySize {
		c.users = append(c.users, fmt.Sprintf("%s-u%d", c.name, i))
	}
	return c
}

// Writes is how many writes have been acknowledged.
func (c *Community) Writes() int { return c.receipt().writes }

// rewind forgets the writes after m, as a restored database does.
func (c *Community) rewind(m *moment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m.next, c.acked, c.cursors = nil, receipt{moment: m}, nil
}

func (c *Community) receipt() receipt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.acked
}

// since returns the worlds that a read which began at r may show.
func (c *Community) since(r receipt) (worlds []reference.World) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for m := r.moment; m != nil; m = m.next {
		worlds = append(worlds, m.world)
	}
	return worlds
}

func (c *Community) world() reference.World { return c.receipt().world }

// Write makes a write, trying the servers in turn until one answers.
func (c *Community) Write(ctx context.Context, servers []*feedtest.Client, first int, w reference.Write) error {
	next, want := c.world().After(w)
	c.mu.Lock()
	c.acked.next = &moment{world: next, writes: c.acked.writes + 1}
	c.mu.Unlock()

	try := -1
	return Persist(ctx, func() error {
		try++
		server := servers[(first+try)%len(servers)]
		method, path, body := request(w)
		response, err := call(ctx, server, method, path, body)
		if err != nil {
			return err
		}
		repeated := try > 0 && want == http.StatusCreated && response.Status == http.StatusOK
		if response.Status != want && !repeated {
			return fmt.Errorf("%+v gave %d, not %d: %s", w, response.Status, want, response.Body)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.acked.moment = c.acked.next; want < http.StatusBadRequest {
			c.acked.position, c.acked.server = response.Header.Get("Feedline-Position"), server
		}
		return nil
	})
}

// fresh returns a client whose reads must show the write. The server that took it needs no telling.
func (r receipt) fresh(server *feedtest.Client) *feedtest.Client {
	if server == r.server {
		return server
	}
	return server.With("Feedline-Min-Position", r.position)
}

func call(ctx context.Context, server *feedtest.Client, method, path string, body any) (feedtest.Response, error) {
	response, err := server.Try(ctx, method, path, body)
	switch {
	case err != nil:
		return response, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case response.Status != http.StatusServiceUnavailable && response.Status != http.StatusTooManyRequests: // the second when Postgres stalls
		return response, nil
	case response.Header.Get("Retry-After") == "":
		return response, fmt.Errorf("%s %s gave %d with no Retry-After", method, path, response.Status)
	}
	return response, fmt.Errorf("%w: %s", ErrUnavailable, response.Body)
}

// Persist repeats a call for as long as it gives ErrUnavailable, within the tests' patience.
func Persist(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(feedtest.Patience); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); !errors.Is(err, ErrUnavailable) || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
