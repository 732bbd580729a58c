package feed

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeySetAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		keys := make([]UserKey, random.IntN(40))
		for i := range keys {
			keys[i] = UserKey(random.Int64N(1 << (1 + random.IntN(40)))) // every width, with repeats and Nobody
		}
		want := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(k UserKey) bool { return k == Nobody })
		set := NewKeySet(slices.Clone(keys))
		require.True(t, slices.Equal(want, set.Keys()), "%v gave %v", keys, set.Keys())
		for _, key := range append(keys, Nobody, ErasedUser, 1<<40-1) {
			for _, probe := range []UserKey{key - 1, key, key + 1, key + 1<<32} {
				require.Equal(t, slices.Contains(want, probe), set.Has(probe), "%d in %v", probe, want)
			}
		}
	}
}

func TestASpanKeepsTheFirstRanksWithinIt(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		span := Span{[]Direction{Older, Newer}[random.IntN(2)], Rank(random.IntN(25)), Rank(15 + random.IntN(35)), 1 + random.IntN(12)}
		var all, added, merged []Rank
		for range random.IntN(5) {
			list := make([]Rank, random.IntN(12))
			for i := range list {
				list[i] = Rank(random.IntN(50))
				var kept bool
				added, kept = span.Add(added, list[i])
				require.Equal(t, slices.Contains(added, list[i]), kept)
			}
			slices.Sort(list)
			all, merged = append(all, list...), span.Merge(merged, list)
		}

		slices.Sort(all)
		want := slices.DeleteFunc(slices.Compact(all), func(r Rank) bool { return r <= span.After || r >= span.Before })
		if span.Direction == Older {
			slices.Reverse(want)
		}
		want = want[:min(len(want), span.Limit)]
		require.True(t, slices.Equal(want, added), "%+v: Add gave %v, not %v", span, added, want)
		require.True(t, slices.Equal(want, merged), "%+v: Merge gave %v, not %v", span, merged, want)
	}
}
