package feedtest

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Event is one server-sent event.
type Event struct {
	Name, ID string
	Post     Post
}

// Stream is an open live stream. Events has no heartbeats, and is closed when the stream ends.
type Stream struct {
	Events <-chan Event
	Close  func()
	t      testing.TB
}

// Stream opens a user's stream. query is empty or starts with "?".
func (c *Client) Stream(user, query string) *Stream {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	c.t.Cleanup(cancel)
	response, err := c.send(ctx, http.MethodGet, Path("users", user, "timeline", "stream")+query, nil) //nolint:bodyclose // the reader below does
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode)

	events := make(chan Event, 10_000)
	go func() {
		defer close(events)
		defer func() { _ = response.Body.Close() }()
		lines := bufio.NewScanner(response.Body)
		lines.Buffer(nil, 1<<20)
		for e := (Event{}); lines.Scan(); {
			switch name, value, _ := strings.Cut(lines.Text(), ": "); {
			case name == "event":
				e.Name = value
			case name == "id":
				e.ID = value
			case name == "data":
				_ = json.Unmarshal([]byte(value), &e.Post) // a broken one shows as a post with no id
			case lines.Text() == "" && e.Name != "":
				select {
				case events <- e:
				case <-ctx.Done():
					return
				}
				e = Event{ID: e.ID}
			}
		}
	}()
	return &Stream{events, cancel, c.t}
}

// Next waits for the next event.
func (s *Stream) Next() Event {
	s.t.Helper()
	select {
	case e, open := <-s.Events:
		require.True(s.t, open, "the stream ended")
		return e
	case <-time.After(Patience):
		require.FailNow(s.t, "no event came")
		return Event{}
	}
}
