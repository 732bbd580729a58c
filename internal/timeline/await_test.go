package timeline

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/memstore"
)

// stalledStore holds back the scans that start below a rank, until release is closed.
type stalledStore struct {
	Store
	below   feed.Rank
	release chan struct{}
	waiting atomic.Int32
}

func (s *stalledStore) Ranks(ctx context.Context, at feed.Point, viewer feed.UserID, sources []feed.SourceKey, span feed.Span) (feed.Answer[feed.Rank], error) {
	if span.Before < s.below {
		s.waiting.Add(1)
		<-s.release
	}
	return s.Store.Ranks(ctx, at, viewer, sources, span)
}

func TestOnlyAFewStreamsReadAtOnce(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		const friend, stranger, firstReader, streams, hiddenPosts = 1, 2, 3, 50, 3000
		f := newFixture(t, 4, 0, 8, 0)
		for reader := range feed.UserKey(streams) {
			f.db.Relate(firstReader+reader, memstore.Follows, friend, true)
		}
		shown := f.db.Add(feed.Post{Author: friend})
		var hidden []feed.Rank
		for range hiddenPosts {
			hidden = append(hidden, f.db.Add(feed.Post{Author: friend, ReplyAuthor: stranger}))
		}
		f.redis.FanOut(f.db, 2*hiddenPosts)
		require.NoError(t, f.log.Sync(t.Context()))

		for below, want := range map[feed.Rank]int32{feed.MaxRank: shortReadsAtOnce, hidden[hiddenPosts-2*shortRead]: longReadsAtOnce} {
			store := &stalledStore{Store: f.db, below: below, release: make(chan struct{})}
			f.store = store
			var reads sync.WaitGroup
			for reader := range feed.UserKey(streams) {
				reads.Go(func() {
					page, err := f.AwaitHome(t.Context(), memstore.ID(firstReader+reader), feed.Top, 5)
					assert.NoError(t, err)
					assert.Equal(t, []feed.Rank{shown}, ranksOf(page.Entries))
				})
			}
			synctest.Wait()
			assert.Equal(t, want, store.waiting.Load())
			close(store.release)
			reads.Wait()
		}
	})
}
