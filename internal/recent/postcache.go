package recent

import (
	"maps"
	"strings"

	"github.com/feedline/feedline/internal/feed"
)

const (
	postOverhead = 160 // what a cached post costs beyond its JSON and id
	slabPosts    = 256
	slabBytes    = 64 << 10
)

// postCache keeps encoded posts, bounded in bytes, under memory.mu. It is a
// plain map, first in first out: demand for a post fades with its age anyway,
// and a cache that records each use spent a tenth of a page's time doing so.
type postCache struct {
	byRank map[feed.Rank]*feed.Post
	queue  []queued // a forgotten post keeps its place and its share until its turn
	free   int64

	// Posts are copied into slabs, which empty in the order they filled. The
	// collector then has a few large objects to mark, and not three for each post.
	// BenchmarkPostCacheGC compares the two.
	slab []feed.Post
	text strings.Builder
}

type queued struct {
	rank feed.Rank
	size int64
}

func newPostCache(size int64) postCache {
	return postCache{byRank: map[feed.Rank]*feed.Post{}, free: size}
}

func (c *postCache) put(p *feed.Post) {
	if old := c.byRank[p.Rank]; old != nil && (p.LacksBody() || !old.LacksBody()) {
		return
	}
	size := int64(len(p.JSON) + len(p.ID) + postOverhead)
	c.byRank[p.Rank], c.queue, c.free = c.keep(p), append(c.queue, queued{p.Rank, size}), c.free-size
	for c.free < 0 {
		c.forget(c.queue[0].rank)
		c.free, c.queue = c.free+c.queue[0].size, c.queue[1:]
	}
}

func (c *postCache) keep(p *feed.Post) *feed.Post {
	// A large post could waste too much of a slab's end, and would stay in memory as long as any of its neighbours.
	if len(p.JSON) > slabBytes/16 {
		return p
	}
	if len(c.slab) == 0 {
		c.slab = make([]feed.Post, slabPosts)
	}
	kept := &c.slab[0]
	*kept, c.slab = *p, c.slab[1:]
	kept.JSON, kept.ID = c.keepText(p.JSON), feed.PostID(c.keepText(string(p.ID)))
	return kept
}

func (c *postCache) keepText(s string) string {
	if c.text.Cap()-c.text.Len() < len(s) {
		c.text.Reset()
		c.text.Grow(slabBytes)
	}
	c.text.WriteString(s)
	return c.text.String()[c.text.Len()-len(s):]
}

func (c *postCache) forget(rank feed.Rank) { delete(c.byRank, rank) }

func (c *postCache) forgetAuthors(authors map[feed.UserKey]bool) {
	maps.DeleteFunc(c.byRank, func(_ feed.Rank, p *feed.Post) bool { return authors[p.Author] })
}
