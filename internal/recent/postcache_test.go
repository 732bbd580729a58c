package recent

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
)

// BenchmarkPostCacheGC times one garbage collection while a cache of 256 MiB is full.
func BenchmarkPostCacheGC(b *testing.B) {
	const size, jsonBytes, idBytes = 256 << 20, 250, 20
	const postBytes = jsonBytes + idBytes + postOverhead
	for _, c := range []struct {
		name string
		put  func(*postCache, *feed.Post)
	}{
		{"slabs", (*postCache).put},
		{"plain", func(c *postCache, p *feed.Post) {
			c.byRank[p.Rank], c.read.posts = p, append(c.read.posts, queued{p.Rank, postBytes})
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

func TestAFloodOfNewPostsLeavesMostOfTheCacheToThoseThatWereRead(t *testing.T) {
	c := newPostCache(100 * postOverhead)
	for rank := range feed.Rank(75) {
		c.put(&feed.Post{Rank: rank})
	}
	for rank := range feed.Rank(1000) {
		c.putArrived(&feed.Post{Rank: 100 + rank})
	}
	require.Len(t, c.byRank, 100)
	require.Contains(t, c.byRank, feed.Rank(0))
	require.Contains(t, c.byRank, feed.Rank(1099))
}
