package recent_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/test/memstore"
)

// fixture is a Log with little room, on a fake Postgres.
type fixture struct {
	db       *memstore.Postgres
	log      *recent.Log
	settings recent.Settings
	pruned   feed.Position
}

func randomFixture(t *testing.T, random *rand.Rand) *fixture {
	f := &fixture{db: memstore.NewPostgres(), pruned: memstore.Start, settings: recent.Settings{
		RecentChanges: 1 + random.IntN(40), PostCacheBytes: 1 << (10 + random.IntN(6)), TimelineCap: 1 + random.IntN(2<<random.IntN(7)),
		TimelineTTL: time.Duration(20+random.IntN(150)) * time.Microsecond, // a microsecond is one position
	}}
	f.db.WriteAtRandom(random, random.IntN(60))
	f.log = memstore.OpenLog(t, f.db, f.settings, metrics.New())
	return f
}

// nextView makes a batch of writes and has the Log read it. Now and then the batch is pruned first, which forces a reload.
func (f *fixture) nextView(t *testing.T, random *rand.Rand) *recent.View {
	f.db.WriteAtRandom(random, random.IntN(2<<random.IntN(6)))
	if random.IntN(15) == 0 {
		f.db.Prune()
		f.pruned = f.db.Head()
	}
	require.NoError(t, f.log.Sync(t.Context()))
	require.Equal(t, f.db.Head(), f.log.Latest().Position)
	return f.log.Latest()
}

// requireChanges checks Since and Contains against the whole log. It returns the oldest position that the view can answer for.
func (f *fixture) requireChanges(t *testing.T, view *recent.View) (oldest feed.Position) {
	oldest = feed.Forever
	for position := view.Position + 2; position >= max(memstore.Start, min(oldest, view.Position)-5); position-- {
		got, ok := view.Since(position)
		if !ok {
			require.Less(t, position, view.Position, "a gap where nothing can be missing")
			require.False(t, view.Contains(position), "%d is both a gap and in the view", position)
			continue
		}
		oldest = position
		if want := f.db.Changes(position, view.Position); !slices.Equal(want, got) {
			require.Equal(t, want, got, "since %d, at %d", position, view.Position)
		}
		logged := position == memstore.Start || len(f.db.Changes(position-1, position)) > 0
		require.Equal(t, logged && position <= view.Position, view.Contains(position), "contains %d, at %d", position, view.Position)
	}
	return oldest
}

func TestAViewHasTheLastChangesAndReportsAGapBeforeThem(t *testing.T) {
	memstore.ForSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		for range 15 {
			view := f.nextView(t, random)
			oldest := f.requireChanges(t, view)
			kept := len(f.db.Changes(oldest, view.Position))
			require.LessOrEqual(t, kept, f.settings.RecentChanges)
			require.GreaterOrEqual(t, kept, min(f.settings.RecentChanges, len(f.db.Changes(f.pruned, view.Position))))

			position := oldest + feed.Position(random.Int64N(int64(view.Position-oldest+1)))
			require.Equal(t, position, view.At(position).Position)
			require.Equal(t, oldest, f.requireChanges(t, view.At(position)))
		}
	})
}

func TestAViewDoesNotChangeOnceTaken(t *testing.T) {
	memstore.ForSeeds(t, 20, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		type extent struct{ oldest, newest feed.Position }
		taken := map[*recent.View]extent{}
		for range 15 {
			view := f.nextView(t, random)
			taken[view] = extent{f.requireChanges(t, view), view.Position}
		}
		for view, then := range taken {
			require.Equal(t, then, extent{f.requireChanges(t, view), view.Position})
			select {
			case <-view.Superseded():
				require.NotSame(t, f.log.Latest(), view)
			default:
				require.Same(t, f.log.Latest(), view)
			}
		}
	})
}

// requirePost checks a post against its history. A view may return any version from its
// own position on, since Postgres has only the latest, but arrivals and erasures are exact.
func (f *fixture) requirePost(t *testing.T, view *recent.View, erased map[feed.UserKey]feed.Position, rank feed.Rank, got *feed.Post) {
	isErased := func(user feed.UserKey) bool { return erased[user] != 0 && erased[user] <= view.Position }
	versions := f.db.Versions(rank)
	allowed := map[feed.Post]bool{} // the zero Post stands for nil
	for i, version := range versions {
		post := *version.Post
		switch {
		case i+1 < len(versions) && versions[i+1].From <= view.Position:
			continue
		case post.Position > view.Position:
			post = feed.Post{}
		case isErased(post.Author):
			post = feed.Post{Rank: rank, ID: post.ID, Deleted: erased[post.Author]}
		case isErased(post.ReplyAuthor):
			post.ReplyAuthor = feed.ErasedUser
		}
		allowed[post] = true
	}
	if got == nil {
		got = new(feed.Post)
	}
	if !allowed[*got] {
		t.Fatalf("rank %d at %d is %+v, not one of %+v", rank, view.Position, *got, allowed)
	}
}

