//go:build scale

package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

// tab is the console in a headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openConsole also requires, when the test ends, that no script threw, and
// that no request left the server or had the key in its URL.
func openConsole(t *testing.T, serverURL string) tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(feedtest.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	bounded, cancel := context.WithTimeout(context.Background(), 6*feedtest.Patience)
	browser, quit := chromedp.NewExecAllocator(bounded, options...)
	var mu sync.Mutex
	var requests, exceptions []string
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			requests = append(requests, e.Request.URL)
		case *runtime.EventExceptionThrown:
			exceptions = append(exceptions, fmt.Sprint(e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		}
	}))
	t.Cleanup(func() {
		closeTab()
		quit()
		cancel()
		mu.Lock()
		defer mu.Unlock()
		require.Empty(t, exceptions)
		require.NotEmpty(t, requests)
		for _, url := range requests {
			require.True(t, strings.HasPrefix(url, serverURL+"/"), url)
			require.NotContains(t, url, feedtest.Key)
		}
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 760), chromedp.Navigate(serverURL+"/console"))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b tab, expression string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		literal, err := json.Marshal(arg)
		require.NoError(b.t, err)
		args[i] = literal
	}
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, args...)))
	require.NoError(b.t, err)
	return value
}

func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%s)].map((node) => node.textContent)`, selector)
}

// await waits until the matching elements hold just these texts.
func (b tab) await(selector string, want ...string) {
	b.t.Helper()
	feedtest.Eventually(b.t, fmt.Sprintf("%s to be %q", selector, want), func() bool {
		return fmt.Sprintf("%q", b.texts(selector)) == fmt.Sprintf("%q", want)
	})
}

// submit fills a form's fields, given as selectors and values, and clicks its button.
func (b tab) submit(form string, fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		evaluate[string](b, `document.querySelector(%s).value = %s`, fields[i], fields[i+1])
	}
	b.do(chromedp.Click(form + " .row button"))
}

func (b tab) watch(user string) {
	b.t.Helper()
	b.submit("#watch", "#user", user)
	b.await("#reader, #live:not([hidden]), #tools:enabled #follow h2", user, "live", "Following")
}

func (b tab) requireNoOverflow() {
	b.t.Helper()
	for _, width := range []int64{360, 1200} {
		b.do(chromedp.EmulateViewport(width, 760))
		require.LessOrEqual(b.t, evaluate[int64](b, `document.documentElement.scrollWidth`), width)
	}
}

const postTexts = "#posts > li > p"

func TestConsoleNeedsTheKey(t *testing.T) {
	server := feedtest.Start(t, feedtest.NewEnv(t))
	shell := server.With("Authorization", "").Must(http.StatusOK, http.MethodGet, "/console/", nil)
	require.Contains(t, shell.Header.Get("Content-Security-Policy"), "default-src 'none'")

	b := openConsole(t, server.URL)
	b.submit("#unlock", "#key", "wrong")
	b.await("#unlock output", "That is not the service key.")
	require.Empty(t, b.texts("#console:not([hidden])"))
	b.submit("#unlock", "#key", feedtest.Key)
	b.watch("ada")
	require.Zero(t, evaluate[int](b, `localStorage.length + sessionStorage.length + document.cookie.length`))
	b.do(chromedp.Click("#lock"), chromedp.WaitVisible("#key"))
	require.Empty(t, b.texts("#console:not([hidden])"))
}

func TestConsoleFollowsATimelineLive(t *testing.T) {
	server := feedtest.StartProcess(t, feedtest.NewEnv(t))
	server.Post("bob", "b1")
	b := openConsole(t, server.URL)
	b.submit("#unlock", "#key", feedtest.Key)
	b.watch("ada")

	b.submit("#explain", "#post", "b1")
	b.await("#explanation .badge", "not_followed")
	b.submit("#follow", "#other", "ada")
	b.await("#follow output", "user and other are the same: name somebody else")
	b.submit("#follow", "#other", "bob")
	b.await(postTexts+", #tools:enabled #following bdi", "text of b1", "bob", "×")
	b.submit("#compose", "#text", "mine")
	b.await(postTexts, "mine", "text of b1")
	server.Post("bob", "b2")
	server.Must(http.StatusOK, http.MethodPatch, feedtest.Path("posts", "b1"), feedtest.Object{"text": "edited"})
	b.await(postTexts, "text of b2", "mine", "edited")

	server.Restart()
	server.Delete("b2")
	server.Post("bob", "b3")
	b.await(postTexts, "text of b3", "mine", "edited")

	feedtest.Eventually(t, "the plots to show these reads", func() bool {
		server.Page("ada", "", 1)
		shown := b.texts("figure b")
		return strings.HasSuffix(shown[0], " rps") && shown[0] != "0 rps" && shown[1] == "100%" && strings.HasSuffix(shown[2], " s")
	})
	require.Len(t, b.texts(`figure path[d^="M"]`), 3)

	b.do(chromedp.Click(`[aria-label="Unfollow bob"]`))
	b.await(postTexts, "mine")
}

func TestConsoleShowsHostileTextAsText(t *testing.T) {
	const (
		markup = `<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>`
		reader = `../a/b?c#d%2F "'&` + markup
		author = "\u202e</bdi><a href=javascript:alert(1)>"
	)
	text := markup + "\n\nevent: delete\ndata: \u2028{}" + strings.Repeat("w", 3000)
	server := feedtest.Start(t, feedtest.NewEnv(t))
	server.Follow(reader, author, strings.Repeat("w", 255))
	server.Create(feedtest.Object{"id": markup, "author": author, "text": text, "data": json.RawMessage(`{"<b>":9007199254740993}`)})

	b := openConsole(t, server.URL)
	b.submit("#unlock", "#key", feedtest.Key)
	b.watch(reader)
	b.submit("#compose", "#text", text)
	b.await(postTexts, text, text)
	b.await("#posts header button", reader, author)
	b.await("#posts pre", `{"<b>":9007199254740993}`)
	b.submit("#explain", "#post", markup)
	b.await("#explanation .badge", "visible")
	b.submit("#follow", "#other", "..")
	b.await("#follow output", `An id cannot be "." or "..".`)
	require.Empty(t, b.texts("main :is(img, script, a)"))
	require.False(t, evaluate[bool](b, `'hacked' in window`))
	b.requireNoOverflow()

	server.Delete(markup)
	b.await("#posts header button", reader)
}

func TestConsolePagesThroughTheDemo(t *testing.T) {
	env := feedtest.NewEnv(t)
	require.Zero(t, feedtest.Run(t, env, "feedctl", "demo").Code)
	server := feedtest.Start(t, env)
	b := openConsole(t, server.URL)
	b.submit("#unlock", "#key", feedtest.Key)
	b.watch("otter")
	b.do(chromedp.Click("#older button"))
	b.await("#posts > li > header > :last-child bdi", server.Page("otter", "", 40).IDs()...)
	b.requireNoOverflow()
}
