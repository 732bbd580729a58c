package timeline

import (
	"context"
	"errors"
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

var bottom = feed.Cursor{Direction: feed.Newer, Rank: feed.MinRank}

// fixture is a Service on fake stores.
type fixture struct {
	*Service
	db    *memstore.Postgres
	redis *memstore.Redis
}

type noActivity struct{}

func (noActivity) NoteRead(feed.UserID) bool { return false }

func newFixture(t testing.TB, timelineCap, repostWindow, recentChanges int, readerCache int64) *fixture {
	db, redis, m := memstore.NewPostgres(), memstore.NewRedis(timelineCap), metrics.New()
	log := memstore.OpenLog(t, db, recent.Settings{RecentChanges: recentChanges, PostCacheBytes: 1 << 20, TimelineCap: timelineCap, TimelineTTL: time.Hour}, m)
	s := New(db, redis, log, noActivity{}, Settings{Cap: timelineCap, RepostWindow: repostWindow, Queries: 1, ReaderCacheBytes: readerCache}, m)
	t.Cleanup(s.Close)
	return &fixture{s, db, redis}
}

// randomFixture has random settings, a reader cache half of the time, and users who follow most of the others.
func randomFixture(t *testing.T, random *rand.Rand) *fixture {
	f := newFixture(t, 1+random.IntN(2<<random.IntN(8)), random.IntN(8), 8<<random.IntN(5), random.Int64N(2)<<20)
	f.db.ManyBlockers = random.IntN(2)
	for range memstore.Users * memstore.Users {
		f.db.Relate(memstore.AnyUser(random), memstore.Follows, memstore.AnyUser(random), true)
	}
	f.db.WriteAtRandom(random, random.IntN(4<<random.IntN(8)))
	return f
}

// change makes some writes, of which fan-out may deliver any number. Now and then Redis is down afterwards.
func (f *fixture) change(random *rand.Rand) {
	f.db.WriteAtRandom(random, random.IntN(2<<random.IntN(5)))
	if random.IntN(4) == 0 { // a pulled author may post more than the log keeps of them
		for range random.IntN(min(2*f.settings.Cap+2, 20)) {
			f.db.Add(feed.Post{Author: 1, Pulled: true})
		}
	}
	f.redis.FanOut(f.db, random.IntN(4<<random.IntN(8)))
	f.redis.Down = random.IntN(10) == 0
}

// livePosts lists the posts at a position, newest first, but for deleted ones and reposts of those.
func (f *fixture) livePosts(at feed.Position) (live []feed.Entry) {
	for _, rank := range slices.Backward(f.db.AllRanks()) {
		post := f.db.PostAt(rank, at)
		if post == nil || post.Deleted != 0 {
			continue
		}
		if original := f.db.PostAt(post.Original, at); original == nil || original.Deleted == 0 {
			live = append(live, feed.Entry{Rank: rank, Post: post, Original: original})
		}
	}
	return live
}

// naiveHome filters all posts, without the rules in package feed.
func (f *fixture) naiveHome(user feed.UserKey, at feed.Position) (shown []feed.Entry) {
	viewer := f.db.ViewerAt(user, at)
	hidden := slices.Concat(viewer.Muted.Keys(), viewer.Blocked.Keys())
	passed := slices.DeleteFunc(f.livePosts(at), func(e feed.Entry) bool {
		author, answered := e.Post.Author, e.Post.ReplyAuthor
		return !viewer.Follows.Has(author) || slices.Contains(hidden, author) || slices.Contains(hidden, answered) ||
			(e.Original != nil && slices.Contains(hidden, e.Original.Author)) ||
			(answered != feed.Nobody && author != user && !viewer.Follows.Has(answered))
	})
	for i, e := range passed {
		window := passed[i+1 : min(i+1+f.settings.RepostWindow, len(passed))]
		repeats := func(older feed.Entry) bool {
			return older.Rank == e.Post.Original || older.Post.Original == e.Post.Original
		}
		if e.Original == nil || !slices.ContainsFunc(window, repeats) {
			shown = append(shown, e)
		}
	}
	return shown
}

// subject is one timeline under test.
type subject struct {
	page  func(cursor feed.Cursor, limit int) Page
	naive func(at feed.Position) []feed.Entry
}

func (f *fixture) home(t *testing.T, user feed.UserKey) subject {
	return subject{
		page: func(cursor feed.Cursor, limit int) Page {
			page, err := f.Home(t.Context(), memstore.ID(user), cursor, limit)
			require.NoError(t, err)
			return page
		},
		naive: func(at feed.Position) []feed.Entry { return f.naiveHome(user, at) },
	}
}

func (f *fixture) author(t *testing.T, user feed.UserKey) subject {
	return subject{
		page: func(cursor feed.Cursor, limit int) Page {
			page, err := f.PostsBy(t.Context(), memstore.ID(user), cursor, limit)
			require.NoError(t, err)
			return page
		},
		naive: func(at feed.Position) []feed.Entry {
			return slices.DeleteFunc(f.livePosts(at), func(e feed.Entry) bool { return e.Post.Author != user })
		},
	}
}

// pageThrough follows the cursors from start to the end, and returns the entries newest first.
func (s subject) pageThrough(t *testing.T, start feed.Cursor, limit func() int) (all []feed.Entry) {
	for cursor := &start; cursor != nil; {
		page, from := s.page(*cursor, limit()), *cursor
		if start.Direction == feed.Older {
			all, cursor = append(all, page.Entries...), page.Older
		} else if all, cursor = slices.Concat(page.Entries, all), &page.Newer; !page.HasNewer {
			cursor = nil
		}
		require.True(t, cursor == nil || cursor.Rank != from.Rank, "paging is stuck at %+v", from)
	}
	return all
}

func ranksOf(entries []feed.Entry) (ranks []feed.Rank) {
	for _, e := range entries {
		ranks = append(ranks, e.Rank)
	}
	return ranks
}

func jsonOf(entries []feed.Entry) (list []string) {
	for _, e := range entries {
		list = append(list, string(e.AppendJSON(nil)))
	}
	return list
}

// anyCursor points at a post, between posts, or beyond either end.
func (f *fixture) anyCursor(random *rand.Rand, direction feed.Direction) feed.Cursor {
	head := int64(f.db.Head())
	ranks := []int64{int64(feed.MinRank), int64(feed.MaxRank), head + 3 - random.Int64N(30), head + 3 - random.Int64N(100), random.Int64N(head)}
	return feed.Cursor{Direction: direction, Rank: feed.Rank(ranks[random.IntN(len(ranks))])}
}

func TestPagingEitherWayYieldsTheWholeTimeline(t *testing.T) {
	memstore.ForSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		user, limit := memstore.AnyUser(random), func() int { return 1 + random.IntN(2<<random.IntN(6)) }
		for range 4 {
			f.change(random)
			require.NoError(t, f.log.Sync(t.Context()))
			for _, s := range []subject{f.home(t, user), f.author(t, memstore.AnyUser(random))} {
				want := jsonOf(s.naive(f.db.Head()))
				require.Equal(t, want, jsonOf(s.pageThrough(t, bottom, limit)), "from the bottom")
				require.Equal(t, want, jsonOf(s.pageThrough(t, feed.Top, limit)), "from the top")
			}
		}
	})
}

