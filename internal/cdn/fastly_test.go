package cdn_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const service, token = "SU1Z0isxPaozGVKXdv0eY", "stand-in-token"

// fastly is a local stand-in for Fastly's bulk purge, written from its API
// reference: POST /service/{id}/purge, a Fastly-Key header, and at most 256
// keys in Surrogate-Key. No test has run against Fastly itself.
type fastly struct {
	t   *testing.T
	url string

	mu      sync.Mutex
	refusal int // the status to answer with, if not 0
	refused int
	purges  map[string]int
	largest int
}

func newFastly(t *testing.T) *fastly {
	f := &fastly{t: t, purges: map[string]int{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

// settings always name the stand-in, so that nothing goes to the default address.
func (f *fastly) settings() []string {
	return []string{
		"FEEDLINE_PUBLIC_POSTS=true", "FEEDLINE_FASTLY_URL=" + f.url,
		"FEEDLINE_FASTLY_SERVICE=" + service, "FEEDLINE_FASTLY_TOKEN=" + token,
	}
}

func (f *fastly) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	keys := strings.Fields(r.Header.Get("Surrogate-Key"))
	assert.Equal(f.t, "POST /service/"+service+"/purge", r.Method+" "+r.URL.Path)
	assert.Equal(f.t, token, r.Header.Get("Fastly-Key"))
	assert.Empty(f.t, r.Header.Get("Fastly-Soft-Purge"))
	assert.NotEmpty(f.t, keys)
	assert.LessOrEqual(f.t, len(keys), 256)

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusal != 0 {
		f.refused++
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(f.refusal)
		return
	}
	ids := map[string]string{}
	for _, key := range keys {
		f.purges[key]++
		ids[key] = "108-1391560174-974124"
	}
	f.largest = max(f.largest, len(keys))
	_ = json.NewEncoder(w).Encode(ids)
}

func (f *fastly) refuse(status int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal, f.refused = status, 0
}

func (f *fastly) await(what string, holds func() bool) {
	f.t.Helper()
	feedtest.Eventually(f.t, what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return holds()
	})
}

// settle waits until the first consumer has purged everything twice, as it does on a new cache.
func (f *fastly) settle() {
	f.t.Helper()
	f.await("the opening purges", func() bool { return f.purges["feedline"] >= 2 })
}

// cached is an answer that the CDN took in, and the purges that had come before it.
type cached struct {
	f      *fastly
	before map[string]int
}

func (f *fastly) cache(c *feedtest.Client, path string) cached {
	f.t.Helper()
	var keys []string
	feedtest.Eventually(f.t, "a cacheable answer", func() bool { // a slow one is private
		keys = strings.Fields(c.Must(http.StatusOK, http.MethodGet, path, nil).Header.Get("Surrogate-Key"))
		return len(keys) > 0
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	before := map[string]int{}
	for _, key := range keys {
		before[key] = f.purges[key]
	}
	return cached{f, before}
}

// purges counts the calls since then that named the answer's most purged key.
func (c cached) purges() int {
	c.f.mu.Lock()
	defer c.f.mu.Unlock()
	var counts []int
	for key, before := range c.before {
		counts = append(counts, c.f.purges[key]-before)
	}
	return slices.Max(counts)
}

func (c cached) awaitPurges(n int) {
	c.f.t.Helper()
	feedtest.Eventually(c.f.t, "the answer to be purged", func() bool { return c.purges() >= n })
}
