//go:build scale

package scale

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// startHAProxy runs the shipped file in front of two servers.
func startHAProxy(t *testing.T, one, two string) *feedtest.Client {
	t.Helper()
	addr := loopback(testenv.Port(t))
	runDaemon(t, addr, "haproxy", "-db", "-f", shippedConfig(t, "haproxy/haproxy.cfg", "127.0.0.1:8000", addr,
		"127.0.0.1:8081", strings.TrimPrefix(one, "http://"), "127.0.0.1:8082", strings.TrimPrefix(two, "http://")))
	return feedtest.NewClient(t, "http://"+addr)
}

// openStreams asks for n streams, of different users, and keeps those that it gets until the test ends.
func openStreams(t *testing.T, proxy *feedtest.Client, n int) (opened int) {
	t.Helper()
	client := &http.Client{Transport: &http.Transport{ResponseHeaderTimeout: feedtest.Patience}}
	for i := range n {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("%s/v1/users/reader-%d/timeline/stream", proxy.URL, i), nil)
		require.NoError(t, err)
		request.Header = proxy.Header
		response, err := client.Do(request)
		require.False(t, os.IsTimeout(err), "stream %d was neither opened nor refused", i)
		if err == nil && response.StatusCode == http.StatusOK {
			opened++
		} else if err == nil {
			require.NoError(t, response.Body.Close())
		}
	}
	return opened
}

// It needs a hard limit of 18,000 open files.
func TestHAProxyFillsEveryServerToItsStreamLimitAndStillServesTheAPI(t *testing.T) {
	const each = 4200
	env := feedtest.NewEnv(t, fmt.Sprint("FEEDLINE_MAX_STREAMS=", each), "FEEDLINE_HEARTBEAT=50s") // so that no failed write reveals the closed stream
	balancer := startHAProxy(t, feedtest.StartProcess(t, env).URL, feedtest.StartProcess(t, env).URL)
	live := balancer.Stream("ada", "")
	opened := 1
	feedtest.Eventually(t, "both servers to be full", func() bool {
		opened += openStreams(t, balancer, 2*each-opened)
		return opened == 2*each
	})
	refused := balancer.Must(http.StatusServiceUnavailable, http.MethodGet, "/v1/users/bob/timeline/stream", nil)
	require.Equal(t, "stream_limit", feedtest.Decode[feedtest.Object](t, refused)["code"])

	balancer.Post("ada", "p1")
	require.Equal(t, "p1", live.Next().Post.ID)
	live.Close()
	feedtest.Eventually(t, "a closed stream to make room", func() bool { return openStreams(t, balancer, 1) == 1 })
}

// Only a clock shows the delay, so this holds the option in place.
func TestHAProxySendsEventsWithoutDelay(t *testing.T) {
	shippedConfig(t, "haproxy/haproxy.cfg", "\n    option http-no-delay\n", "")
}

func TestStreamsCannotTakeAllOfVarnishsThreads(t *testing.T) {
	t.Parallel()
	origin, err := url.Parse(feedtest.Start(t, feedtest.NewEnv(t)).URL)
	require.NoError(t, err)
	// Both the threads and the streams' share are a hundredth of their defaults.
	vcl := shippedConfig(t, "varnish/feedline.vcl", `"8080"`, strconv.Quote(origin.Port()), ".max_connections = 5000", ".max_connections = 50")
	addr := loopback(testenv.Port(t))
	runDaemon(t, addr, "varnishd", "-F", "-j", "none", "-T", "none", "-a", addr, "-f", vcl, "-n", filepath.Join(testenv.Dir(t), "varnish"),
		"-s", "malloc,16m", "-p", "thread_pools=1", "-p", "thread_pool_min=100", "-p", "thread_pool_max=100")
	cache := feedtest.NewClient(t, "http://"+addr)

	require.Equal(t, 50, openStreams(t, cache, 150))
	cache.Post("ada", "p1")
	require.Equal(t, []string{"p1"}, cache.Walk("ada", 10))
}