// The log often lags here, so both stores hold changes that the server has not seen.
func TestAPageFromAnyCursorIsExactAtItsPosition(t *testing.T) {
	memstore.ForSeeds(t, 60, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		user := memstore.AnyUser(random)
		for range 25 {
			if random.IntN(2) == 0 {
				require.NoError(t, f.log.Sync(t.Context()))
			}
			f.change(random)
			s := f.home(t, user)
			if random.IntN(4) == 0 {
				s = f.author(t, memstore.AnyUser(random))
			}
			cursor := f.anyCursor(random, []feed.Direction{feed.Older, feed.Newer}[random.IntN(2)])
			limit, seen := 1+random.IntN(12), f.log.Latest().Position
			page := s.page(cursor, limit)
			require.GreaterOrEqual(t, page.At.Position, seen)

			all := ranksOf(s.naive(page.At.Position))
			want := memstore.FirstIn(cursor.Span(limit), all)
			hasMore := len(memstore.FirstIn(cursor.Span(limit+1), all)) > limit
			if cursor.Direction == feed.Older {
				require.Equal(t, hasMore, page.Older != nil, "older, from %+v", cursor)
				require.Equal(t, len(all) > 0 && all[0] >= cursor.Rank, page.HasNewer, "has_newer, from %+v", cursor)
			} else {
				slices.Reverse(want)
				require.Equal(t, hasMore, page.HasNewer, "has_newer, from %+v", cursor)
			}
			require.Equal(t, want, ranksOf(page.Entries), "%d from %+v", limit, cursor)

			// The two cursors lead to everything else.
			around := slices.Concat(memstore.FirstIn(page.Newer.Span(len(all)), all), want)
			if page.Older != nil {
				around = append(around, memstore.FirstIn(page.Older.Span(len(all)), all)...)
			}
			slices.Sort(around)
			slices.Reverse(around)
			require.Equal(t, all, around, "%d from %+v gave the cursors %+v and %+v", limit, cursor, page.Older, page.Newer)
		}
	})
}

