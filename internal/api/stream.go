package api

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/stream"
)

// A client that takes nothing for this long, with its socket's buffers full, is dropped.
const streamWriteTimeout = 5 * time.Second

func (a *API) stream(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	from, err := streamStart(c)
	if err != nil {
		return err
	}
	ctx := c.Request().Context()
	if token, ok := tokenOf(c); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, token.expires)
		defer cancel()
	}
	s, err := a.Streams.Open(ctx, user, from)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := a.checkRevoked(c); err != nil { // the stream itself notices any later erasure
		return err
	}

	response := c.Response()
	response.Header().Set("Content-Type", "text/event-stream")
	response.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if response.WriteHeader(http.StatusOK); c.Request().Method == http.MethodHead {
		return nil
	}
	sink := &eventSink{w: response.Writer, control: http.NewResponseController(response.Writer)}
	// From here a failure just ends the stream: browsers reconnect after that, but not after a 503.
	if err = s.Run(ctx, sink); errors.Is(err, os.ErrDeadlineExceeded) {
		a.metrics.DroppedStreams.Inc()
		return nil
	} else if err != nil {
		a.streamFailures.Do(func() { a.logger.Warn("a stream ended with an error", "error", err) })
	}
	return sink.renew() // for the end of the response
}

// streamStart prefers Last-Event-ID, since a reconnecting browser repeats its first URL.
func streamStart(c echo.Context) (*feed.Cursor, error) {
	name, text := "Last-Event-ID", c.Request().Header.Get("Last-Event-ID")
	if text == "" {
		name, text = "cursor", queryValue(c, "cursor")
	}
	if text == "" {
		return nil, nil
	}
	cursor, err := feed.ParseCursor(name, text)
	return &cursor, err
}

// eventSink writes server-sent events.
type eventSink struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func (s *eventSink) Send(e stream.Event) error {
	b := make([]byte, 0, len(e.Data)+64)
	if e.Kind == stream.Heartbeat {
		b = append(b, ": heartbeat\n"...)
	} else {
		b = append(append(append(b, "event: "...), e.Kind...), '\n')
	}
	if e.ID != nil {
		b = append(append(append(b, "id: "...), e.ID.String()...), '\n')
	}
	if e.Data != nil {
		b = append(append(append(b, "data: "...), e.Data...), '\n')
	}
	if err := s.renew(); err != nil {
		return err
	}
	_, err := s.w.Write(append(b, '\n'))
	return err
}

func (s *eventSink) Flush() error {
	if err := s.renew(); err != nil {
		return err
	}
	return s.control.Flush()
}

func (s *eventSink) renew() error {
	return s.control.SetWriteDeadline(time.Now().Add(streamWriteTimeout))
}
