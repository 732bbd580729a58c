package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheExample(t *testing.T) {
	const secret = "a-secret-of-thirty-two-bytes-or-more"
	s := feedtest.Start(t, feedtest.NewEnv(t, "FEEDLINE_JWT_SECRET="+secret))

	// The proxy loses the answer to the create, after the post has been stored.
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	var lost atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusCreated {
			r.StatusCode = http.StatusBadGateway
			lost.Store(true)
		}
		return nil
	}
	lossy := httptest.NewServer(proxy)
	defer lossy.Close()

	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, lossy.URL, feedtest.Key))
	require.True(t, lost.Load())
	require.Equal(t, "ada: Hello, Bob\n", out.String())

	before := time.Now()
	token, err := readerToken(secret, "bob")
	require.NoError(t, err)
	claims := jwt.MapClaims{}
	_, _, err = jwt.NewParser().ParseUnverified(token, claims)
	require.NoError(t, err)
	require.GreaterOrEqual(t, claims["iat"], float64(before.UnixMicro())/1e6)
	require.Equal(t, []string{"example-1"}, s.With("Authorization", "Bearer "+token).Walk("bob", 5))
	require.ErrorContains(t, run(t.Context(), &out, s.URL, "wrong"), "401")
}
