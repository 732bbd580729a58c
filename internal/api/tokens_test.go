package api

import (
	"encoding/json"
	"log/slog"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
)

var withSecret = config.Config{JWTSecret: "a-secret-of-thirty-two-bytes-or-more"}

func verifyWithSecret(t *testing.T, credential string) (readerToken, error) {
	t.Helper()
	verifier := newTokens(t.Context(), withSecret, slog.Default())
	return verifier.verify(credential)
}

// verifyClaims signs and verifies a token for ada that lasts an hour, with some claims changed.
func verifyClaims(t *testing.T, changed jwt.MapClaims) (readerToken, error) {
	t.Helper()
	claims := jwt.MapClaims{"sub": "ada", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changed)
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(withSecret.JWTSecret))
	require.NoError(t, err)
	return verifyWithSecret(t, signed)
}

func TestClockSkewIsAllowedForNbfButNotForExp(t *testing.T) {
	now := time.Now().Unix()
	for _, ahead := range []int64{1, 60} {
		_, err := verifyClaims(t, jwt.MapClaims{"nbf": now + ahead})
		require.NoError(t, err)
	}
	_, err := verifyClaims(t, jwt.MapClaims{"nbf": now + 120})
	require.ErrorContains(t, err, "not valid yet")
	_, err = verifyClaims(t, jwt.MapClaims{"exp": now})
	require.ErrorContains(t, err, "exp has passed")
}

func TestIssuedKeepsItsFractionAndIsZeroWhenUnknown(t *testing.T) {
	now := time.Now().Unix()
	for name, c := range map[string]struct {
		claims jwt.MapClaims
		issued time.Time
	}{
		"whole seconds":   {jwt.MapClaims{"iat": 1_700_000_000}, time.Unix(1_700_000_000, 0)},
		"microseconds":    {jwt.MapClaims{"iat": json.Number("1700000000.000001")}, time.Unix(1_700_000_000, 1000)},
		"quoted":          {jwt.MapClaims{"iat": "1700000000.5"}, time.Unix(1_700_000_000, 5e8)},
		"before 1970":     {jwt.MapClaims{"iat": -1e300}, time.Unix(0, 0)},
		"within the skew": {jwt.MapClaims{"iat": now + 60}, time.Unix(now+60, 0)},
		"beyond the skew": {jwt.MapClaims{"iat": now + 120}, time.Time{}},
		"in milliseconds": {jwt.MapClaims{"iat": now * 1000}, time.Time{}},
		"null":            {jwt.MapClaims{"iat": nil}, time.Time{}},
		"absent":          {jwt.MapClaims{}, time.Time{}},
	} {
		c.claims["exp"] = now + 3600
		token, err := verifyClaims(t, c.claims)
		require.NoError(t, err, name)
		require.Equal(t, readerToken{user: "ada", issued: c.issued, expires: time.Unix(now+3600, 0)}, token, name)
	}
}

func TestSignTokenSetsIatToTheMicrosecond(t *testing.T) {
	before := time.Now().Truncate(time.Microsecond)
	signed, err := SignToken(withSecret, "ada", time.Hour)
	require.NoError(t, err)
	token, err := verifyWithSecret(t, signed)
	require.NoError(t, err)
	require.WithinRange(t, token.issued, before, time.Now())
}

func TestATokenThatHasBeenVerifiedStillExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock is simulated
		verifier := newTokens(t.Context(), withSecret, slog.Default())
		signed, err := SignToken(withSecret, "ada", 10*time.Second)
		require.NoError(t, err)
		for range 2 {
			_, err = verifier.verify(signed)
			require.NoError(t, err)
		}
		require.Equal(t, 1, verifier.verified.EstimatedSize())
		_, err = verifier.verify(signed + "x")
		require.Error(t, err)

		time.Sleep(10 * time.Second)
		_, err = verifier.verify(signed)
		require.ErrorContains(t, err, "exp has passed")
	})
}
