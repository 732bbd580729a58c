package stream

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// repostStore holds the reposts of one post, and counts the queries for them.
type repostStore struct {
	Store
	reposts   []feed.Repost
	some, all int
}

func (s *repostStore) SomeReposts(_ context.Context, _ feed.Point, _ feed.Rank, limit int) ([]feed.Repost, error) {
	s.some++
	return slices.Clone(s.reposts[:min(limit, len(s.reposts))]), nil
}

func (s *repostStore) AllReposts(context.Context, feed.Rank) ([]feed.Repost, error) {
	s.all++
	return slices.Clone(s.reposts), nil
}

func TestEachStreamFindsItsRepostsInASharedList(t *testing.T) {
	const authors, edits, streams = 50, 3, 4
	for _, size := range []int{0, 1, 30, fewReposts, fewReposts + 1, 2 * fewReposts} {
		random, store := rand.New(rand.NewPCG(1, uint64(size))), new(repostStore)
		for _, rank := range random.Perm(size) {
			store.reposts = append(store.reposts, feed.Repost{Source: feed.SourceKey(random.IntN(authors)), Rank: feed.Rank(rank)})
		}
		finder := newRepostFinder(store, slog.New(slog.DiscardHandler))
		var lists []*repostList
		for edit := range feed.Position(edits) {
			for range streams {
				list, err := finder.find(t.Context(), new(recent.View), &feed.Change{Position: edit, Kind: feed.Edited, Rank: 1})
				require.NoError(t, err)
				require.Equal(t, size <= fewReposts, list.isReady(), "%d reposts", size)
				lists = append(lists, list)
			}
		}
		require.Equal(t, edits, store.some, "streams should share each edit's query")

		go finder.run(t.Context(), func(context.Context, []feed.Repost) {})
		for _, list := range lists {
			var sources []feed.SourceKey
			for _, key := range random.Perm(authors)[:random.IntN(authors)] {
				sources = append(sources, feed.SourceKey(key))
			}
			var want []feed.Rank
			for _, r := range store.reposts {
				if slices.Contains(sources, r.Source) {
					want = append(want, r.Rank)
				}
			}
			slices.Sort(want)
			<-list.ready
			require.Equal(t, want, list.in(sources), "%d reposts", size)
		}
		require.LessOrEqual(t, store.all, 1, "edits should share the lookup of a long list")
	}
}
