package service

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// signingKey is one of an identity provider's keys. An empty kid is left out of its tokens.
type signingKey struct {
	kid     string
	private ed25519.PrivateKey
}

func newSigningKey(t *testing.T, kid string) signingKey {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return signingKey{kid, private}
}

func (k signingKey) jwk() object {
	public := k.private.Public().(ed25519.PublicKey)
	return object{"kty": "OKP", "crv": "Ed25519", "kid": k.kid, "x": base64.RawURLEncoding.EncodeToString(public)}
}

func (k signingKey) token() string {
	token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{"sub": "ada", "exp": inAnHour(), "iss": "app", "aud": "feedline"})
	if k.kid != "" {
		token.Header["kid"] = k.kid
	}
	return answer(token.SignedString(k.private))
}

// provider serves a JWKS.
type provider struct {
	keys    atomic.Pointer[[]object]
	fetches atomic.Int64
	// intercept, if set, runs after a fetch has read the keys and before it sends them.
	intercept atomic.Pointer[http.HandlerFunc]
}

func (p *provider) publish(keys ...object) { p.keys.Store(&keys) }

func (p *provider) onFetch(h http.HandlerFunc) { p.intercept.Store(&h) }

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	keys := p.keys.Load()
	p.fetches.Add(1)
	if intercept := p.intercept.Load(); intercept != nil {
		(*intercept)(w, r)
	}
	_ = json.NewEncoder(w).Encode(object{"keys": keys})
}

func startWithProvider(t *testing.T, keys ...object) (*server, *provider) {
	p := new(provider)
	p.publish(keys...)
	endpoint := httptest.NewServer(p)
	t.Cleanup(endpoint.Close)
	return start(t, "FEEDLINE_JWKS_URL="+endpoint.URL, "FEEDLINE_JWT_ISSUER=app", "FEEDLINE_JWT_AUDIENCE=feedline"), p
}

// readAtOnce sends one request for each token, all together, and expects the same status of each.
func (s *server) readAtOnce(status int, tokens ...string) {
	var readers sync.WaitGroup
	for _, token := range tokens {
		readers.Go(func() {
			response, err := s.as(token).Try(s.t.Context(), "GET", adasTimeline, nil)
			if assert.NoError(s.t, err) {
				assert.Equal(s.t, status, response.Status, "%s", response.Body)
			}
		})
	}
	readers.Wait()
}

func TestAGoodKeyWorksWhateverItsMetadataAndItsNeighbours(t *testing.T) {
	t.Parallel()
	published := []object{nil, {"kty": "RSA", "n": "!", "e": "AQAB"}, {"kty": 7}, {"kty": "future"}, {"kty": "oct", "k": "c2VjcmV0"}}
	var tokens []string
	for i, metadata := range []object{
		{}, {"x5t": "not base64!"}, {"x5t": 7}, {"x5t#S256": "c2hvcnQ"}, {"x5c": []string{"junk"}}, {"x5c": "junk"},
		{"x5u": "not a URL"}, {"use": "signing"}, {"key_ops": "verify"}, {"alg": "EdDSA"},
	} {
		key := newSigningKey(t, fmt.Sprint("key-", i))
		maps.Copy(metadata, key.jwk())
		published, tokens = append(published, metadata), append(tokens, key.token())
	}
	otherAlgorithm := newSigningKey(t, "other")
	restricted := otherAlgorithm.jwk()
	restricted["alg"] = "ES256"

	s, _ := startWithProvider(t, append(published, restricted)...)
	s.readAtOnce(http.StatusOK, tokens...)
	s.readAtOnce(http.StatusUnauthorized, otherAlgorithm.token())
}

func TestARotationRefusesNoValidToken(t *testing.T) {
	t.Parallel()
	for name, kid := range map[string]string{"a new kid": "second", "the same kid": "first", "no kid": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, second := newSigningKey(t, "first"), newSigningKey(t, kid)
			s, p := startWithProvider(t, first.jwk())
			s.readAtOnce(http.StatusUnauthorized, newSigningKey(t, "junk").token())
			old := first.token()
			s.readAtOnce(http.StatusOK, old)
			p.publish(second.jwk())
			s.readAtOnce(http.StatusOK, slices.Repeat([]string{second.token()}, 20)...)
			s.readAtOnce(http.StatusUnauthorized, old)
		})
	}
}

func TestAFetchThatJustMissedARotationRefusesNoValidToken(t *testing.T) {
	t.Parallel()
	second := newSigningKey(t, "second")
	s, p := startWithProvider(t, newSigningKey(t, "first").jwk())
	var (
		once   sync.Once
		reader sync.WaitGroup
	)
	p.onFetch(func(http.ResponseWriter, *http.Request) {
		once.Do(func() {
			p.publish(second.jwk())
			reader.Go(func() { s.readAtOnce(http.StatusOK, second.token()) })
			time.Sleep(200 * time.Millisecond) // a slow provider; the token must pass however long this is
		})
	})
	s.readAtOnce(http.StatusUnauthorized, newSigningKey(t, "junk").token())
	reader.Wait()
}

func TestJunkKidsShareFetches(t *testing.T) {
	t.Parallel()
	s, p := startWithProvider(t, newSigningKey(t, "first").jwk())
	var junk []string
	for _, kid := range series("junk", 50) {
		junk = append(junk, newSigningKey(t, kid).token())
	}
	began := time.Now()
	for range 3 {
		s.readAtOnce(http.StatusUnauthorized, junk...)
	}
	fetches := p.fetches.Load()
	require.LessOrEqual(t, fetches, 2+int64(time.Since(began)/(2*time.Second)), "one at the start, one at once, then one every 2 s")
}

func TestKnownKeysOutlastAnOutageAndUnknownOnesGet503(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]http.HandlerFunc{
		"an error":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			known := newSigningKey(t, "known")
			s, p := startWithProvider(t, known.jwk())
			s.readAtOnce(http.StatusOK, known.token())
			p.onFetch(outage)
			refused(t, s.as(newSigningKey(t, "new").token()).Do("GET", adasTimeline, nil), 503, "unavailable", "FEEDLINE_JWKS_URL")
			s.readAtOnce(http.StatusOK, known.token())
		})
	}
}