func TestUnreadAgreesWithANaiveCount(t *testing.T) {
	memstore.ForSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
		f := randomFixture(t, random)
		user := memstore.AnyUser(random)
		for range 10 {
			f.change(random)
			f.requireUnread(t, user, f.anyCursor(random, feed.Newer))
		}
	})
}

func TestUnreadStopsAtItsLimit(t *testing.T) {
	memstore.ForSeeds(t, 6, func(t *testing.T, random *rand.Rand) {
		f := newFixture(t, 1+random.IntN(2*MaxUnread), 0, 8, random.Int64N(2)<<20)
		f.db.Relate(1, memstore.Follows, 2, true)
		for range MaxUnread - 2 {
			f.db.Add(feed.Post{Author: 2})
		}
		for range 4 {
			f.db.Add(feed.Post{Author: 2})
			f.requireUnread(t, 1, bottom)
		}
	})
}

func (f *fixture) requireUnread(t *testing.T, user feed.UserKey, marker feed.Cursor) {
	require.NoError(t, f.log.Sync(t.Context()))
	n := len(slices.DeleteFunc(f.naiveHome(user, f.db.Head()), func(e feed.Entry) bool { return e.Rank <= marker.Rank || e.Post.Author == user }))
	got, err := f.Unread(t.Context(), memstore.ID(user), marker)
	require.NoError(t, err)
	require.Equal(t, Unread{Count: min(n, MaxUnread), More: n > MaxUnread}, got, "from %+v", marker)
}

func TestPagingGetsPastARunOfHiddenPosts(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		const reader, friend, stranger = 1, 2, 3
		f := newFixture(t, 500, 0, 8, 0)
		f.db.Relate(reader, memstore.Follows, friend, true)
		oldest := f.db.Add(feed.Post{Author: friend})
		for range maxHidden + maxBatch {
			f.db.Add(feed.Post{Author: friend, ReplyAuthor: stranger})
		}
		newest := f.db.Add(feed.Post{Author: friend})

		f.requireUnread(t, reader, bottom)
		home := f.home(t, reader)
		require.Equal(t, []feed.Rank{newest}, ranksOf(home.page(feed.Top, 5).Entries), "the first page should give up")
		for _, start := range []feed.Cursor{feed.Top, bottom} {
			require.Equal(t, []feed.Rank{newest, oldest}, ranksOf(home.pageThrough(t, start, func() int { return 5 })))
		}
	})
}

// failingPosts cannot load the post at one rank.
type failingPosts struct {
	*memstore.Postgres
	rank feed.Rank
}

func (f failingPosts) Posts(ctx context.Context, at feed.Point, ranks []feed.Rank, skipLargeBodies bool) ([]*feed.Post, error) {
	if slices.Contains(ranks, f.rank) {
		return nil, errors.ErrUnsupported
	}
	return f.Postgres.Posts(ctx, at, ranks, skipLargeBodies)
}

func TestAFailureHalfwayThroughAPageIsAnError(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		const reader, friend, stranger = 1, 2, 3
		f := newFixture(t, 500, 0, 8, 0)
		f.db.Relate(reader, memstore.Follows, friend, true)
		oldest := f.db.Add(feed.Post{Author: friend})
		for range 20 {
			f.db.Add(feed.Post{Author: friend, ReplyAuthor: stranger})
		}
		f.db.Add(feed.Post{Author: friend})
		f.log = memstore.OpenLog(t, failingPosts{f.db, oldest}, recent.Settings{RecentChanges: 8, TimelineCap: 500, TimelineTTL: time.Hour}, metrics.New())
		_, err := f.Home(t.Context(), memstore.ID(reader), feed.Top, 5)
		require.ErrorIs(t, err, errors.ErrUnsupported)
	})
}

// Posts that the server has not seen yet count as hidden, but a walk that gives up must not leave them behind its cursor.
func TestANewerCursorDoesNotPassUnseenPosts(t *testing.T) {
	memstore.ForSeeds(t, 1, func(t *testing.T, _ *rand.Rand) {
		f := newFixture(t, 500, 0, 8, 0)
		first := f.db.Add(feed.Post{Author: 1})
		for range maxHidden + maxBatch {
			f.db.Add(feed.Post{Author: 1})
		}
		page := f.author(t, 1).page(bottom, 5)
		require.Empty(t, page.Entries)
		require.Less(t, page.Newer.Rank, first)
	})
}
