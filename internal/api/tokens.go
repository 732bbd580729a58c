package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

const (
	// A token's exp beyond this was given in milliseconds, and would never pass.
	maxExpirySeconds = 1e11
	// How far the clock of a token's issuer may be ahead of this server's.
	maxClockSkew = time.Minute

	tokenCacheBytes = 16 << 20
	tokenCacheLife  = 5 * time.Minute
	tokenOverhead   = 256
)

// readerToken is what a verified token says.
type readerToken struct {
	user    feed.UserID
	issued  time.Time // to the microsecond; zero if iat is absent, or further ahead than maxClockSkew
	expires time.Time
}

// tokens verifies reader tokens. Each source of keys has its own algorithms, so
// a token can never have a public key taken for a shared secret.
type tokens struct {
	parser *jwt.Parser // nil if tokens are off
	secret []byte
	jwks   *jwks
	// A client sends the same token with every request, and checking it costs a good part of a page.
	verified *otter.Cache[string, verifiedToken]
}

// verifiedToken holds until the token expires, or the provider's keys are fetched again.
type verifiedToken struct {
	readerToken
	keys *keySet // nil without a JWKS
}

func newTokens(ctx context.Context, cfg config.Config, logger *slog.Logger) *tokens {
	t := &tokens{secret: []byte(cfg.JWTSecret)}
	var methods []string
	if cfg.JWTSecret != "" {
		methods = append(methods, "HS256")
	}
	if cfg.JWKSURL != "" {
		methods = append(methods, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
		t.jwks = newJWKS(ctx, cfg.JWKSURL, logger)
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithIssuer(cfg.JWTIssuer)}
	if cfg.JWTAudience != "" {
		options = append(options, jwt.WithAudience(cfg.JWTAudience))
	}
	if len(methods) > 0 {
		t.parser = jwt.NewParser(options...)
	}
	t.verified = otter.Must(&otter.Options[string, verifiedToken]{
		MaximumWeight:    tokenCacheBytes,
		Weigher:          func(credential string, _ verifiedToken) uint32 { return uint32(len(credential) + tokenOverhead) },
		ExpiryCalculator: otter.ExpiryWriting[string, verifiedToken](tokenCacheLife),
	})
	context.AfterFunc(ctx, func() { t.verified.StopAllGoroutines() })
	return t
}

func (t *tokens) verify(credential string) (readerToken, error) {
	var keys *keySet
	if t.jwks != nil {
		keys = t.jwks.current.Load()
	}
	if known, ok := t.verified.GetIfPresent(credential); ok && known.keys == keys && time.Now().Before(known.expires) {
		return known.readerToken, nil
	}
	claims, err := t.parse(credential)
	token, err := tokenFrom(claims, err)
	if iatIsAhead := claims.IssuedAt != "" && token.issued.IsZero(); err == nil && !iatIsAhead { // it may come within the skew
		t.verified.Set(strings.Clone(credential), verifiedToken{token, keys})
	}
	return token, err
}

// tokenFrom checks what parse has not, and words its error.
func tokenFrom(claims readerClaims, err error) (readerToken, error) {
	if fromJWKS, ok := errors.AsType[*feed.Error](err); ok {
		return readerToken{}, fromJWKS
	}
	subject := bodyID[feed.UserID](&body{fields: map[string]json.RawMessage{"sub": claims.Subject}}, "sub")
	detail := "the credential is neither the service key nor a valid reader token"
	switch {
	case err == nil && claims.ExpiresAt.Unix() > maxExpirySeconds:
		detail = "the token's exp is thousands of years away: give it in seconds, not milliseconds"
	case err == nil && subject != "":
		return readerToken{user: subject, issued: claims.issued(), expires: claims.ExpiresAt.Time}, nil
	case err == nil:
		detail = "the token has no valid sub: set it to the user's id"
	case errors.Is(err, jwt.ErrTokenExpired):
		detail = "the token's exp has passed: get a new token"
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		detail = "the token is signed correctly, but " + err.Error()
	}
	return readerToken{}, feed.Errorf(feed.CodeUnauthorized, "%s", detail)
}

// parse checks the signature and the claims. When none of the provider's keys
// fits, it tries newer ones: a rotation may bring a new kid, reuse one or use none.
func (t *tokens) parse(credential string) (readerClaims, error) {
	if t.parser == nil {
		return readerClaims{}, jwt.ErrTokenMalformed
	}
	arrived := time.Now()
	for {
		var (
			claims readerClaims
			tried  *keySet
		)
		_, err := t.parser.ParseWithClaims(credential, &claims, func(token *jwt.Token) (any, error) {
			if token.Method == jwt.SigningMethodHS256 {
				return t.secret, nil
			}
			tried = t.jwks.current.Load()
			return tried.candidates(token), nil
		})
		noKeyFits := errors.Is(err, jwt.ErrTokenUnverifiable) || errors.Is(err, jwt.ErrTokenSignatureInvalid)
		if tried == nil || !noKeyFits {
			return claims, err
		}
		if err := t.jwks.awaitNewer(tried, arrived); err != nil {
			return readerClaims{}, err
		}
	}
}

type readerClaims struct {
	jwt.RegisteredClaims
	Subject  json.RawMessage `json:"sub"` // undecoded, since apps with numeric ids put an integer there
	IssuedAt json.Number     `json:"iat"` // the library's type drops the fraction of a second
}

// GetNotBefore allows for clock skew. The parser's own leeway would lengthen exp too.
func (c readerClaims) GetNotBefore() (*jwt.NumericDate, error) {
	if c.NotBefore == nil {
		return nil, nil
	}
	return jwt.NewNumericDate(c.NotBefore.Add(-maxClockSkew)), nil
}

func (c readerClaims) issued() time.Time {
	seconds, err := c.IssuedAt.Float64()
	if err != nil || seconds > unixSeconds(time.Now().Add(maxClockSkew)) {
		return time.Time{}
	}
	return time.UnixMicro(int64(math.Round(max(seconds, 0) * 1e6)))
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// SignToken makes a reader token that servers with the same settings accept.
func SignToken(cfg config.Config, user feed.UserID, life time.Duration) (string, error) {
	if cfg.JWTSecret == "" {
		return "", errors.New("FEEDLINE_JWT_SECRET is not set: give it the server's value")
	}
	now := time.Now()
	claims := jwt.MapClaims{"sub": user, "iat": unixSeconds(now), "exp": now.Add(life).Unix()}
	if cfg.JWTIssuer != "" {
		claims["iss"] = cfg.JWTIssuer
	}
	if cfg.JWTAudience != "" {
		claims["aud"] = []string{cfg.JWTAudience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(cfg.JWTSecret))
}
