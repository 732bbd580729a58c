package cdn_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

func requirePrivate(t *testing.T, r feedtest.Response) {
	t.Helper()
	require.Contains(t, r.Header.Get("Cache-Control"), "private")
	require.Empty(t, r.Header.Get("Surrogate-Control"))
	require.Empty(t, r.Header.Get("Surrogate-Key"))
}

func TestNothingIsSharedWithoutBothSettings(t *testing.T) {
	t.Parallel()
	for _, settings := range [][]string{
		{"FEEDLINE_PUBLIC_POSTS=true"},
		append(newFastly(t).settings(), "FEEDLINE_PUBLIC_POSTS=false"),
	} {
		s := feedtest.Start(t, feedtest.NewEnv(t, settings...))
		s.Post("ada", "p1")
		requirePrivate(t, s.Must(http.StatusOK, http.MethodGet, "/v1/posts/p1", nil))
		requirePrivate(t, s.Must(http.StatusOK, http.MethodGet, "/v1/users/ada/posts", nil))
		require.Empty(t, s.App.Purgers())
	}
}

func TestOnlyPublicPostsAreShared(t *testing.T) {
	t.Parallel()
	const author = "ada lovelace, é"
	s := feedtest.Start(t, feedtest.NewEnv(t, newFastly(t).settings()...).With("FEEDLINE_CDN_TTL=90s"))
	s.Post(author, "gone")
	s.Delete("gone")
	position := s.Post(author, "post one").Header.Get("Feedline-Position")
	anyone := s.With("Authorization", "")

	for _, path := range []string{feedtest.Path("posts", "post one"), feedtest.Path("users", author, "posts")} {
		shared := func(c *feedtest.Client, status int) (header http.Header) {
			feedtest.Eventually(t, "a cacheable answer", func() bool {
				header = c.Must(status, http.MethodGet, path, nil).Header
				return header.Get("Surrogate-Key") != ""
			})
			return header
		}
		header := shared(anyone, http.StatusOK)
		require.Equal(t, "public, max-age=0, must-revalidate", header.Get("Cache-Control"))
		require.Equal(t, "max-age=90", header.Get("Surrogate-Control"))
		require.Regexp(t, `^feedline( [apw]-[0-9a-z]+)+$`, header.Get("Surrogate-Key"))
		require.Contains(t, header.Values("Vary"), "Feedline-Min-Position")
		again := shared(anyone.With("If-None-Match", header.Get("ETag")), http.StatusNotModified)
		require.Equal(t, header.Get("Surrogate-Key"), again.Get("Surrogate-Key"))
		requirePrivate(t, anyone.With("Feedline-Min-Position", position).Must(http.StatusOK, http.MethodGet, path, nil))
	}
	for path, status := range map[string]int{
		"/v1/posts/unknown":             http.StatusNotFound,
		"/v1/posts/gone":                http.StatusGone,
		"/v1/users/ada/posts?cursor=x":  http.StatusBadRequest,
		"/v1/users/ada/timeline":        http.StatusOK,
		"/v1/users/ada/timeline/unread": http.StatusOK,
		"/v1/users/ada/following":       http.StatusOK,
	} {
		requirePrivate(t, s.Must(status, http.MethodGet, path, nil))
	}
}

func TestTheLargestPageFitsInVarnishsHeaderLimit(t *testing.T) {
	t.Parallel()
	entries := make([]feed.Entry, 200)
	for i := range entries {
		entries[i].Original = &feed.Post{Rank: feed.MaxRank - 1 - feed.Rank(i), Author: feed.UserKey(1<<62 + i)}
	}
	keys := cdn.PageKeys(feed.UserID(strings.Repeat("x", feed.MaxIDBytes)), entries)
	require.Len(t, keys, 402)
	require.Less(t, len("Surrogate-Key: "+keys.String()), 8<<10)
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"FEEDLINE_FASTLY_SERVICE": service,
		"FEEDLINE_FASTLY_TOKEN":   token,
		"FEEDLINE_FASTLY_URL":     "http://fastly.invalid",
		"FEEDLINE_VARNISH_URLS":   "varnish:6081",
		"FEEDLINE_CDN_TTL":        "0s",
	} {
		_, err := config.Load([]string{fmt.Sprintf("%s=%s", name, value)})
		require.ErrorContains(t, err, name)
		require.NotContains(t, err.Error(), token)
	}
}
