package recent

import (
	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

// postOverhead is what a cached post costs beyond its JSON and id.
const postOverhead = 200

// postCache keeps encoded posts, bounded in bytes.
type postCache struct {
	cache *otter.Cache[feed.Rank, *feed.Post]
}

func newPostCache(size config.Bytes) postCache {
	return postCache{otter.Must(&otter.Options[feed.Rank, *feed.Post]{
		MaximumWeight: uint64(size),
		Weigher:       func(_ feed.Rank, p *feed.Post) uint32 { return uint32(len(p.JSON) + len(p.ID) + postOverhead) },
	})}
}

func (c postCache) get(rank feed.Rank) *feed.Post {
	p, _ := c.cache.GetIfPresent(rank)
	return p
}

func (c postCache) put(p *feed.Post)      { c.cache.Set(p.Rank, p) }
func (c postCache) forget(rank feed.Rank) { c.cache.Invalidate(rank) }
