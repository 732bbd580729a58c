package service

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

func runLine(t *testing.T, env feedtest.Env, line string) feedtest.Result {
	t.Helper()
	words := strings.Fields(line)
	return feedtest.Run(t, env, words[0], words[1:]...)
}

func TestEveryCommandRefusesAMisspeltVariable(t *testing.T) {
	t.Parallel()
	// With no service key, a server that missed the variable would still exit.
	env := feedtest.NewEnv(t, "FEEDLINE_API_KEY=", "FEEDLINE_WORKER=2")
	for _, line := range []string{"server", "backfill --all", "feedctl status", "feedctl token ada", "feedctl import posts - --dry-run"} {
		result := runLine(t, env, line)
		require.Equal(t, 1, result.Code, line)
		require.Contains(t, result.Stderr, "FEEDLINE_WORKER is not a setting: did you mean FEEDLINE_WORKERS?", line)
	}
}

func TestACommandMentionsAnUnrelatedVariableOnceAndRuns(t *testing.T) {
	t.Parallel()
	env := feedtest.Env{withTokens, "FEEDLINE_ENABLED=yes", "FEEDLINE_URL=http://127.0.0.1:8080", "FEEDLINE_PORT=tcp://127.0.0.1:80"}
	result := runLine(t, env, "feedctl token ada")
	require.Zero(t, result.Code)
	require.Equal(t, "feedctl: ignoring variables that are not settings: FEEDLINE_ENABLED\n", result.Stderr)
}

func TestDurationFlagsTakeDaysAndWeeks(t *testing.T) {
	t.Parallel()
	s := start(t, withTokens)
	for _, flag := range []string{"backfill --active-within", "feedctl evict --dry-run --idle", "feedctl token ada --ttl"} {
		result := runLine(t, s.env, flag+" 3d")
		require.Zero(t, result.Code, result.Stderr)
		result = runLine(t, s.env, flag+" 3days")
		require.NotZero(t, result.Code)
		require.Contains(t, result.Stderr, `"3days" is not a duration: write a number and ms, s, m, h, d or w`)
	}

	var claims jwt.RegisteredClaims
	_, _, err := jwt.NewParser().ParseUnverified(strings.TrimSpace(runLine(t, s.env, "feedctl token ada --ttl 1w2d").Stdout), &claims)
	require.NoError(t, err)
	require.Equal(t, 9*24*time.Hour, claims.ExpiresAt.Sub(claims.IssuedAt.Time))
}
