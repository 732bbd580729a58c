package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/memstore"
)

func TestASnapshotBroughtUpToDateIsCompleteFromItsFloor(t *testing.T) {
	memstore.ForSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		for range 10 {
			user := memstore.AnyUser(random)
			old, err := f.db.Rebuild(t.Context(), f.log.Latest().Point, memstore.ID(user), 1+random.IntN(f.settings.Cap))
			require.NoError(t, err)
			f.db.WriteAtRandom(random, random.IntN(16))
			require.NoError(t, f.log.Sync(t.Context()))

			changes, kept := f.log.Latest().Since(old.Built.Position)
			related := slices.ContainsFunc(changes, func(c feed.Change) bool { return c.Kind == feed.Related && c.Key == user })
			updated, ok := bringUpToDate(old, f.log.Latest(), f.settings.Cap)
			require.Equal(t, kept && !related, ok)
			if !ok {
				continue
			}
			require.Equal(t, f.db.Head(), updated.Built.Position)
			require.LessOrEqual(t, len(updated.Ranks), f.settings.Cap)
			require.IsIncreasing(t, updated.Ranks)
			for _, e := range f.naiveHome(user, f.db.Head()) {
				require.Equal(t, e.Rank >= updated.Ranks[0], slices.Contains(updated.Ranks, e.Rank), "%d in %v", e.Rank, updated.Ranks)
			}
		}
	})
}
