package recent_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/test/memstore"
)

func TestAMarkerThatDoesNotMoveIsLoadedOnce(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		log := memstore.OpenLog(t, memstore.NewPostgres(), recent.Settings{RecentChanges: 8, PostCacheBytes: 1 << 20}, metrics.New())
		loads := 0
		for range 3 {
			marker, err := log.Marker(t.Context(), "ada", func(context.Context, feed.UserID) (feed.Marker, error) {
				loads++
				return feed.Marker{Set: true}, nil
			})
			require.NoError(t, err)
			require.True(t, marker.Set)
			time.Sleep(time.Minute + time.Millisecond) // on the simulated clock
		}
		require.Equal(t, 1, loads)
	})
}
