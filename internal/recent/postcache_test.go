package recent

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/feedline/feedline/internal/feed"
)

// BenchmarkPostCacheGC times one garbage collection while a cache of the default size is full.
func BenchmarkPostCacheGC(b *testing.B) {
	const size, jsonBytes, idBytes = 256 << 20, 250, 20
	const postBytes = jsonBytes + idBytes + postOverhead
	for _, c := range []struct {
		name string
		put  func(*postCache, *feed.Post)
	}{
		{"slabs", (*postCache).put},
		{"plain", func(c *postCache, p *feed.Post) {
			c.byRank[p.Rank], c.queue = p, append(c.queue, queued{p.Rank, postBytes})
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			cache := newPostCache(size)
			for rank := range feed.Rank(size / postBytes) {
				c.put(&cache, &feed.Post{Rank: rank, ID: feed.PostID(fmt.Sprintf("%0*d", idBytes, rank)), JSON: strings.Repeat("j", jsonBytes)})
			}
			runtime.GC()
			for b.Loop() {
				runtime.GC()
			}
			var heap runtime.MemStats
			runtime.ReadMemStats(&heap)
			b.ReportMetric(float64(heap.HeapAlloc)/float64(len(cache.byRank)), "B/post")
		})
	}
}
