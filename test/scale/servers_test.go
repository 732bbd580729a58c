//go:build scale

package scale

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

// audience makes one follower of author in every partition, in partition order, and warms their timelines.
func audience(t *testing.T, c *feedtest.Client, author string) []string {
	t.Helper()
	readers := make([]string, feed.Partitions)
	for i, found := 0, 0; found < len(readers); i++ {
		if name := fmt.Sprint("reader-", i); readers[feed.UserID(name).Partition()] == "" {
			readers[feed.UserID(name).Partition()] = name
			c.Follow(name, author)
			found++
		}
	}
	awaitWarm(t, c, readers...)
	return readers
}

func awaitWarm(t *testing.T, c *feedtest.Client, readers ...string) {
	t.Helper()
	for _, reader := range readers {
		feedtest.Eventually(t, reader+" to be served from Redis", func() bool { return c.Page(reader, "", 5).Source == "cache" })
	}
}

func connectTo(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func valueOf[T any](t *testing.T, conn *pgx.Conn, sql string) (value T) {
	t.Helper()
	require.NoError(t, conn.QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func deliveriesOf(t *testing.T, p *feedtest.Process) (n int) {
	t.Helper()
	_, value, _ := strings.Cut(string(p.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body), "\nfeedline_deliveries_total ")
	_, err := fmt.Sscan(value, &n)
	require.NoError(t, err)
	return n
}

func TestProcessesSharePartitionsAndTakeOver(t *testing.T) {
	t.Parallel()
	env := feedtest.NewEnv(t, "FEEDLINE_FANOUT_DELAY=1s")
	front := feedtest.Start(t, env.With("FEEDLINE_WORKERS=0"))
	// No reader calls the last one, which makes it worker-only.
	processes := []*feedtest.Process{feedtest.StartProcess(t, env), feedtest.StartProcess(t, env), feedtest.StartProcess(t, env)}
	readers := audience(t, front.Client, "ada")

	var posts []string
	post := func() {
		posts = append([]string{fmt.Sprint("p", len(posts))}, posts...)
		front.Post("ada", posts[0])
		feedtest.Drain(t, front.App)
	}
	feedtest.Eventually(t, "each process to deliver a third", func() bool {
		var before []int
		for _, p := range processes {
			before = append(before, deliveriesOf(t, p))
		}
		post()
		even := true
		for i, p := range processes {
			share := deliveriesOf(t, p) - before[i]
			even = even && (share == feed.Partitions/3 || share == feed.Partitions/3+1)
		}
		return even
	})

	for _, doomed := range processes[:2] {
		doomed.Kill()
		began := time.Now()
		post()
		t.Log("a post made at a kill was in every partition after", time.Since(began))
	}
	for _, reader := range readers {
		page := front.Page(reader, "", 50)
		require.Equal(t, posts, page.IDs())
		require.Equal(t, "cache", page.Source)
	}
}

// readAndWrite posts and reads the post back, on whichever servers answer, until stop or for two minutes.
func readAndWrite(ctx context.Context, c *feedtest.Client, user string, stop *atomic.Bool, rounds *atomic.Int64) error {
	for i, end := 0, time.Now().Add(2*time.Minute); !stop.Load() && time.Now().Before(end); i++ {
		id := fmt.Sprintf("%s-%d", user, i)
		wrote, err := c.Try(ctx, http.MethodPost, "/v1/posts", feedtest.Object{"id": id, "author": user})
		if err != nil || wrote.Status != http.StatusCreated {
			return fmt.Errorf("post %s: status %d, %q, error %w", id, wrote.Status, wrote.Body, err)
		}
		read, err := c.With("Feedline-Min-Position", wrote.Header.Get("Feedline-Position")).
			Try(ctx, http.MethodGet, feedtest.TimelinePath(user, "", 1), nil)
		if err != nil || !strings.Contains(string(read.Body), `"id":"`+id+`"`) {
			return fmt.Errorf("read %s: status %d, %q, error %w", id, read.Status, read.Body, err)
		}
		rounds.Add(1)
	}
	return nil
}

func TestARollingRestartBehindHAProxyFailsNoRequest(t *testing.T) {
	env := feedtest.NewEnv(t, "FEEDLINE_DRAIN=3s")
	servers := []*feedtest.Process{feedtest.StartProcess(t, env), feedtest.StartProcess(t, env)}
	balancer := startHAProxy(t, servers[0].URL, servers[1].URL)
	var (
		stop   atomic.Bool
		rounds atomic.Int64
	)
	load, failed := errgroup.WithContext(t.Context())
	for i := range 8 {
		load.Go(func() error { return readAndWrite(failed, balancer, fmt.Sprint("user-", i), &stop, &rounds) })
	}
	awaitTraffic := func(p *feedtest.Process) {
		feedtest.Eventually(t, "HAProxy to use the server", func() bool {
			return failed.Err() != nil || strings.Contains(string(p.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body), `route="/v1/posts"`)
		})
	}
	for _, p := range servers {
		awaitTraffic(p)
		p.Stop()
		p.Restart()
		awaitTraffic(p)
	}
	stop.Store(true)
	require.NoError(t, load.Wait())
	t.Log("requests, none failed:", 2*rounds.Load())
}
