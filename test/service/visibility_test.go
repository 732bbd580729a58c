package service

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

// pauseWorkers lets fan-out finish, and replaces the server with one that does none.
func (s *server) pauseWorkers() *server {
	s.t.Helper()
	feedtest.Drain(s.t, s.App)
	s.Stop()
	return startOn(s.t, s.env.With(noWorkers))
}

func TestAFollowBringsAllOfAnAuthorsPosts(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Create(object{"id": "ancient", "author": "ada", "history": true, "created_at": "1999-01-01T00:00:00Z"})
	s.Post("reader", "own")
	s.Post("ada", "p1")
	s.shows("reader", "own")
	s.Follow("reader", "ada")
	s.shows("reader", "p1", "own", "ancient")
	s.shows("ada", "p1", "ancient")
	s.Unrelate("reader", "following", "ada")
	s.shows("reader", "own")
}

func TestTheReplyRule(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada", "bob")
	for _, author := range []string{"reader", "ada", "bob", "stranger"} {
		s.Post(author, author)
		s.reply("ada", "to-"+author, author)
	}
	s.reply("reader", "own", "stranger")
	s.reply("stranger", "by-stranger", "reader")
	s.repost("bob", "reposted", "to-stranger")
	s.shows("reader", "reposted", "own", "to-bob", "bob", "to-ada", "ada", "to-reader", "reader")

	s.Follow("reader", "stranger")
	s.Unrelate("reader", "following", "bob")
	s.Delete("stranger")
	s.shows("reader", "by-stranger", "own", "to-stranger", "to-ada", "ada", "to-reader", "reader")
}

func TestMutesAndBlocksHideAuthorsOriginalsAndThoseRepliedTo(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_REPOST_WINDOW=0")
	s.Post("cy", "c1")
	s.Post("ada", "a1")
	s.repost("ada", "repost", "c1")
	s.reply("ada", "reply", "c1")
	s.repost("ada", "reposted-reply", "reply")
	s.reply("reader", "own-reply", "c1")
	for _, r := range [][3]string{{"reader", "mutes", "cy"}, {"reader", "blocks", "cy"}, {"cy", "blocks", "reader"}} {
		s.Follow("reader", "ada", "cy")
		s.shows("reader", "own-reply", "reposted-reply", "reply", "repost", "a1", "c1")
		s.Relate(r[0], r[1], r[2])
		s.shows("reader", "reposted-reply", "a1")
		s.Unrelate(r[0], r[1], r[2])
	}
	s.Relate("ada", "mutes", "reader")
	s.shows("reader", "own-reply", "reposted-reply", "repost", "a1")
}

func TestAChangeHoldsThroughRepostsWithWorkersPaused(t *testing.T) {
	t.Parallel()
	originals := series("c", 10)
	for name, change := range map[string]func(*server){
		"block":    func(s *server) { s.Relate("reader", "blocks", "cy") },
		"mute":     func(s *server) { s.Relate("reader", "mutes", "cy") },
		"unfollow": func(s *server) { s.Unrelate("reader", "following", "bob") },
		"erase":    func(s *server) { s.erase("cy") },
		"delete": func(s *server) {
			for _, id := range originals {
				s.Delete(id)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			s.Follow("reader", "bob")
			s.Page("reader", "", 1)
			for _, id := range s.postAll("cy", originals) {
				s.repost("bob", "r"+id, id)
			}
			s = s.pauseWorkers()
			page := s.Page("reader", "", 50)
			require.Len(t, page.Items, 10)
			require.Equal(t, "cache", page.Source)
			change(s)
			s.shows("reader")
		})
	}
}

