package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/feedline/feedline/internal/feed"
)

const (
	jwksRefreshInterval = 5 * time.Minute // how long a withdrawn key goes on working
	jwksMinInterval     = 2 * time.Second // between fetches, however many tokens ask for one
	jwksFetchTimeout    = 5 * time.Second
	jwksMaxWait         = jwksMinInterval + jwksFetchTimeout
	jwksMaxBytes        = 8 << 20
)

var (
	errNoKeys     = feed.Errorf(feed.CodeUnavailable, "FEEDLINE_JWKS_URL has given no keys: it is down, or is not the provider's jwks_uri")
	errJWKSDown   = feed.Errorf(feed.CodeUnavailable, "the credential matches no known key, and FEEDLINE_JWKS_URL is not answering: retry shortly")
	errUnknownKey = feed.Errorf(feed.CodeUnauthorized, "the credential's kid, alg and signature match no key at FEEDLINE_JWKS_URL")
)

// jwks keeps the identity provider's public keys. One goroutine does all the
// fetching, so tokens that need a new key share a fetch.
type jwks struct {
	url     string
	logger  *slog.Logger
	current atomic.Pointer[keySet]
	wanted  chan struct{} // asks for a fetch
}

// keySet is the result of one fetch. It never changes.
type keySet struct {
	keys     []jwkset.JWK
	started  time.Time     // when the fetch began
	failed   bool          // if so, keys are those of the last fetch that worked
	replaced chan struct{} // closed when the next fetch has ended
}

// newJWKS fetches the keys, and keeps them fresh until ctx ends. A provider
// that is down does not stop the start, since the service key still works.
func newJWKS(ctx context.Context, url string, logger *slog.Logger) *jwks {
	j := &jwks{url: url, logger: logger, wanted: make(chan struct{}, 1)}
	j.current.Store(&keySet{replaced: make(chan struct{})})
	j.refresh(ctx)
	go j.run(ctx)
	return j
}

func (j *jwks) run(ctx context.Context) {
	limiter := rate.NewLimiter(rate.Every(jwksMinInterval), 1)
	for {
		select {
		case <-j.wanted:
		case <-time.After(jwksRefreshInterval):
		case <-ctx.Done():
		}
		if limiter.Wait(ctx) != nil {
			return
		}
		j.refresh(ctx)
	}
}

// awaitNewer is for a token that no key in tried verifies. It returns nil when
// there is a newer set to try. Only a fetch that began after the token arrived
// can refuse it: an earlier one may have just missed a rotation.
func (j *jwks) awaitNewer(tried *keySet, arrived time.Time) error {
	if tried.started.After(arrived) {
		return tried.refusal()
	}
	select {
	case j.wanted <- struct{}{}:
	default:
	}
	select {
	case <-tried.replaced:
		return nil
	case <-time.After(time.Until(arrived.Add(jwksMaxWait))):
		return errJWKSDown
	}
}

func (j *jwks) refresh(ctx context.Context) {
	previous, started := j.current.Load(), time.Now()
	keys, err := j.fetch(ctx)
	if err != nil {
		keys = previous.keys
		if ctx.Err() == nil {
			j.logger.Warn("cannot fetch FEEDLINE_JWKS_URL", "error", err)
		}
	}
	j.current.Store(&keySet{keys: keys, started: started, failed: err != nil, replaced: make(chan struct{})})
	close(previous.replaced)
}

func (j *jwks) fetch(ctx context.Context) ([]jwkset.JWK, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, j.url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: jwksFetchTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	var document struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, jwksMaxBytes)).Decode(&document); err != nil {
		return nil, fmt.Errorf("its answer is not a key set: %w", err)
	}
	return j.usableKeys(document.Keys), nil
}

// usableKeys parses each key by itself, so that a bad one costs only its own tokens.
func (j *jwks) usableKeys(published []json.RawMessage) (keys []jwkset.JWK) {
	for i, raw := range published {
		if key, err := parsePublicKey(raw); err == nil {
			keys = append(keys, key)
		} else if !errors.Is(err, jwkset.ErrUnsupportedKey) {
			j.logger.Warn("skipping an unusable key at FEEDLINE_JWKS_URL", "index", i, "error", err)
		}
	}
	return keys
}

// parsePublicKey reads only the members that verifying needs. The library would
// refuse a good key over a malformed certificate, thumbprint or other metadata.
func parsePublicKey(raw json.RawMessage) (jwkset.JWK, error) {
	var k struct {
		KTY             jwkset.KTY
		ALG             jwkset.ALG
		CRV             jwkset.CRV
		KID, N, E, X, Y string
	}
	if err := json.Unmarshal(raw, &k); err != nil {
		return jwkset.JWK{}, err
	}
	members := jwkset.JWKMarshal{KTY: k.KTY, ALG: k.ALG, CRV: k.CRV, KID: k.KID, N: k.N, E: k.E, X: k.X, Y: k.Y}
	return jwkset.NewJWKFromMarshal(members, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
}

// candidates returns the keys that may have signed the token. A token need not
// name its key, and a key need not name its algorithm.
func (s *keySet) candidates(token *jwt.Token) (found jwt.VerificationKeySet) {
	kid, named := token.Header["kid"]
	for _, key := range s.keys {
		if k := key.Marshal(); (!named || kid == k.KID) && (k.ALG == "" || k.ALG.String() == token.Method.Alg()) {
			found.Keys = append(found.Keys, key.Key())
		}
	}
	return found
}

// refusal blames the token only if the provider has just listed its keys.
func (s *keySet) refusal() error {
	switch {
	case len(s.keys) == 0:
		return errNoKeys
	case s.failed:
		return errJWKSDown
	}
	return errUnknownKey
}
