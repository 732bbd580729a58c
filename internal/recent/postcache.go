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
//
// Posts that have only arrived queue apart from those that were read, and get at most
// a share of the space, so that a flood of new posts costs one that is in use at most one more load.
type postCache struct {
	byRank        map[feed.Rank]*feed.Post
	read, arrived postQueue
	size          int64
}

// postQueue is posts in the order that they came. A forgotten post keeps its place and its bytes until its turn.
type postQueue struct {
	posts []queued
	bytes int64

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
	return postCache{byRank: map[feed.Rank]*feed.Post{}, size: size}
}

// put keeps a post that a read has asked for.
func (c *postCache) put(p *feed.Post) { c.putIn(&c.read, p) }

// putArrived keeps a new post, which nobody has asked for yet.
func (c *postCache) putArrived(p *feed.Post) { c.putIn(&c.arrived, p) }

func (c *postCache) putIn(q *postQueue, p *feed.Post) {
	if old := c.byRank[p.Rank]; old != nil && (p.LacksBody() || !old.LacksBody()) {
		return
	}
	size := int64(len(p.JSON) + len(p.ID) + postOverhead)
	c.byRank[p.Rank], q.posts, q.bytes = q.keep(p), append(q.posts, queued{p.Rank, size}), q.bytes+size
	for c.arrived.bytes > c.size/4 {
		c.evictFrom(&c.arrived)
	}
	for c.read.bytes+c.arrived.bytes > c.size {
		c.evictFrom(&c.read)
	}
}

func (c *postCache) evictFrom(q *postQueue) {
	c.forget(q.posts[0].rank)
	q.bytes, q.posts = q.bytes-q.posts[0].size, q.posts[1:]
}

func (q *postQueue) keep(p *feed.Post) *feed.Post {
	// A large post could waste too much of a slab's end, and would stay in memory as long as any of its neighbours.
	if len(p.JSON) > slabBytes/16 {
		return p
	}
	if len(q.slab) == 0 {
		q.slab = make([]feed.Post, slabPosts)
	}
	kept := &q.slab[0]
	*kept, q.slab = *p, q.slab[1:]
	kept.JSON, kept.ID = q.keepText(p.JSON), feed.PostID(q.keepText(string(p.ID)))
	return kept
}

func (q *postQueue) keepText(s string) string {
	if q.text.Cap()-q.text.Len() < len(s) {
		q.text.Reset()
		q.text.Grow(slabBytes)
	}
	q.text.WriteString(s)
	return q.text.String()[q.text.Len()-len(s):]
}

func (c *postCache) forget(rank feed.Rank) { delete(c.byRank, rank) }

func (c *postCache) forgetAuthors(authors map[feed.UserKey]bool) {
	maps.DeleteFunc(c.byRank, func(_ feed.Rank, p *feed.Post) bool { return authors[p.Author] })
}
