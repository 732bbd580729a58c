package importer

import (
	"cmp"
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

// wantedRank is where a post belongs: at its exported rank, or else at its date.
func wantedRank(p *store.PlannedPost) feed.Rank {
	if p.Exported != nil {
		return p.Exported.Rank
	}
	return feed.Rank(p.CreatedAt.UnixMicro())
}

// assignRanks gives each post a free rank at or just after the one it wants, but not in
// the future. Posts that want the same rank keep their order.
//
// It works in rounds. Each assigns consecutive ranks as if those that it has not asked about
// were free, and then asks Postgres about them. Usually none is taken, and one round is enough.
func (im *Importer) assignRanks(ctx context.Context, posts []store.PlannedPost) error {
	now, err := im.store.NextPosition(ctx)
	if err != nil {
		return err
	}
	sorted := make([]*store.PlannedPost, len(posts))
	for i := range posts {
		sorted[i] = &posts[i]
	}
	slices.SortStableFunc(sorted, func(a, b *store.PlannedPost) int { return cmp.Compare(wantedRank(a), wantedRank(b)) })

	nextFree := map[feed.Rank]feed.Rank{} // for each rank asked about: itself if it is free, and else a free one beyond it
	for {
		var unchecked []feed.Rank
		rank := feed.MinRank
		for _, p := range sorted {
			rank = max(rank+1, min(wantedRank(p), feed.Rank(now)))
			if rank = cmp.Or(nextFree[rank], rank); nextFree[rank] == 0 {
				unchecked = append(unchecked, rank)
			}
			p.Rank = rank
		}
		runs, err := im.store.TakenRanks(ctx, unchecked)
		if err != nil || len(runs) == 0 {
			return err
		}
		free := feed.MinRank // the first free rank after the runs met so far
		for _, rank := range unchecked {
			if len(runs) > 0 && runs[0].First == rank {
				free, runs = max(free, runs[0].NextFree), runs[1:]
				nextFree[free] = free
			}
			nextFree[rank] = max(rank, free)
		}
	}
}
