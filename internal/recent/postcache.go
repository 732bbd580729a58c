package recent

import (
	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

// postOverhead is what a cached post costs beyond its JSON and id.
const postOverhead = 200

// postCache keeps encoded posts, bounded in bytes, under memory.mu. It is a
// plain map, first in first out: demand for a post fades with its age anyway,
// and a cache that records each use spent a tenth of a page's time doing so.
type postCache struct {
	byRank map[feed.Rank]*feed.Post
	queue  []queued // a forgotten post keeps its place and its share until its turn
	free   int64
}

type queued struct {
	rank feed.Rank
	size int64
}

func newPostCache(size config.Bytes) postCache {
	return postCache{byRank: map[feed.Rank]*feed.Post{}, free: int64(size)}
}

func (c *postCache) put(p *feed.Post) {
	if c.byRank[p.Rank] != nil {
		return
	}
	size := int64(cap(p.JSON) + len(p.ID) + postOverhead)
	c.byRank[p.Rank], c.queue, c.free = p, append(c.queue, queued{p.Rank, size}), c.free-size
	for c.free < 0 {
		c.forget(c.queue[0].rank)
		c.free, c.queue = c.free+c.queue[0].size, c.queue[1:]
	}
}

func (c *postCache) forget(rank feed.Rank) { delete(c.byRank, rank) }
