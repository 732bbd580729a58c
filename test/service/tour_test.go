package service

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

func TestAPostTravelsFromItsAuthorToAFollower(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_TIMELINE_CAP=3")
	s.Follow("reader", "ada")
	s.Post("ada", "p1")
	require.Equal(t, "rebuild", s.Page("reader", "", 2).Source)

	live := s.Stream("reader", "")
	s.Post("ada", "p2")
	require.Equal(t, "p2", live.Next().Post.ID)
	page := s.Page("reader", "", 2)
	require.Equal(t, []string{"p2", "p1"}, page.IDs())
	require.Equal(t, "cache", page.Source)

	s.Post("bob", "b1")
	s.Create(feedtest.Object{"id": "r1", "author": "ada", "repost_of": "b1"})
	s.Create(feedtest.Object{"id": "a1", "author": "ada", "reply_to": "b1"})
	s.Create(feedtest.Object{"id": "h1", "author": "ada", "history": true, "created_at": "2020-01-01T00:00:00Z"})
	s.Post("ada", "p3")
	s.Post("ada", "p4")
	feedtest.Drain(t, s.App)
	require.Equal(t, []string{"p4", "p3", "r1", "p2", "p1", "h1"}, s.Walk("reader", 2))
	require.Equal(t, []string{"p3", "r1"}, s.Page("reader", page.Newer, 2).IDs())

	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/p3", feedtest.Object{"text": "edited"})
	s.Delete("b1")
	require.Equal(t, []string{"p4", "p3", "p2", "p1", "h1"}, s.Walk("reader", 2))
	s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/ada", nil)
	require.Empty(t, s.Walk("reader", 2))
}
