package service

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func tokenIssued(t *testing.T, user string, at time.Time) string {
	t.Helper()
	return sign(t, jwt.MapClaims{"sub": user, "exp": inAnHour(), "iat": float64(at.UnixMicro()) / 1e6})
}

// requireNoTrace waits until neither store has the text anywhere.
func (s *server) requireNoTrace(text string) {
	s.t.Helper()
	db, redis := s.database(), feedtest.Redis(s.t, testenv.RedisURL())
	feedtest.Eventually(s.t, "both stores to forget "+text, func() bool {
		tables := db.count(`pg_tables WHERE schemaname = 'feedline'
			AND query_to_xml(format('TABLE feedline.%I', tablename), false, false, '')::text LIKE '%` + text + `%'`)
		ctx := s.t.Context()
		stored := redis.Keys(ctx, s.App.Config.RedisPrefix+":*").Val()
		for _, warm := range redis.Keys(ctx, s.App.Config.RedisPrefix+":*:warm").Val() {
			stored = append(stored, redis.HVals(ctx, warm).Val()...)
		}
		return tables == 0 && !strings.Contains(strings.Join(stored, "\n"), text)
	})
}

func TestErasureEndsTheUsersStreamsOnEveryServer(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	other := startOn(t, s.env)
	s.Follow("bea", "ada")
	for _, user := range []string{"bea", "only-reads"} {
		streams := []*feedtest.Stream{s.Stream(user, ""), other.as(tokenIssued(t, user, time.Now())).Stream(user, "")}
		s.erase(user)
		s.Follow(user, "cy")
		s.Post("cy", "for the new "+user)
		for _, old := range streams {
			ends(t, old)
		}
		fresh := s.as(tokenIssued(t, user, time.Now())).Stream(user, "")
		s.Post("cy", "live for "+user)
		require.Equal(t, "live for "+user, fresh.Next().Post.ID)
	}
}

func TestErasureRevokesEarlierTokensAndUndatedOnesForADay(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	s.Follow("bea", "ada")
	cursor := s.Page("bea", "", 1).Newer
	old, undated := tokenIssued(t, "bea", time.Now()), tokenFor(t, "bea")
	inMilliseconds := sign(t, jwt.MapClaims{"sub": "bea", "exp": inAnHour(), "iat": time.Now().UnixMilli()})
	s.erase("bea")
	for _, server := range []*server{s, startOn(t, s.env)} {
		for _, token := range []string{old, undated, inMilliseconds} {
			for _, path := range []string{"", "/stream", "/marker", "/unread"} {
				refused(t, server.as(token).Do("GET", "/v1/users/bea/timeline"+path, nil), 401, "unauthorized", "erased")
			}
			refused(t, server.as(token).Do("PUT", "/v1/users/bea/timeline/marker", object{"cursor": cursor}), 401, "unauthorized", "erased")
		}
		server.as(tokenIssued(t, "bea", time.Now())).Page("bea", "", 1)
		server.as(tokenFor(t, "ada")).Page("ada", "", 1)
	}

	// startLater ages the erasure, and starts a server on what the upkeep leaves of it.
	db, erasedAt := s.database(), time.Now()
	startLater := func(by time.Duration) *server {
		erasedAt = erasedAt.Add(-by)
		answer(db.Exec(t.Context(), `UPDATE feedline.revocations SET erased_at = erased_at - $1::interval`, by))
		answer(s.App.Store.PruneRecords(t.Context(), time.Hour))
		return startOn(t, s.env)
	}
	for _, by := range []time.Duration{25 * time.Hour, 365 * 24 * time.Hour} {
		later := startLater(by)
		later.as(undated).Page("bea", "", 1)
		later.as(tokenIssued(t, "bea", erasedAt.Add(time.Minute))).Page("bea", "", 1)
		refused(t, later.as(tokenIssued(t, "bea", erasedAt.Add(-time.Minute))).Do("GET", "/v1/users/bea/timeline", nil), 401, "unauthorized", "erased")
	}
	require.Zero(t, db.count(`feedline.revocations WHERE id_hash <> 0`), "after a year not even the hash is kept")
}

func TestNothingIsStoredForAnIDThatHasNoUser(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_LOG_RETENTION=1s")
	s.Follow("zelda", "ada")
	s.Post("zelda", "z1")
	s.mark("zelda", s.Page("zelda", "", 1).Newer)
	s.erase("zelda")
	for _, user := range []string{"zelda", "zelda-never-seen"} {
		page := s.Page(user, "", 1)
		require.Equal(t, "postgres", page.Source)
		require.Empty(t, s.mark(user, page.Newer))
		require.Empty(t, s.marker(user))
		require.Equal(t, unread{}, s.unread(user))
		s.Stream(user, "").Close()
	}
	require.NoError(t, s.App.Activity.Save(t.Context(), s.App.Store))
	s.requireNoTrace("zelda")
}

func TestAMarkerThatRacesAnErasureIsErasedToo(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("zelda", "ada")
	db, cursor := s.database(), s.App.Log.Latest().Position
	marking := answer(db.Begin(t.Context()))
	defer func() { _ = marking.Rollback(t.Context()) }()
	answer(marking.Exec(t.Context(), `SELECT feedline.advance_marker('zelda', $1, $1)`, cursor))
	var erasing errgroup.Group
	erasing.Go(func() error {
		_, err := s.Try(t.Context(), http.MethodDelete, "/v1/users/zelda", nil)
		return err
	})
	db.awaitBlocked("write")
	require.NoError(t, marking.Commit(t.Context()))
	require.NoError(t, erasing.Wait())
	require.Zero(t, db.count(`feedline.readers`))
}

func TestARepostsDataGoesWithItsOriginal(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, id := range []string{"deleted", "erased", "kept"} {
		s.Post("author of "+id, id)
		s.Create(object{"id": "repost of " + id, "author": "reader", "repost_of": id, "data": object{"preview": "secret-" + id}})
	}
	from := "?cursor=" + s.Page("reader", "", 5).Newer
	s.Delete("deleted")
	s.erase("author of erased")
	s.requireNoTrace("secret-deleted")
	s.requireNoTrace("secret-erased")
	require.JSONEq(t, `{"preview":"secret-kept"}`, string(s.getPost("repost of kept").Data))
	s.hears(s.Stream("reader", from), "delete repost of deleted", "resync", "delete repost of erased")
}

func TestErasureRecordsArePrunedAndTheirPostsStayGone(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_TIMELINE_TTL=1s")
	s.Follow("reader", "bob")
	s.Post("zelda", "z1")
	s.repost("bob", "r1", "z1")
	s.Post("zelda", "z2")
	s.getPost("z2") // the process now holds it
	s.erase("zelda")
	db := s.database()
	feedtest.Eventually(t, "the record to be pruned", func() bool { return db.count(`feedline.erasures`) == 0 })

	// The process forgets the erasure, and with it the post, as the log moves on.
	loads := s.metric("post_misses_total")
	feedtest.Eventually(t, "the post to be evicted", func() bool {
		s.erase("nobody")
		refused(t, s.Do("GET", "/v1/posts/z2", nil), 410, "gone", "")
		return s.metric("post_misses_total") > loads
	})
	s.shows("reader")
}
