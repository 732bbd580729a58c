package service

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/test/feedtest"
)

func TestShutdownDrainsEndsStreamsAndFinishesRequests(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_DRAIN=2s")
	s.Must(http.StatusOK, "GET", "/readyz", nil)
	stream, db := s.rawStream(), s.database()
	defer stream.Body.Close()
	release := db.hold(feedtest.LockLog)
	var running errgroup.Group
	var underWay feedtest.Response
	running.Go(func() (err error) {
		underWay, err = s.Try(t.Context(), "POST", "/v1/posts", object{"id": "p1", "author": "ada"})
		return err
	})
	db.awaitBlocked("write")

	running.Go(func() error { s.Stop(); return nil })
	feedtest.Eventually(t, "readiness to fail", func() bool {
		r, _ := s.Try(t.Context(), "GET", "/readyz", nil)
		return r.Status == http.StatusServiceUnavailable
	})
	s.get("/healthz")
	s.Page("ada", "", 1)

	_, err := io.ReadAll(stream.Body)
	require.NoError(t, err, "the stream must end, not break")
	feedtest.Eventually(t, "the port to close", func() bool {
		_, err := s.Try(t.Context(), "GET", "/healthz", nil)
		return err != nil
	})
	release()
	require.NoError(t, running.Wait())
	require.Equal(t, http.StatusCreated, underWay.Status)
	startOn(t, s.env.With("FEEDLINE_DRAIN=0s")).shows("ada", "p1")
}

// It runs alone, so every new goroutine is its own.
func TestAStoppedServerLeavesNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Run("serve", func(t *testing.T) {
		s := start(t)
		s.Follow("reader", "ada")
		s.Stream("reader", "").Close()
		live := s.Stream("reader", "")
		s.Post("ada", "p1")
		s.hears(live, "post p1")
		s.erase("ada")
		s.hears(live, "resync")
		s.Stop()
		ends(t, live)
	})
	for deadline := time.Now().Add(feedtest.Patience); time.Now().Before(deadline) && goleak.Find(before) != nil; {
		runtime.GC() // the in-process caches stop their goroutines when they are collected
	}
	goleak.VerifyNone(t, before)
}

func TestSlowClientsTimeOutButStreamsDoNot(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_HEARTBEAT=50ms")
	hasty := s.routes().Server()
	for _, timeout := range []*time.Duration{&hasty.ReadHeaderTimeout, &hasty.ReadTimeout, &hasty.WriteTimeout, &hasty.IdleTimeout} {
		*timeout = min(*timeout, 500*time.Millisecond) // one that is unset stays so
		require.Positive(t, *timeout)
	}
	listener := answer(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = hasty.Serve(listener) }()
	defer hasty.Close()
	live := feedtest.NewClient(t, "http://"+listener.Addr().String()).Stream("reader", "")

	const head = "POST /v1/posts HTTP/1.1\r\nHost: feedline\r\nAuthorization: Bearer " + feedtest.Key + "\r\n"
	for _, sent := range []string{head, head + "Content-Length: 99\r\n\r\n" + `{"author":"ada"}`, "GET /healthz HTTP/1.1\r\nHost: feedline\r\n\r\n"} {
		conn := answer(net.Dial("tcp", listener.Addr().String()))
		require.NoError(t, conn.SetDeadline(time.Now().Add(feedtest.Patience)))
		answer(io.WriteString(conn, sent))
		_, err := io.ReadAll(conn)
		require.NoError(t, err, "the server must hang up after %q", sent)
		require.NoError(t, conn.Close())
	}
	s.shows("ada")
	require.Equal(t, 1, s.metric("streams"))
	require.Empty(t, live.Events)
}

func TestDebugLogsAndMetricsHoldNoCredentialIDOrText(t *testing.T) {
	t.Parallel()
	log := answer(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	env := feedtest.NewEnv(t, withTokens)
	s := checked(t, env, feedtest.StartLogging(t, env, slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	const user = "private-user"
	token := tokenFor(t, user)
	live := s.anonymous().Stream(user, "?access_token="+token)
	s.Create(object{"id": "private-id", "author": user, "text": "private\ntext", "data": object{"private": 1}})
	live.Next()
	s.edit("private-id", object{"text": "private edit"})
	s.as(token).Page(user, "", 1)
	s.as("private-key").Must(http.StatusUnauthorized, "GET", adasTimeline, nil)
	s.Must(http.StatusBadRequest, "POST", "/v1/posts", `{"private-field":1}`)
	s.Must(http.StatusNotFound, "GET", "/private?access_token="+token, nil)
	s.Do("private", "/v1/posts", nil)
	s.Do("private", "/v1/posts/a/b", nil)
	s.With("Feedline-Min-Position", "9000000000000000").Must(http.StatusServiceUnavailable, "GET", feedtest.Path("users", user, "timeline"), nil)
	s.database().onInsert("poison", "RAISE 'broken' USING DETAIL = NEW.text")
	s.Must(http.StatusInternalServerError, "POST", "/v1/posts", object{"id": "poison", "author": user, "text": "private"})
	metrics := string(s.get("/metrics").Body)
	s.Stop()

	logged := string(answer(os.ReadFile(log.Name())))
	for _, wanted := range []string{"/timeline/stream", "request failed", "answering 503"} {
		require.Contains(t, logged, wanted)
	}
	for _, unwanted := range []string{"private", feedtest.Key, secret, strings.Split(token, ".")[2]} {
		require.NotContains(t, logged+metrics, unwanted)
	}
}
