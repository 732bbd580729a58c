package service

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

const adasTimeline = "/v1/users/ada/timeline"

func TestEveryListedKeyWorksAndNoTokenDoesUnlessTurnedOn(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_API_KEY=the-previous-key, the-replacement-key,")
	s.as("the-previous-key").Post("ada", "p1")
	s.With("Authorization", "bearer the-replacement-key").Post("ada", "p2")
	noSecret := answer(jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ada", "exp": inAnHour()}).SignedString([]byte{}))
	for _, credential := range []string{"", "the-previous", "THE-PREVIOUS-KEY", "the-previous-key, the-replacement-key,", tokenFor(t, "ada"), noSecret} {
		refused(t, s.as(credential).Do("GET", adasTimeline, nil), 401, "unauthorized", "")
	}
}

func TestTheServerDoesNotStartWithoutAKeyOrWithABadSetting(t *testing.T) {
	t.Parallel()
	env := feedtest.NewEnv(t, "FEEDLINE_ADDR=127.0.0.1:0")
	for name, value := range map[string]string{"FEEDLINE_API_KEY": " , ", "FEEDLINE_WORKERS": "many", "DATABASE_URL": "postgres://ada:hunter2@[", "REDIS_URL": "redis://ada:hunter2@["} {
		result := feedtest.Run(t, env.With(name+"="+value), "server")
		require.Equal(t, 1, result.Code)
		require.Contains(t, result.Stderr, name)
		require.NotContains(t, result.Stderr, "hunter2")
	}
}

func TestHS256Tokens(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	valid := jwt.MapClaims{"sub": "ada", "exp": inAnHour()}
	s.as(sign(t, valid)).Page("ada", "", 1)
	s.as(sign(t, jwt.MapClaims{"sub": int64(9007199254740993), "exp": inAnHour()})).Page("9007199254740993", "", 1)
	refused(t, s.as(tokenFor(t, "Ada")).Do("GET", adasTimeline, nil), 403, "forbidden", "sub")

	own, bobs := strings.Split(sign(t, valid), "."), strings.Split(tokenFor(t, "bob"), ".")
	for token, mention := range map[string]string{
		sign(t, jwt.MapClaims{"sub": "ada"}):                                                                   "exp",
		sign(t, jwt.MapClaims{"sub": "ada", "exp": 1}):                                                         "exp",
		sign(t, jwt.MapClaims{"exp": inAnHour()}):                                                              "sub",
		sign(t, jwt.MapClaims{"sub": true, "exp": inAnHour()}):                                                 "sub",
		sign(t, jwt.MapClaims{"sub": "ada", "exp": inAnHour(), "nbf": inAnHour()}):                             "not valid yet",
		answer(jwt.NewWithClaims(jwt.SigningMethodNone, valid).SignedString(jwt.UnsafeAllowNoneSignatureType)): "credential",
		answer(jwt.NewWithClaims(jwt.SigningMethodHS512, valid).SignedString([]byte(secret))):                  "credential",
		answer(jwt.NewWithClaims(jwt.SigningMethodHS256, valid).SignedString([]byte("another"))):               "credential",
		own[0] + "." + own[1] + "." + bobs[2]:                                                                  "credential",
		secret:                                                                                                 "credential",
	} {
		refused(t, s.as(token).Do("GET", adasTimeline, nil), 401, "unauthorized", mention)
	}
}

func TestJWKSTokens(t *testing.T) {
	t.Parallel()
	keys := jwkset.NewMemoryStorage()
	publish := func(id string, key any) {
		jwk := answer(jwkset.NewJWKFromKey(key, jwkset.JWKOptions{Metadata: jwkset.JWKMetadataOptions{KID: id}}))
		require.NoError(t, keys.KeyWrite(t.Context(), jwk))
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := w.Write(answer(keys.JSONPublic(r.Context())))
		assert.NoError(t, err)
	}))
	t.Cleanup(issuer.Close)
	key := answer(rsa.GenerateKey(rand.Reader, 2048))
	publish("first", key.Public())
	publicPEM := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: answer(x509.MarshalPKIXPublicKey(key.Public()))})
	token := func(method jwt.SigningMethod, id string, key any, changed jwt.MapClaims) string {
		claims := jwt.MapClaims{"sub": "ada", "exp": inAnHour(), "iss": "app", "aud": []string{"other", "feedline"}}
		maps.Copy(claims, changed)
		unsigned := jwt.NewWithClaims(method, claims)
		unsigned.Header["kid"] = id
		return answer(unsigned.SignedString(key))
	}

	only := start(t, "FEEDLINE_JWKS_URL="+issuer.URL, "FEEDLINE_JWT_ISSUER=app", "FEEDLINE_JWT_AUDIENCE=feedline")
	both := startOn(t, only.env.With(withTokens))
	newPublic, newKey, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	publish("rotated", newPublic)
	for _, s := range []*server{only, both} {
		s.as(token(jwt.SigningMethodRS256, "first", key, nil)).Page("ada", "", 1)
		s.as(token(jwt.SigningMethodEdDSA, "rotated", newKey, nil)).Page("ada", "", 1)
		for bad, mention := range map[string]string{
			token(jwt.SigningMethodRS256, "first", key, jwt.MapClaims{"iss": "other"}):   "issuer",
			token(jwt.SigningMethodRS256, "first", key, jwt.MapClaims{"aud": "other"}):   "audience",
			token(jwt.SigningMethodRS256, "first", key, jwt.MapClaims{"exp": nil}):       "exp",
			token(jwt.SigningMethodEdDSA, "first", newKey, nil):                          "credential",
			token(jwt.SigningMethodRS256, "unknown", key, nil):                           "credential",
			token(jwt.SigningMethodHS256, "first", publicPEM, nil):                       "credential",
			token(jwt.SigningMethodHS256, "first", []byte{}, nil):                        "credential",
			token(jwt.SigningMethodNone, "first", jwt.UnsafeAllowNoneSignatureType, nil): "credential",
		} {
			refused(t, s.as(bad).Do("GET", adasTimeline, nil), 401, "unauthorized", mention)
		}
	}
	both.as(token(jwt.SigningMethodHS256, "", []byte(secret), nil)).Page("ada", "", 1)
}