func TestAViewNeverReturnsAnOutdatedPost(t *testing.T) {
	memstore.ForSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		erased := map[feed.UserKey]feed.Position{}
		var views []*recent.View
		for range 15 {
			if user := memstore.AnyUser(random); random.IntN(8) == 0 && erased[user] == 0 {
				f.db.Erase(user)
				erased[user] = f.db.Head()
			}
			views = append(views, f.nextView(t, random))
			f.db.WriteAtRandom(random, 1+random.IntN(4)) // Postgres is ahead of every view
			for _, view := range []*recent.View{views[random.IntN(len(views))], f.log.Latest()} {
				all, ranks := f.db.AllRanks(), []feed.Rank(nil)
				for range random.IntN(80) * min(len(all), 1) {
					ranks = append(ranks, all[random.IntN(len(all))])
				}
				entries, err := view.Hydrate(t.Context(), nil, ranks, recent.Hydration{})
				require.NoError(t, err)
				require.Len(t, entries, len(ranks))
				for i, e := range entries {
					f.requirePost(t, view, erased, ranks[i], e.Post)
					if e.Post != nil && e.Post.Original != 0 {
						f.requirePost(t, view, erased, e.Post.Original, e.Original)
					}
				}
			}
		}
	})
}

// slowPosts runs a function after it has read posts, and before it returns them.
type slowPosts struct {
	*memstore.Postgres
	meanwhile func()
}

func (s *slowPosts) Posts(ctx context.Context, at feed.Point, ranks []feed.Rank, skipLargeBodies bool) ([]*feed.Post, error) {
	defer s.meanwhile()
	return s.Postgres.Posts(ctx, at, ranks, skipLargeBodies)
}

func TestAPostEditedWhileItLoadsIsNotCached(t *testing.T) {
	memstore.ForSeeds(t, 10, func(t *testing.T, random *rand.Rand) {
		db := &slowPosts{Postgres: memstore.NewPostgres()}
		rank := db.Add(feed.Post{Author: 1})
		log := memstore.OpenLog(t, db, recent.Settings{RecentChanges: 4, PostCacheBytes: 1 << 20, TimelineTTL: time.Hour}, metrics.New())
		db.meanwhile = func() {
			db.Edit(rank)
			for range random.IntN(8) { // these may push the edit out of the view
				db.Add(feed.Post{Author: 2})
			}
			require.NoError(t, log.Sync(t.Context()))
		}
		_, err := log.Latest().Hydrate(t.Context(), nil, []feed.Rank{rank}, recent.Hydration{})
		require.NoError(t, err)

		db.meanwhile = func() {}
		entries, err := log.Latest().Hydrate(t.Context(), nil, []feed.Rank{rank}, recent.Hydration{})
		require.NoError(t, err)
		require.Equal(t, db.PostAt(rank, db.Head()), entries[0].Post)
	})
}

// openFullLog returns a Log with the default settings, and as many posts as it keeps changes.
// They are by 10,000 authors, and every hundredth of those is pulled.
func openFullLog(b *testing.B) (*memstore.Postgres, *recent.Log) {
	settings := recent.Settings{RecentChanges: 65536, PostCacheBytes: 256 << 20, TimelineCap: 500, TimelineTTL: time.Hour}
	db, random := memstore.NewPostgres(), rand.New(rand.NewPCG(1, 1))
	for range settings.RecentChanges {
		author := feed.UserKey(1 + random.IntN(10_000))
		db.Add(feed.Post{Author: author, Pulled: author%100 == 0})
	}
	return db, memstore.OpenLog(b, db, settings, metrics.New())
}

func BenchmarkView(b *testing.B) {
	db, log := openFullLog(b)
	view, ranks := log.Latest(), db.AllRanks()
	b.Run("Since", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			view.Since(view.Position - 100)
		}
	})
	b.Run("Contains", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			view.Contains(view.Position - 100)
		}
	})
	b.Run("CanComplete/behind=100", func(b *testing.B) {
		viewer, coverage := db.ViewerAt(1, view.Position), recent.Coverage{Built: feed.Position(ranks[len(ranks)-101])}
		require.True(b, view.CanComplete(&viewer, coverage))
		b.ReportAllocs()
		for b.Loop() {
			view.CanComplete(&viewer, coverage)
		}
	})
	b.Run("Hydrate/posts=50", func(b *testing.B) {
		entries, err := view.Hydrate(b.Context(), nil, ranks, recent.Hydration{})
		require.NoError(b, err)
		b.ReportAllocs()
		for i := 0; b.Loop(); i = (i + 50) % (len(ranks) - 50) {
			if entries, err = view.Hydrate(b.Context(), entries[:0], ranks[i:i+50], recent.Hydration{}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
