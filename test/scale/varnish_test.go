//go:build scale

package scale

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// edge is a Varnish with the shipped VCL, as an anonymous visitor sees it.
type edge struct {
	*feedtest.Client
	t *testing.T
}

// startEdge also returns a second server, which takes writes that the one behind Varnish learns of only from the log.
func startEdge(t *testing.T) (edge, *feedtest.Server) {
	addr := loopback(testenv.Port(t))
	env := feedtest.NewEnv(t, "FEEDLINE_PUBLIC_POSTS=true", "FEEDLINE_VARNISH_URLS=http://"+addr)
	origin, err := url.Parse(feedtest.Start(t, env).URL)
	require.NoError(t, err)
	vcl := shippedConfig(t, "varnish/feedline.vcl", `"8080"`, strconv.Quote(origin.Port()))
	runDaemon(t, addr, "varnishd", "-F", "-j", "none", "-T", "none", "-a", addr, "-f", vcl,
		"-n", filepath.Join(testenv.Dir(t), "varnish"), "-s", "malloc,16m", "-p", "thread_pool_min=10")
	return edge{feedtest.NewClient(t, "http://"+addr).With("Authorization", ""), t}, feedtest.Start(t, env)
}

// hold has Varnish keep the paths, and waits out the repeats of earlier purges,
// so that only a purge for the next change can remove them.
func (e edge) hold(paths ...string) {
	e.t.Helper()
	feedtest.Eventually(e.t, "Varnish to keep the answers", func() bool {
		old := 0
		for _, path := range paths {
			if age, _ := strconv.Atoi(e.Must(http.StatusOK, http.MethodGet, path, nil).Header.Get("Age")); age >= 3 {
				old++
			}
		}
		return old == len(paths)
	})
}

func (e edge) await(path string, shows func(body string) bool) {
	e.t.Helper()
	feedtest.Eventually(e.t, path+" to change", func() bool { return shows(string(e.Do(http.MethodGet, path, nil).Body)) })
}

func containing(text string) func(string) bool {
	return func(body string) bool { return strings.Contains(body, text) }
}

func TestVarnish(t *testing.T) {
	t.Parallel()
	e, s := startEdge(t)

	t.Run("changes show through", func(t *testing.T) {
		e := edge{e.Client, t}
		places := func(name string) []string {
			return []string{"/v1/posts/" + name, "/v1/posts/re-" + name, "/v1/users/" + name + "/posts", "/v1/users/re-" + name + "/posts"}
		}
		all := []string{"/v1/users/newcomer/posts"}
		for _, name := range []string{"edited", "deleted", "erased", "kept"} {
			s.Post(name, name)
			s.Create(feedtest.Object{"id": "re-" + name, "author": "re-" + name, "repost_of": name})
			all = append(all, places(name)...)
		}
		e.hold(all...)

		began := time.Now()
		s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/edited", feedtest.Object{"text": "second thoughts"})
		for _, path := range places("edited") {
			e.await(path, containing("second thoughts"))
		}
		t.Log("an edit showed through Varnish after", time.Since(began))

		s.Post("newcomer", "first")
		e.await("/v1/users/newcomer/posts", containing("text of first"))
		s.Delete("deleted")
		s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/erased", nil)
		for _, name := range []string{"deleted", "erased"} {
			for _, path := range places(name)[:2] {
				e.await(path, containing(`"code":"gone"`))
			}
			for _, path := range places(name)[2:] {
				e.await(path, containing(`"items":[]`))
			}
		}
		for _, path := range places("kept") {
			kept := e.Must(http.StatusOK, http.MethodGet, path, nil)
			require.Equal(t, "HIT", kept.Header.Get("X-Cache"))
			require.Empty(t, kept.Header.Get("Surrogate-Key")+kept.Header.Get("Surrogate-Control")+kept.Header.Get("Xkey"))
			e.With("If-None-Match", kept.Header.Get("ETag")).Must(http.StatusNotModified, http.MethodGet, path, nil)
		}
	})

	t.Run("a page of 200 reposts is kept and purged", func(t *testing.T) {
		e, path := edge{e.Client, t}, "/v1/users/collector/posts?limit=200"
		for i := range 200 {
			id := fmt.Sprint("piece-", i)
			s.Post(id, id)
			s.Create(feedtest.Object{"author": "collector", "repost_of": id})
		}
		e.hold(path)
		s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/piece-0", feedtest.Object{"text": "restored"})
		e.await(path, containing("restored"))
	})

	t.Run("errors and timelines are not kept", func(*testing.T) {
		trusted := e.With("Authorization", "Bearer "+feedtest.Key)
		e.Must(http.StatusNotFound, http.MethodGet, "/v1/posts/late", nil)
		live := trusted.Stream("ada", "")
		defer live.Close()
		position := trusted.Post("ada", "late").Header.Get("Feedline-Position")
		require.Equal(t, "late", live.Next().Post.ID)
		e.Must(http.StatusOK, http.MethodGet, "/v1/posts/late", nil)
		fresh := e.With("Feedline-Min-Position", position).Must(http.StatusOK, http.MethodGet, "/v1/posts/late", nil)
		require.Equal(t, "MISS", fresh.Header.Get("X-Cache"))
		require.Equal(t, []string{"late"}, trusted.Walk("ada", 10))
		e.Must(http.StatusUnauthorized, http.MethodGet, feedtest.TimelinePath("ada", "", 10), nil)
	})

	t.Run("a purge passed on by a proxy is refused", func(*testing.T) {
		e.With("Xkey-Purge", "feedline").With("X-Forwarded-For", "127.0.0.2").Must(http.StatusForbidden, "PURGE", "/", nil)
	})
}
