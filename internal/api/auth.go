package api

import (
	"crypto/subtle"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

// access says who may use a route. The service key always may.
type access int

const (
	serviceKey       access = iota
	ownReader               // also a token for the user in the path
	ownReaderInQuery        // which may come as access_token, since EventSource sets no headers
	anyone
)

const contextToken = "token"

var (
	errNoCredential = feed.Errorf(feed.CodeUnauthorized, "Authorization is missing, or lacks its scheme: send \"Bearer\" and the service key or a reader token")
	errRevoked      = feed.Errorf(feed.CodeUnauthorized, "the token's user was erased, and its iat is missing or is not after that: get a new token, with iat")
	errKeyInQuery   = feed.Errorf(feed.CodeUnauthorized, "access_token takes only a reader token, since URLs end up in logs: send the service key in Authorization")
)

func (a *API) authorize(c echo.Context, who access) error {
	if who == anyone {
		return nil
	}
	credential := bearer(c.Request().Header.Get("Authorization"))
	if credential != "" && a.isServiceKey(credential) {
		return nil
	}
	if credential == "" && who == ownReaderInQuery {
		if credential = queryValue(c, "access_token"); credential != "" && a.isServiceKey(credential) {
			return errKeyInQuery
		}
	}
	if credential == "" {
		return errNoCredential
	}
	token, err := a.tokens.verify(credential)
	if err != nil {
		return err
	}
	if who == serviceKey {
		return feed.Errorf(feed.CodeForbidden, "a reader token cannot do this: use the service key")
	}
	if user, err := pathID[feed.UserID](c, "user"); err != nil || user != token.user {
		return feed.Errorf(feed.CodeForbidden, "the token's sub is not this user: a token reads only its own timeline")
	}
	c.Set(contextToken, token)
	return nil
}

func bearer(header string) string {
	scheme, credential, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(credential)
}

func (a *API) isServiceKey(credential string) bool {
	matches := 0
	for _, key := range a.cfg.APIKeys {
		matches |= subtle.ConstantTimeCompare([]byte(credential), []byte(key))
	}
	return matches == 1
}

// tokenOf returns the request's reader token, if that is its credential.
func tokenOf(c echo.Context) (readerToken, bool) {
	token, ok := c.Get(contextToken).(readerToken)
	return token, ok
}

// checkRevoked refuses a token from before its user's erasure: the id may now be somebody else's.
// It runs before every handler. One that reads posts calls it again afterwards, since its
// read may have reached a later position than this server had at first.
func (a *API) checkRevoked(c echo.Context) error {
	token, ok := tokenOf(c)
	if !ok {
		return nil
	}
	revoked, err := a.Users.IsRevoked(c.Request().Context(), token.user, token.issued)
	if revoked {
		return errRevoked
	}
	return err
}
