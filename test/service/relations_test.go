package service

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

var relations = []string{"following", "mutes", "blocks"}

// list pages a list of users to its end.
func (s *server) list(user, name string, limit int) []string {
	s.t.Helper()
	path := fmt.Sprintf("%s?limit=%d", feedtest.Path("users", user, name), limit)
	var ids []string
	for cursor := ""; ; {
		response := s.get(path + cursor)
		page := feedtest.Decode[feedtest.Page](s.t, response)
		if ids = append(ids, page.IDs()...); page.Older == "" {
			require.Empty(s.t, links(response))
			return ids
		}
		cursor = "&cursor=" + page.Older
		require.Len(s.t, page.Items, limit)
		require.Equal(s.t, path+cursor, links(response)["next"])
	}
}

func TestRelationsCanBeRepeatedAndPaged(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, name := range relations {
		require.Empty(t, s.list("ada", name, 5))
		others := series(name, 6)
		for _, other := range others {
			require.Equal(t, position(t, s.Relate("ada", name, other)), position(t, s.Relate("ada", name, other)))
		}
		for _, limit := range []int{1, 4, 6, 200} {
			require.Equal(t, reversed(others), s.list("ada", name, limit))
		}
		require.Equal(t, position(t, s.Unrelate("ada", name, others[0])), position(t, s.Unrelate("ada", name, others[0])))
		require.Equal(t, reversed(others[1:]), s.list("ada", name, 2))
		s.Unrelate("unknown", name, "stranger")
		for _, method := range []string{"PUT", "DELETE"} {
			refused(t, s.Do(method, feedtest.Path("users", "ada", name, "ada"), nil), 400, "invalid", "other")
		}
	}
	s.Follow("bob", "following1")
	require.Equal(t, []string{"bob", "ada"}, s.list("following1", "followers", 1))
	require.Empty(t, s.list("mutes1", "followers", 1))
}

func TestABlockEndsFollowsBothWaysForGood(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("ada", "bob")
	s.Follow("bob", "ada")
	s.Post("ada", "a1")
	s.Post("bob", "b1")
	s.shows("bob", "b1", "a1")

	s.Relate("ada", "blocks", "bob")
	s.shows("bob", "b1")
	refused(t, s.Do("PUT", "/v1/users/ada/following/bob", nil), 409, "blocked", "block")
	s.Unrelate("bob", "blocks", "ada") // not his to remove
	refused(t, s.Do("PUT", "/v1/users/bob/following/ada", nil), 409, "blocked", "block")

	s.Unrelate("ada", "blocks", "bob")
	require.Empty(t, s.list("ada", "following", 5))
	require.Empty(t, s.list("ada", "followers", 5))
	s.shows("ada", "a1")
	s.Follow("bob", "ada")
	s.shows("bob", "b1", "a1")
}

func TestEachRelationHasItsOwnLimit(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_MAX_RELATIONS=2")
	for _, name := range relations {
		others := series(name, 4)
		s.Relate("ada", name, others[0])
		s.Relate("ada", name, others[1])
		refused(t, s.Do("PUT", feedtest.Path("users", "ada", name, others[2]), nil), 409, "limit_reached", "2")
		s.Relate("ada", name, others[1])
		s.Unrelate("ada", name, others[0])
		s.Relate("ada", name, others[2])
		s.erase(others[1])
		s.Relate("ada", name, others[3])
		require.Equal(t, reversed(others[2:]), s.list("ada", name, 5))
	}
}

func TestErasureHidesAtOnceAndThenRemovesTheRows(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "zelda", "bob")
	s.Follow("zelda", "bob")
	s.Relate("zelda", "mutes", "cy")
	s.Relate("cy", "blocks", "zelda")
	s.Create(object{"id": "z1", "author": "zelda", "text": "by zelda", "data": object{"by": "zelda"}})
	s.Post("bob", "b1")
	s.repost("bob", "r1", "z1")
	s.reply("bob", "a1", "z1")
	s.mark("zelda", s.Page("zelda", "", 1).Newer)
	s.shows("reader", "a1", "b1", "z1")

	db := s.database()
	answer(db.Exec(t.Context(), `ALTER FUNCTION feedline.sweep RENAME TO paused`))
	s.erase("zelda")
	isErased := func() {
		s.shows("reader", "b1")
		s.shows("bob", "a1", "b1")
		s.shows("zelda")
		require.Equal(t, []string{"bob"}, s.list("reader", "following", 1))
		require.Equal(t, []string{"reader"}, s.list("bob", "followers", 1))
		require.Empty(t, s.list("cy", "blocks", 1))
		require.Empty(t, s.list("zelda", "mutes", 1))
		require.Empty(t, s.marker("zelda"))
		require.Empty(t, feedtest.Decode[feedtest.Page](t, s.get("/v1/users/zelda/posts")).Items)
		refused(t, s.Do("GET", "/v1/posts/z1", nil), 410, "gone", "")
		refused(t, s.Do("POST", "/v1/posts", object{"id": "z1", "author": "zelda"}), 410, "gone", "id")
		refused(t, s.Do("POST", "/v1/posts", object{"author": "bob", "reply_to": "z1"}), 410, "gone", "reply_to")
	}
	isErased()
	answer(db.Exec(t.Context(), `ALTER FUNCTION feedline.paused RENAME TO sweep`))
	feedtest.Eventually(t, "the sweep", func() bool { return db.count(`feedline.erasures WHERE swept IS NULL`) == 0 })
	isErased()
	require.Equal(t, 1, db.count(`feedline.relations`))
	for _, table := range []string{"posts", "users", "readers"} {
		require.Zero(t, db.count(`feedline.`+table+` t WHERE t::text LIKE '%zelda%'`), table)
	}
	s.erase("zelda") // a repeat does no harm
	isErased()
}

func TestAnErasedUsersIDStartsAfresh(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada")
	s.Follow("ada", "bob")
	s.Post("bob", "b1")
	s.Post("ada", "old")
	s.shows("ada", "old", "b1")
	s.Page("reader", "", 5)

	s.erase("ada")
	s.Post("ada", "new")
	s.shows("reader")
	s.Follow("reader", "ada")
	db := s.database()
	feedtest.Eventually(t, "the sweep", func() bool { return db.count(`feedline.erasures WHERE swept IS NULL`) == 0 })
	s.shows("reader", "new")
	s.shows("ada", "new")
}
