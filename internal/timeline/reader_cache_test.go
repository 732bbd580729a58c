package timeline

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/memstore"
)

// newWarmFixture has a reader, user 1, whose timeline in Redis is full.
func newWarmFixture(t *testing.T, readerCache int64) *fixture {
	f := newFixture(t, 500, 40, 1000, readerCache)
	f.db.Relate(1, memstore.Follows, 2, true)
	for range 700 {
		f.db.Add(feed.Post{Author: 2})
	}
	err := f.Warm(t.Context(), []feed.UserID{memstore.ID(1)}, f.settings.Cap)[0].Err
	require.NoError(t, err)
	require.NoError(t, f.log.Sync(t.Context()))
	f.redis.Reads = 0
	return f
}

func TestAVisitGoesToRedisOnce(t *testing.T) {
	for readerCache, wantReads := range map[int64]int{0: 5, 1 << 20: 1} {
		memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
			f := newWarmFixture(t, readerCache)
			home := f.home(t, 1)
			first := home.page(feed.Top, DefaultLimit)
			home.page(*home.page(*first.Older, DefaultLimit).Older, DefaultLimit)
			posted := f.db.Add(feed.Post{Author: 2})
			require.NoError(t, f.log.Sync(t.Context()))
			require.Equal(t, []feed.Rank{posted}, ranksOf(home.page(first.Newer, DefaultLimit).Entries))
			f.requireUnread(t, 1, first.Newer)
			require.Equal(t, wantReads, f.redis.Reads)
		})
	}
}

func TestAColdReadersVisitIsOneRebuild(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		f := newWarmFixture(t, 1<<20)
		author := f.home(t, 2)
		first := author.page(feed.Top, DefaultLimit)
		require.Equal(t, FromRebuild, first.Origin)
		f.store, f.cache = nil, nil
		require.Len(t, author.page(*author.page(*first.Older, DefaultLimit).Older, DefaultLimit).Entries, DefaultLimit)
	})
}

func TestAReaderWhoKeepsReadingStillGoesToRedisNowAndThen(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		f := newWarmFixture(t, 1<<20)
		for range 4 {
			f.home(t, 1).page(feed.Top, DefaultLimit)
			time.Sleep(ReaderCacheLife * 2 / 5) // on the simulated clock
		}
		require.Equal(t, 2, f.redis.Reads)
	})
}

func TestCountingPastTheCapAsksPostgresOnce(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		f := newWarmFixture(t, 1<<20)
		f.requireUnread(t, 1, bottom)
		f.store, f.cache = nil, nil
		f.requireUnread(t, 1, bottom)
	})
}
