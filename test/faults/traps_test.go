package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

func TestASlowRebuildStillWarmsTheCache(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "before")
	s.warm(s.neighbour())
	release := s.db.stallRebuilds()
	answer := s.begin(feedtest.TimelinePath(reader, "", 10))
	s.db.awaitStalled("rebuild")
	s.Post("ada", "meanwhile")
	s.drain()
	release()
	require.Equal(t, http.StatusOK, answer().Status)
	s.expect("cache", "meanwhile", "before")
}

func TestRanksAheadOfTheServerAreIgnored(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "known")
	s.warm(reader)
	behind, _ := s.laggard()
	s.Post("ada", "ahead")
	// This is what a script leaves if it fails before it has moved the checkpoint.
	rank := feed.Rank(s.head().Position)
	feedtest.EditRanks(t, s.App, reader, func(ranks []feed.Rank) []feed.Rank { return append(ranks, rank) })

	for _, cursor := range []feed.Cursor{feed.Top, {Direction: feed.Newer}} {
		cached, err := behind.Home(t.Context(), reader, cursor, 10)
		require.NoError(t, err)
		queried, err := behind.PostsBy(t.Context(), "ada", cursor, 10)
		require.NoError(t, err)
		require.Equal(t, []string{"known"}, ids(cached))
		require.Equal(t, []string{"known"}, ids(queried))
		require.Less(t, max(cached.Newer.Rank, queried.Newer.Rank), rank, "a cursor would skip the post")
	}
	s.drain()
	s.expect("cache", "ahead", "known")
}

func TestATimelineOlderThanTheRecentLogIsAMiss(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_RECENT_CHANGES=8")
	s.warm(reader)
	s.expect("rebuild", s.posts("ada", 12)...)
}

func TestANewServerKnowsTheRecentLogAndThePulledPosts(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_RECENT_CHANGES=8", "FEEDLINE_PULL_THRESHOLD=2")
	s.Follow(reader, "star")
	s.Follow("fan", "star")
	s.warm(reader)
	s.Post("star", "pulled")
	s.posts("stranger", 10)
	s.drain()
	s.Post("ada", "undelivered")
	s.Server = feedtest.Start(t, s.env)
	s.expect("cache", "undelivered", "pulled")
}

func TestAWorkerResumingPastPrunedChangesEndsTheEpoch(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	want := s.posts("ada", 3)
	_, err := s.App.Store.Prune(t.Context(), 0)
	require.NoError(t, err)
	want = s.posts("ada", 1, want...)
	s.drain()
	s.expect("rebuild", want...)
}

// newLostHistory leaves Redis with a history in which the post "kept" was never
// made, and which had a position that the log does not hold.
func newLostHistory(t *testing.T) *stage {
	t.Helper()
	s := newStage(t)
	s.Post("ada", "kept")
	s.warm(reader)
	cp, head := s.checkpoint(), s.head()
	feedtest.EditRanks(t, s.App, reader, func(ranks []feed.Rank) []feed.Rank { return ranks[:len(ranks)-1] })
	head.Position++
	require.NoError(t, s.apply(cp, cp.Through, head))
	s.Post("stranger", "later")
	return s
}

func TestALostHistoryThatReturnsDuringARebuildIsNotTrusted(t *testing.T) {
	t.Parallel()
	s := newLostHistory(t)
	restore := s.snapshot()
	s.evict("checkpoint")
	release := s.db.stallOnce("rebuild")
	answer := s.begin("/v1/users/" + s.neighbour() + "/timeline")
	s.db.awaitStalled("rebuild")
	restore()
	release()
	require.Equal(t, http.StatusOK, answer().Status)
	s.expect("rebuild", "kept")
}

func TestAnEpochFromALostHistoryIsNeverTrusted(t *testing.T) {
	t.Parallel()
	s := newLostHistory(t)
	// Without EVAL only the scripts that have run so far still work, so the epoch cannot be ended.
	require.NoError(t, s.keys.Do(t.Context(), "ACL", "SETUSER", "default", "-eval").Err())
	s.Page(s.neighbour(), "", 1)
	require.NoError(t, s.keys.Do(t.Context(), "ACL", "SETUSER", "default", "+eval").Err())
	s.expect("rebuild", "kept")
}

