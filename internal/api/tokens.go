package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

// A token's exp beyond this was given in milliseconds, and would never pass.
const maxExpirySeconds = 1e11

var (
	errNoKeys     = feed.Errorf(feed.CodeUnavailable, "FEEDLINE_JWKS_URL has given no keys: it is down, or is not the provider's jwks_uri")
	errUnknownKey = feed.Errorf(feed.CodeUnauthorized, "the credential's kid and alg match no key at FEEDLINE_JWKS_URL")
)

// tokens verifies reader tokens. Each source of keys has its own algorithms, so
// a token can never have a public key taken for a shared secret.
type tokens struct {
	parser *jwt.Parser // nil if tokens are off
	secret []byte
	jwks   keyfunc.Keyfunc
}

func newTokens(ctx context.Context, cfg config.Config, logger *slog.Logger) (t *tokens, err error) {
	t = &tokens{secret: []byte(cfg.JWTSecret)}
	var methods []string
	if cfg.JWTSecret != "" {
		methods = append(methods, "HS256")
	}
	if cfg.JWKSURL != "" {
		methods = append(methods, "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
		t.jwks, err = keyfunc.NewDefaultOverrideCtx(ctx, []string{cfg.JWKSURL}, keyfunc.Override{
			HTTPTimeout:       5 * time.Second,
			RefreshInterval:   5 * time.Minute,
			RefreshUnknownKID: rate.NewLimiter(rate.Every(10*time.Second), 1),
			RateLimitWaitMax:  2 * time.Second,
			RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
				return func(_ context.Context, err error) { logger.Warn("cannot fetch FEEDLINE_JWKS_URL", "error", err) }
			},
		})
		if err != nil {
			return nil, fmt.Errorf("FEEDLINE_JWKS_URL: %w", err)
		}
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithIssuer(cfg.JWTIssuer)}
	if cfg.JWTAudience != "" {
		options = append(options, jwt.WithAudience(cfg.JWTAudience))
	}
	if len(methods) > 0 {
		t.parser = jwt.NewParser(options...)
	}
	return t, nil
}

func (t *tokens) key(token *jwt.Token) (any, error) {
	if token.Method == jwt.SigningMethodHS256 {
		return t.secret, nil
	}
	key, err := t.jwks.Keyfunc(token)
	if err == nil {
		return key, nil
	}
	if known, _ := t.jwks.VerificationKeySet(context.Background()); len(known.Keys) == 0 {
		return nil, errNoKeys
	}
	return nil, errUnknownKey
}

// readerClaims leaves sub undecoded, since apps with numeric ids put an integer there.
type readerClaims struct {
	jwt.RegisteredClaims
	Subject json.RawMessage `json:"sub"`
}

func (t *tokens) verify(credential string) (feed.UserID, time.Time, error) {
	var claims readerClaims
	err := jwt.ErrTokenMalformed
	if t.parser != nil {
		_, err = t.parser.ParseWithClaims(credential, &claims, t.key)
	}
	if fromKey, ok := errors.AsType[*feed.Error](err); ok {
		return "", time.Time{}, fromKey
	}
	subject := bodyID[feed.UserID](&body{fields: map[string]json.RawMessage{"sub": claims.Subject}}, "sub")
	detail := "the credential is neither the service key nor a valid reader token"
	switch {
	case err == nil && claims.ExpiresAt.Unix() > maxExpirySeconds:
		detail = "the token's exp is thousands of years away: give it in seconds, not milliseconds"
	case err == nil && subject != "":
		return subject, claims.ExpiresAt.Time, nil
	case err == nil:
		detail = "the token has no valid sub: set it to the user's id"
	case errors.Is(err, jwt.ErrTokenExpired):
		detail = "the token's exp has passed: get a new token"
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		detail = "the token is signed correctly, but " + err.Error()
	}
	return "", time.Time{}, feed.Errorf(feed.CodeUnauthorized, "%s", detail)
}

// SignToken makes a reader token that servers with the same settings accept.
func SignToken(cfg config.Config, user feed.UserID, life time.Duration) (string, error) {
	if cfg.JWTSecret == "" {
		return "", errors.New("FEEDLINE_JWT_SECRET is not set: give it the server's value")
	}
	claims := jwt.RegisteredClaims{Subject: string(user), Issuer: cfg.JWTIssuer, ExpiresAt: jwt.NewNumericDate(time.Now().Add(life))}
	if cfg.JWTAudience != "" {
		claims.Audience = jwt.ClaimStrings{cfg.JWTAudience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(cfg.JWTSecret))
}
