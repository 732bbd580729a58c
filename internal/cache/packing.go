package cache

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

var probeScript = script("probe")

// PackedEntryBytes is what a listpack spends on a rank as member and score.
const PackedEntryBytes = 21

// Packing is how Redis stores timelines, on the master where that is worst.
type Packing struct {
	Limit      int64 // the most entries that stay a listpack, counted up to Needed
	Needed     int64 // one over the cap, since a delivery adds before it trims
	EntryBytes int64 // in a full timeline; 0 if Redis will not say
}

// Packing finds out by experiment, because hosted Redis often forbids CONFIG.
func (c *Cache) Packing(ctx context.Context) (worst Packing, err error) {
	probes, err := c.probeKeys(ctx)
	if err != nil {
		return worst, err
	}
	needed := int64(c.cap + 1)
	for i, key := range probes {
		n, err := probeScript.Eval(ctx, c.client, []string{key}, needed).Int64Slice()
		if err != nil {
			return worst, err
		}
		if i == 0 || n[0] < worst.Limit {
			worst = Packing{n[0], needed, n[1] / needed}
		}
	}
	return worst, nil
}

// probeKeys names one key on each master that holds a partition.
func (c *Cache) probeKeys(ctx context.Context) ([]string, error) {
	name := func(p feed.Partition) string { return string(c.keys("probe", p)) + "probe" }
	cluster, ok := c.client.(*redis.ClusterClient)
	if !ok {
		return []string{name(0)}, nil
	}
	byMaster := map[*redis.Client]string{}
	for p := range feed.Partition(feed.Partitions) {
		master, err := cluster.MasterForKey(ctx, name(p))
		if err != nil {
			return nil, err
		}
		byMaster[master] = name(p)
	}
	return slices.Collect(maps.Values(byMaster)), nil
}

// Advice names the setting to change and what it would save, or is empty if all is well.
func (p Packing) Advice() string {
	if p.Limit >= p.Needed {
		return ""
	}
	now := "several times that"
	if p.EntryBytes > 0 {
		now = fmt.Sprintf("%d B", p.EntryBytes)
	}
	return fmt.Sprintf("Redis packs timelines only up to %d entries. Set zset-max-listpack-entries to %d, then run feedctl trim: "+
		"a longer timeline will take about %d B an entry instead of %s.", p.Limit, max(1024, p.Needed), PackedEntryBytes, now)
}

// IsFull reports whether Redis refused a write for want of memory.
func IsFull(err error) bool { return redis.IsOOMError(err) }
