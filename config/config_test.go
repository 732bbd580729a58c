package config_test

import (
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
)

func TestTheDefaultsAreClosed(t *testing.T) {
	c, err := config.Load(nil)
	require.NoError(t, err)
	require.True(t, c.Private())
	require.Equal(t, "127.0.0.1:8080", c.Addr)
	require.Equal(t, ".feedline", c.DataDir)
	require.Equal(t, config.RedisSingle, c.RedisMode)
	require.False(t, c.PublicPosts)
	require.Empty(t, c.APIKeys)
	require.Empty(t, c.CORSOrigins)
	require.Empty(t, c.JWTSecret)
	require.Equal(t, []int{500, 40, 10_000}, []int{c.TimelineCap, c.RepostWindow, c.MaxRelations})
}

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	c, err := config.Load([]string{
		"FEEDLINE_API_KEY= the-previous-key, dGhlLW5ldy1rZXk= ,,", "FEEDLINE_CORS_ORIGINS=https://app.example.com, http://localhost:3000",
		"FEEDLINE_POST_CACHE=2 MiB", "FEEDLINE_WORKERS=0", "FEEDLINE_ADDR=", "FEEDLINE_LOG_LEVEL=DEBUG",
	})
	require.NoError(t, err)
	require.Equal(t, []string{"the-previous-key", "dGhlLW5ldy1rZXk="}, c.APIKeys)
	require.Equal(t, []string{"https://app.example.com", "http://localhost:3000"}, c.CORSOrigins)
	require.Equal(t, config.Bytes(2<<20), c.PostCache)
	require.Zero(t, c.Workers)
	require.Equal(t, "127.0.0.1:8080", c.Addr, "an empty setting is an unset one")
}

func TestTheDefaultHeartbeatIsHalfOfFastlysIdleLimit(t *testing.T) {
	c, err := config.Load(nil)
	require.NoError(t, err)
	require.Equal(t, 5*time.Second, c.Heartbeat)
}

func TestDurationsTakeDaysAndWeeks(t *testing.T) {
	for text, hours := range map[string]float64{"3d": 72, "2w": 336, "1.5d": 36, "1w1d12h": 204, "168h": 168, "0.5h30m": 1} {
		c, err := config.Load([]string{"FEEDLINE_TIMELINE_TTL=" + text})
		require.NoError(t, err)
		require.Equal(t, hours, c.TimelineTTL.Hours(), text)
	}
}

// It goes by the fields, so a new setting is covered too.
func TestEveryTypedSettingRefusesNonsenseByName(t *testing.T) {
	for field := range reflect.TypeFor[config.Config]().Fields() {
		if field.Type == reflect.TypeFor[string]() || field.Type == reflect.TypeFor[[]string]() {
			continue
		}
		name := field.Tag.Get("env")
		for _, value := range []string{"nonsense", "-1", "-1s"} {
			_, err := config.Load([]string{name + "=" + value})
			require.ErrorContains(t, err, name, value)
		}
	}
}

func TestEachBadSettingIsNamed(t *testing.T) {
	const jwks = "FEEDLINE_JWKS_URL=https://app.example.com/keys"
	for settings, named := range map[string]string{
		"DATABASE_URL=postgres://db":                     "REDIS_URL is not set",
		"REDIS_URL=redis://cache":                        "DATABASE_URL is not set",
		"FEEDLINE_REDIS_MODE=cluster":                    "needs REDIS_URL",
		"FEEDLINE_REDIS_PREFIX={tag}":                    "FEEDLINE_REDIS_PREFIX",
		"FEEDLINE_ADDR=8080":                             "FEEDLINE_ADDR",
		"FEEDLINE_JWT_SECRET=short":                      "FEEDLINE_JWT_SECRET",
		"FEEDLINE_JWKS_URL=http://app.example.com/keys":  "FEEDLINE_JWKS_URL must be an https URL",
		jwks + " FEEDLINE_JWT_ISSUER=app":                "FEEDLINE_JWT_AUDIENCE",
		jwks + " FEEDLINE_JWT_AUDIENCE=feedline":         "FEEDLINE_JWT_ISSUER",
		"FEEDLINE_CORS_ORIGINS=*":                        "FEEDLINE_CORS_ORIGINS",
		"FEEDLINE_CORS_ORIGINS=https://app.example.com/": "FEEDLINE_CORS_ORIGINS",
		"FEEDLINE_CORS_ORIGINS=https://*.example.com":    "wildcard",
		"FEEDLINE_CORS_ORIGINS=https://example.com:443":  "default port",
		"FEEDLINE_PULL_THRESHOLD=0":                      "FEEDLINE_PULL_THRESHOLD",
		"FEEDLINE_TIMELINE_CAP=3001":                     "FEEDLINE_TIMELINE_CAP",
		"FEEDLINE_HEARTBEAT=15":                          "FEEDLINE_HEARTBEAT",
		"FEEDLINE_TIMELINE_TTL=7days":                    `FEEDLINE_TIMELINE_TTL: "7days" is not a duration`,
		"FEEDLINE_TIMELINE_TTL=99999999w":                "is not a duration",
		"FEEDLINE_API_KEY=fifteen-bytes-1":               "FEEDLINE_API_KEY must be at least 16 bytes",
		"FEEDLINE_API_KEY=sixteen-bytes-16,a":            "FEEDLINE_API_KEY must be at least 16 bytes",
		"FEEDLINE_POST_CACHE=256":                        "FEEDLINE_POST_CACHE",
		"FEEDLINE_FASTLY_SERVICE=service":                "FEEDLINE_FASTLY_TOKEN",
	} {
		_, err := config.Load(strings.Fields(settings))
		require.ErrorContains(t, err, named, settings)
	}
}

func TestOneErrorNamesEveryBadSettingAndRepeatsNoSecret(t *testing.T) {
	_, err := config.Load([]string{
		"DATABASE_URL=postgres://ada:hunter2@db", "FEEDLINE_API_KEY=hunter2", "FEEDLINE_JWT_SECRET=hunter2",
		"FEEDLINE_JWKS_URL=http://ada:hunter2@app.example.com", "FEEDLINE_FASTLY_TOKEN=hunter2", "FEEDLINE_VARNISH_URLS=http://ada:hunter2@varnish",
	})
	for _, name := range []string{"REDIS_URL", "FEEDLINE_API_KEY", "FEEDLINE_JWT_SECRET", "FEEDLINE_JWKS_URL", "FEEDLINE_FASTLY_SERVICE", "FEEDLINE_VARNISH_URLS"} {
		require.ErrorContains(t, err, name)
	}
	require.NotContains(t, err.Error(), "hunter2")
}

func TestTheDefaultCachesFollowTheMemoryLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for limit, want := range map[int64][]config.Bytes{512 << 20: {128 << 20, 32 << 20}, 64 << 30: {1 << 30, 256 << 20}} {
		debug.SetMemoryLimit(limit)
		c, err := config.Load([]string{"FEEDLINE_READER_CACHE="})
		require.NoError(t, err)
		require.Equal(t, want, []config.Bytes{c.PostCache, c.ReaderCache})
	}
	c, err := config.Load([]string{"FEEDLINE_READER_CACHE=0"})
	require.NoError(t, err)
	require.Zero(t, c.ReaderCache)
}
