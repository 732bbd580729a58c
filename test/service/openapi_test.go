package service

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oapi-codegen/nullable"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/client"
	"github.com/feedline/feedline/internal/api"
	"github.com/feedline/feedline/openapi"
	"github.com/feedline/feedline/test/feedtest"
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// routes builds a second HTTP interface over the server's parts.
func (s *server) routes() *api.API { return s.App.NewAPI(s.t.Context()) }

func TestTheFileIsValidAndListsExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	require.NoError(t, reference.Validate(t.Context()))
	s := start(t)
	require.Equal(t, openapi.YAML, s.anonymous().Must(http.StatusOK, "GET", "/openapi.yaml", nil).Body)

	var documented []string
	for _, op := range operations {
		documented = append(documented, op.Method+" "+pathParameter.ReplaceAllString(op.Path, ":$1"))
	}
	served := slices.DeleteFunc(s.routes().Routes(), func(route string) bool { return strings.Contains(route, " /console") })
	require.ElementsMatch(t, documented, served)
}

// The file's own security section says who may call what, so a new route is walked too.
func TestNoRouteIsLeftOpen(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	before := position(t, s.Post("ada", "ada"))
	cursor := s.Page("ada", "", 1).Newer
	var open, forReaders []string
	for _, op := range operations {
		path := pathParameter.ReplaceAllString(strings.Replace(op.Path, "{other}", "bob", 1), "ada")
		call := func(c *feedtest.Client, query string) feedtest.Response {
			return c.Do(op.Method, path+query, object{"cursor": cursor})
		}
		security := op.Operation.Security
		if security != nil && len(*security) == 0 {
			open = append(open, op.Path)
			require.Equal(t, http.StatusOK, call(s.anonymous(), "").Status, path)
			continue
		}
		refused(t, call(s.anonymous(), ""), 401, "unauthorized", "Authorization")
		refused(t, call(s.as(feedtest.Key+"x"), ""), 401, "unauthorized", "credential")
		refused(t, call(s.With("Authorization", "Basic "+feedtest.Key), ""), 401, "unauthorized", "Bearer")
		refused(t, call(s.anonymous(), "?access_token="+feedtest.Key), 401, "unauthorized", "Authorization")
		refused(t, call(s.as(tokenFor(t, "bob")), ""), 403, "forbidden", "token")

		own := tokenFor(t, "ada")
		if security != nil {
			forReaders = append(forReaders, op.Operation.OperationID)
		}
		if op.Operation.OperationID == "streamTimeline" {
			refused(t, call(s.anonymous(), "?access_token="+tokenFor(t, "bob")), 403, "forbidden", "sub")
			s.as(own).Stream("ada", "").Close()
			s.anonymous().Stream("ada", "?access_token="+own).Close()
			continue
		}
		refused(t, call(s.anonymous(), "?access_token="+own), 401, "unauthorized", "Authorization")
		if security == nil {
			refused(t, call(s.as(own), ""), 403, "forbidden", "service key")
		} else {
			require.Equal(t, http.StatusOK, call(s.as(own), "").Status, path)
		}
	}
	require.ElementsMatch(t, []string{"/healthz", "/readyz", "/openapi.yaml"}, open)
	require.ElementsMatch(t, []string{"getTimeline", "streamTimeline", "getMarker", "setMarker", "getUnread"}, forReaders)
	require.Equal(t, before, position(t, s.Delete("unknown")), "a refused call changed something")
}

// answer panics at a transport error, so that a call and its check fit on one line.
func answer[T any](response T, err error) T {
	if err != nil {
		panic(err)
	}
	return response
}