func TestFeedctlMakesTokensThatTheServerTakes(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens, "FEEDLINE_JWT_ISSUER=app", "FEEDLINE_JWT_AUDIENCE=feedline")
	made := feedtest.Run(t, s.env, "feedctl", "token", "ada", "--ttl=5m")
	require.Zero(t, made.Code, made.Stderr)
	ada := s.as(strings.TrimSpace(made.Stdout))
	ada.Page("ada", "", 1)
	refused(t, ada.Do("GET", "/v1/users/bob/timeline", nil), 403, "forbidden", "sub")

	unsigned := feedtest.Run(t, s.env.With("FEEDLINE_JWT_SECRET="), "feedctl", "token", "ada")
	require.Equal(t, 1, unsigned.Code)
	require.Contains(t, unsigned.Stderr, "FEEDLINE_JWT_SECRET")
}

func TestPublicPostsOpenOnlyPostsAndOnlyForReading(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_PUBLIC_POSTS=true")
	s.Post("ada", "ada")
	var open []string
	for _, op := range operations {
		path := pathParameter.ReplaceAllString(op.Path, "ada")
		if strings.HasPrefix(path, "/v1") && s.anonymous().Do(op.Method, path, nil).Status != http.StatusUnauthorized {
			open = append(open, op.Operation.OperationID)
			require.Equal(t, s.get(path).Body, s.anonymous().Must(http.StatusOK, "GET", path, nil).Body)
		}
	}
	require.ElementsMatch(t, []string{"getPost", "listPosts"}, open)
	require.Contains(t, s.get(adasTimeline).Header.Get("Cache-Control"), "private")
	s.Delete("ada")
	refused(t, s.anonymous().Do("GET", "/v1/posts/ada", nil), 410, "gone", "deleted")
}

func TestCORSAllowsOnlyListedOrigins(t *testing.T) {
	t.Parallel()
	const app, allowOrigin = "https://app.example.com", "Access-Control-Allow-Origin"
	closed := start(t)
	s := startOn(t, closed.env.With("FEEDLINE_CORS_ORIGINS=http://localhost:3000, "+app))
	preflight := func(s *server, origin string) http.Header {
		return s.anonymous().With("Origin", origin).With("Access-Control-Request-Method", "PUT").Do("OPTIONS", adasTimeline+"/marker", nil).Header
	}
	allowed := preflight(s, app)
	require.Equal(t, app, allowed.Get(allowOrigin))
	require.Contains(t, allowed.Get("Access-Control-Allow-Methods"), "PUT")
	require.Subset(t, strings.Split(allowed.Get("Access-Control-Allow-Headers"), ","), []string{"Authorization", "Content-Type", "Feedline-Min-Position"})
	require.Empty(t, allowed.Get("Access-Control-Allow-Credentials"))

	page := s.With("Origin", app).Must(http.StatusOK, "GET", adasTimeline, nil).Header
	require.Equal(t, app, page.Get(allowOrigin))
	require.Contains(t, page.Values("Vary"), "Origin")
	require.Contains(t, page.Get("Access-Control-Expose-Headers"), "Link")
	require.Equal(t, app, s.anonymous().With("Origin", app).Must(http.StatusUnauthorized, "GET", adasTimeline, nil).Header.Get(allowOrigin),
		"a page must be able to see that its token has expired")

	require.Empty(t, preflight(closed, app).Get(allowOrigin))
	for _, origin := range []string{"null", "http://app.example.com", app + ".example.org", app + ":8443"} {
		require.Empty(t, preflight(s, origin).Get(allowOrigin))
		require.Empty(t, s.With("Origin", origin).Do("GET", adasTimeline, nil).Header.Get(allowOrigin))
	}
}

func TestAJWKSWithoutKeysAndAnExpiryInMillisecondsAreNamed(t *testing.T) {
	t.Parallel()
	discovery := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"issuer":"app"}`)) }))
	t.Cleanup(discovery.Close)
	s := start(t, "FEEDLINE_JWT_SECRET="+secret, "FEEDLINE_JWKS_URL="+discovery.URL, "FEEDLINE_JWT_ISSUER=app", "FEEDLINE_JWT_AUDIENCE=feedline")
	read := func(token string) feedtest.Response {
		return s.anonymous().Do("GET", "/v1/users/ada/timeline/stream?access_token="+token, nil)
	}
	claims := jwt.MapClaims{"sub": "ada", "iss": "app", "aud": "feedline", "exp": time.Now().UnixMilli()}
	token := jwt.NewWithClaims(jwt.SigningMethodES256, claims)
	token.Header["kid"] = "first"
	refused(t, read(answer(token.SignedString(answer(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))), 503, "unavailable", "jwks_uri")
	refused(t, read(sign(t, claims)), 401, "unauthorized", "milliseconds")
}
