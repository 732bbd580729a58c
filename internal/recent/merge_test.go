package recent_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/test/memstore"
)

// anyCoverage picks positions up to the view's. Some are too old to complete.
func anyCoverage(random *rand.Rand, view *recent.View) recent.Coverage {
	back := func(most int) feed.Position {
		return max(memstore.Start, view.Position-feed.Position(random.IntN(most)))
	}
	return recent.Coverage{Built: back(10 << random.IntN(5)), Through: back(40)}
}

func TestOnlyATimelineThatTheLogLeadsOnFromCanBeCompleted(t *testing.T) {
	memstore.ForSeeds(t, 30, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		for range 15 {
			view := f.nextView(t, random)
			for range 10 {
				coverage := anyCoverage(random, view)
				viewer, covered := f.db.ViewerAt(memstore.AnyUser(random), coverage.Built), max(coverage.Built, coverage.Through)
				_, kept := view.Since(covered)
				expired := coverage.Built.Add(f.settings.TimelineTTL) < view.Position
				related := slices.ContainsFunc(f.db.Changes(covered, view.Position), func(c feed.Change) bool {
					return c.Kind == feed.Related && c.Key == viewer.Key
				})
				require.Equal(t, kept && !expired && !related, view.CanComplete(&viewer, coverage), "%+v at %d", coverage, view.Position)
			}
		}
	})
}

func TestAMergeEqualsSortingItsInputs(t *testing.T) {
	memstore.ForSeeds(t, 100, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		for range 15 {
			view := f.nextView(t, random)
			for range 10 {
				if coverage := anyCoverage(random, view); view.CanComplete(new(feed.Viewer), coverage) {
					f.requireMerge(t, random, view, coverage)
				}
			}
		}
	})
}

// requireMerge checks the merge of a random span, for random sources.
func (f *fixture) requireMerge(t *testing.T, random *rand.Rand, view *recent.View, coverage recent.Coverage) {
	anyRank := func() feed.Rank {
		return max(feed.MinRank, feed.Rank(view.Position)+2-feed.Rank(random.IntN(10<<random.IntN(7))))
	}
	var keys []feed.SourceKey
	for range random.IntN(8) {
		keys = append(keys, memstore.AnyUser(random).Source())
	}
	sources, storedFloor := feed.NewKeySet(keys), min(anyRank(), feed.Rank(coverage.Built))
	span := feed.Cursor{Direction: []feed.Direction{feed.Older, feed.Newer}[random.IntN(2)], Rank: anyRank()}.Span(1 + random.IntN(30))

	var all, stored []feed.Rank
	posted, overflowed := map[feed.SourceKey]int{}, false
	for _, c := range f.db.Changes(memstore.Start, view.Position) {
		if !c.IsPost() || !sources.Has(c.Source()) {
			continue
		}
		all = append(all, c.Rank)
		// Fan-out may have delivered a post without having moved its checkpoint yet.
		delivered := c.Kind == feed.Posted && (c.Position <= coverage.Through || random.IntN(4) == 0)
		if c.Rank >= storedFloor && (c.Position <= coverage.Built || delivered) {
			stored = append(stored, c.Rank)
		}
		posted[c.Source()]++
		lacking := c.Position > coverage.Built && (c.Kind == feed.PostedPulled || c.Position > coverage.Through)
		overflowed = overflowed || (posted[c.Source()] > f.settings.TimelineCap && lacking)
	}

	got := view.Merge(feed.Candidates{Ranks: memstore.FirstIn(span, stored), Floor: storedFloor}, span, sources, coverage)
	require.GreaterOrEqual(t, got.Floor, storedFloor)
	require.True(t, overflowed || got.Floor == storedFloor, "the floor rose though no post was dropped")
	require.True(t, slices.Equal(got.Ranks, memstore.FirstIn(span, got.Ranks)), "%v is no answer to %+v", got.Ranks, span)

	// Only the ranks from the floor up are complete. Going newer, those below it come first and use up some of the limit.
	belowFloor := func(rank feed.Rank) bool { return rank < got.Floor }
	complete := slices.DeleteFunc(slices.Clone(got.Ranks), belowFloor)
	if span.Direction == feed.Newer {
		span.Limit -= len(got.Ranks) - len(complete)
	}
	want := memstore.FirstIn(span, slices.DeleteFunc(all, belowFloor))
	require.True(t, slices.Equal(want, complete), "%+v with %+v gave %+v, not %v", span, coverage, got, want)
}

// BenchmarkMerge completes the first page of a timeline of 200 sources. pulled is
// how many of those are pulled, and behind is how many changes fan-out has yet to apply.
func BenchmarkMerge(b *testing.B) {
	db, log := openFullLog(b)
	view, changes, span := log.Latest(), db.Changes(memstore.Start, db.Head()), feed.Top.Span(52)
	for _, c := range []struct{ pulled, behind int }{{0, 0}, {0, 100}, {0, 10_000}, {0, 50_000}, {10, 0}, {100, 0}} {
		b.Run(fmt.Sprintf("pulled=%d/behind=%d", c.pulled, c.behind), func(b *testing.B) {
			keys := make([]feed.SourceKey, 200)
			for i := range keys {
				if keys[i] = feed.SourceKey(50*i + 1); i < c.pulled {
					keys[i] = feed.SourceKey(100 * (i + 1))
				}
			}
			sources := feed.NewKeySet(keys)
			coverage := recent.Coverage{Built: memstore.Start, Through: changes[len(changes)-1-c.behind].Position}
			var stored []feed.Rank
			for _, change := range changes {
				if change.Kind == feed.Posted && change.Position <= coverage.Through && sources.Has(change.Source()) {
					stored = append(stored, change.Rank)
				}
			}
			stored = memstore.FirstIn(span, stored)

			var merged feed.Candidates
			b.ReportAllocs()
			for b.Loop() {
				merged = view.Merge(feed.Candidates{Ranks: append(merged.Ranks[:0], stored...)}, span, sources, coverage)
			}
			require.Len(b, merged.Ranks, span.Limit)
		})
	}
}