func TestTheGeneratedClientCanUseEveryOperation(t *testing.T) {
	t.Parallel()
	s, ctx := start(t), t.Context()
	c := answer(client.New(s.URL, feedtest.Key, client.WithHTTPClient(s.HTTP)))
	const ada, bob, id = "a/da 1%", "bob:?#", "p/1+é"
	data := json.RawMessage(`{"n":12345678901234567890123}`)

	created := answer(c.CreatePostWithResponse(ctx, client.NewPost{ID: id, Author: ada, Text: "hello", Data: data}))
	require.Equal(t, data, created.JSON201.Data)
	edited := answer(c.EditPostWithResponse(ctx, id, client.PostEdit{Text: nullable.NewNullNullable[string]()})).JSON200
	require.Equal(t, &client.Post{ID: id, Author: ada, Data: data, CreatedAt: created.JSON201.CreatedAt, EditedAt: edited.EditedAt}, edited)
	require.Equal(t, edited, answer(c.GetPostWithResponse(ctx, id, nil)).JSON200)
	require.Equal(t, []client.Post{*edited}, answer(c.ListPostsWithResponse(ctx, ada, nil)).JSON200.Items)

	followed := answer(c.FollowWithResponse(ctx, bob, ada)).Headers204.FeedlinePosition
	page := answer(c.GetTimelineWithResponse(ctx, bob, &client.GetTimelineParams{FeedlineMinPosition: &followed})).JSON200
	require.Equal(t, []client.Post{*edited}, page.Items)
	require.True(t, page.Older.IsNull())
	require.Equal(t, &client.Unread{Count: 1}, answer(c.GetUnreadWithResponse(ctx, bob, nil)).JSON200)
	marker := answer(c.SetMarkerWithResponse(ctx, bob, client.NewMarker{Cursor: page.Newer})).JSON200
	require.Equal(t, marker, answer(c.GetMarkerWithResponse(ctx, bob, nil)).JSON200)
	require.True(t, answer(c.ExplainPostWithResponse(ctx, bob, id, nil)).JSON200.Visible)
	require.NoError(t, answer(c.StreamTimeline(ctx, bob, &client.StreamTimelineParams{Cursor: &page.Newer})).Body.Close())

	onlyAda := []client.ListedUser{{ID: ada}}
	require.Equal(t, onlyAda, answer(c.ListFollowingWithResponse(ctx, bob, nil)).JSON200.Items)
	require.Equal(t, []client.ListedUser{{ID: bob}}, answer(c.ListFollowersWithResponse(ctx, ada, nil)).JSON200.Items)
	answer(c.MuteWithResponse(ctx, bob, ada))
	require.Equal(t, onlyAda, answer(c.ListMutesWithResponse(ctx, bob, nil)).JSON200.Items)
	answer(c.BlockWithResponse(ctx, bob, ada))
	require.Equal(t, onlyAda, answer(c.ListBlocksWithResponse(ctx, bob, nil)).JSON200.Items)
	require.Equal(t, client.ProblemCodeBlocked, answer(c.FollowWithResponse(ctx, bob, ada)).ApplicationProblemJSON409.Code)

	answer(c.UnblockWithResponse(ctx, bob, ada))
	answer(c.UnmuteWithResponse(ctx, bob, ada))
	answer(c.UnfollowWithResponse(ctx, bob, ada))
	answer(c.DeletePostWithResponse(ctx, id))
	answer(c.EraseUserWithResponse(ctx, ada))
	answer(c.GetHealthWithResponse(ctx))
	answer(c.GetReadinessWithResponse(ctx))
	answer(c.GetMetricsWithResponse(ctx))
	answer(c.GetOpenAPIWithResponse(ctx))
	for _, profile := range []string{"profile?seconds=1", "heap", "allocs", "goroutine"} { // not in the client
		s.get("/debug/pprof/" + profile)
	}
	for _, op := range operations {
		_, ok := s.contract.succeeded.Load(op.Operation.OperationID)
		require.True(t, ok, "%s never succeeded", op.Operation.OperationID)
	}
}

func TestHEADAnswersAsGETDoesWithoutTheBody(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("ada", "p1")
	for _, path := range []string{"/readyz", "/v1/posts/p1", "/v1/posts/none", "/v1/users/ada/timeline"} {
		for _, c := range []*feedtest.Client{s.Client, s.anonymous()} {
			head, get := c.Do(http.MethodHead, path, nil), c.Do(http.MethodGet, path, nil)
			require.Equal(t, get.Status, head.Status, path)
			require.Equal(t, get.Header.Get("ETag"), head.Header.Get("ETag"), path)
			require.Empty(t, head.Body, path)
		}
	}
	s.Must(http.StatusOK, http.MethodHead, "/v1/users/ada/timeline/stream", nil)
	require.Zero(t, s.metric("streams"))
}