func TestADeliveryThatRedisRefusesIsAnErrorAndKeepsTheTimeline(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.warm(reader)
	s.Post("ada", "p")
	require.NoError(t, s.keys.Do(t.Context(), "ACL", "SETUSER", "default", "-zadd").Err())
	err := s.apply(s.checkpoint(), s.head().Position, s.head(), s.delivery())
	require.Regexp(t, "can't run this command|no permissions", err)
	s.expect("cache", "p")
}

func TestErasingAPopularUserIsOneChange(t *testing.T) {
	t.Parallel()
	const followers = 30_000
	s := newStage(t)
	s.Post("ada", "erased")
	s.db.exec(fmt.Sprintf(`INSERT INTO feedline.follows
		SELECT 1000000 + n, key FROM generate_series(1, %d) n, feedline.users WHERE id = 'ada'`, followers))
	s.warm(reader)
	before := s.head()
	release := s.db.hold(`LOCK feedline.follows IN SHARE MODE`) // the erasure must not need to touch these rows
	s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/ada", nil)
	require.EqualValues(t, 1, s.db.number(`SELECT count(*) FROM feedline.changes WHERE position > $1`, before.Position))
	s.Post("ada", "by a new user of that name")
	s.expect("cache")

	release()
	feedtest.Eventually(t, "the sweep", func() bool { return s.db.number(`SELECT count(*) FROM feedline.follows`) == 0 })
	s.drain()
	s.expect("cache")
}

func TestAnErasureSweptDuringAReadLeavesNoHalfPage(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_TIMELINE_CAP=2")
	s.posts("ada", 4)
	s.warm(reader)
	behind, catchUp := s.laggard()
	_, err := behind.Home(t.Context(), reader, feed.Top, 10) // now it holds the posts
	require.NoError(t, err)
	s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/ada", nil)
	feedtest.Eventually(t, "the sweep", func() bool {
		return s.db.number(`SELECT count(*) FROM feedline.posts WHERE deleted IS NULL`) == 0
	})

	requireEmptyOnlyOnceCaughtUp(t, behind, catchUp)
}

func TestARepostFollowsItsOriginal(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("bob", "original")
	s.Create(feedtest.Object{"id": "repost", "author": "ada", "repost_of": "original"})
	s.warm(reader)
	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/original", feedtest.Object{"text": "edited"})
	require.Equal(t, "edited", s.Page(reader, "", 1).Items[0].Original.Text)
	s.Delete("original")
	s.expect("cache")
}

func TestALoadThatRacesAnEditIsNotKept(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.Post("ada", "p")
	writer := s.Server
	s.Server = feedtest.Start(t, s.env) // holds no posts
	release := s.db.stallOnce("posts_at")
	answer := s.begin(feedtest.TimelinePath(reader, "", 1))
	s.db.awaitStalled("posts_at")
	writer.Must(http.StatusOK, http.MethodPatch, "/v1/posts/p", feedtest.Object{"text": "edited"})
	require.NoError(t, s.App.Log.Sync(t.Context()))
	release()
	require.Equal(t, "text of p", feedtest.Decode[feedtest.Page](t, answer()).Items[0].Text, "the load did not race")
	require.Equal(t, "edited", s.Page(reader, "", 1).Items[0].Text)
}

func TestMorePulledPostsThanMemoryHoldsAreAFloor(t *testing.T) {
	t.Parallel()
	s := newStage(t, "FEEDLINE_PULL_THRESHOLD=1", "FEEDLINE_TIMELINE_CAP=4")
	s.warm(reader)
	want := s.posts("ada", 10)
	s.drain()
	require.Equal(t, "cache", s.Page(reader, "", 1).Source)
	s.expect("postgres", want...)
	require.Equal(t, want, s.Walk(reader, 3))
}