func TestAnUnmuteBringsEverythingBackInItsPlace(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	var all []string
	for i, id := range s.postAll("bob", series("b", 10)) {
		if i == 5 {
			s.Relate("reader", "mutes", "bob")
		}
		s.Page("reader", "", 1)
		s.repost("ada", "r"+id, id)
		s.Post("ada", "a"+id)
		all = append(all, "r"+id, "a"+id)
	}
	feedtest.Drain(t, s.App)
	require.Len(t, s.Walk("reader", 3), 10)
	s.Unrelate("reader", "mutes", "bob")
	s.shows("reader", reversed(all)...)
}

func TestUndoingARepostLeavesTheOriginal(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("one", "bob")
	s.Follow("both", "bob", "xan")
	s.Post("xan", "x1")
	s.Post("bob", "b1")
	s.repost("bob", "r1", "x1")
	s.shows("one", "r1", "b1")
	s.Page("both", "", 1)
	s.Delete("r1")
	s.shows("both", "b1", "x1")
	s.shows("one", "b1")
}

func TestTheRepostWindowIsTheSameForEveryPageSizeAndCacheState(t *testing.T) {
	t.Parallel()
	for window, settings := range map[int][]string{40: nil, 3: {"FEEDLINE_REPOST_WINDOW=3", "FEEDLINE_TIMELINE_CAP=4"}} {
		t.Run(strconv.Itoa(window), func(t *testing.T) {
			t.Parallel()
			s := start(t, settings...)
			s.Follow("reader", "ada", "bob")
			beginning, live := s.Page("reader", "", 1).Newer, s.Stream("reader", "")
			s.Post("stranger", "s1")
			var want []string
			posts := func(ids ...string) { want = append(s.postAll("ada", ids), want...) }
			posts("original")
			s.reply("ada", "not-counted", "s1")
			posts(series("a", window-1)...)
			s.repost("bob", "near-the-original", "original")
			posts(series("b", window-1)...)
			s.repost("ada", "near-a-hidden-repost", "original")
			posts(series("c", window)...)
			s.repost("bob", "far-enough", "original")
			want = slices.Insert(want, 0, "far-enough")

			require.Equal(t, named("post", reversed(want)...), next(live, len(want)))
			require.Equal(t, unread{Count: len(want)}, s.unread("reader"))
			feedtest.Drain(t, s.App)
			for _, prepare := range []func(){func() {}, s.flush} {
				for _, limit := range []int{1, 2, 7, window, window + 1, 200} {
					prepare()
					require.Equal(t, want, s.Walk("reader", limit), "older by %d", limit)
					prepare()
					require.Equal(t, want, s.walkNewer("reader", beginning, limit), "newer by %d", limit)
				}
			}
			s.Delete("c0")
			require.NotContains(t, s.Walk("reader", 7), "far-enough", "a deleted post does not count")
		})
	}
}

func TestCacheRebuildAndStreamAgreeOnAMixedTimeline(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_PULL_THRESHOLD=2")
	s.Follow("reader", "ada", "bob", "pulled", "muted")
	s.Follow("fan", "pulled")
	s.Relate("reader", "mutes", "muted")
	s.Relate("reader", "blocks", "blocked")
	s.Relate("blocker", "blocks", "reader")
	s.Page("reader", "", 1)
	live := s.Stream("reader", "")

	random := rand.New(rand.NewPCG(1, 2))
	authors := []string{"reader", "ada", "bob", "pulled", "muted", "blocked", "blocker", "stranger"}
	ids := series("p", 1200)
	for i, id := range ids {
		post := object{"id": id, "author": authors[random.IntN(len(authors))]}
		if kind := random.IntN(4); kind < 2 && i > 0 {
			post[[]string{"reply_to", "repost_of"}[kind]] = ids[i-1-random.IntN(min(i, 200))]
		}
		s.Create(post)
	}
	s.Post("ada", "last")
	feedtest.Drain(t, s.App)
	warm := s.Walk("reader", 50)
	require.InDelta(t, 450, len(warm), 150)
	require.Equal(t, named("post", reversed(warm)...), next(live, len(warm)))
	s.shows("reader", warm...)
}
