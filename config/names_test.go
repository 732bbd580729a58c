package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
)

// setAll gives each of the space-separated names a value.
func setAll(names string) (environ []string) {
	for name := range strings.FieldsSeq(names) {
		environ = append(environ, name+"=hunter2")
	}
	return environ
}

func TestAMisspeltVariableIsRefusedWithItsLikelySpelling(t *testing.T) {
	for typed, meant := range map[string]string{
		"FEEDLINE_WORKER":           "FEEDLINE_WORKERS",
		"FEEDLINE_APIKEY":           "FEEDLINE_API_KEY",
		"FEEDLINE_API_KEYS":         "FEEDLINE_API_KEY",
		"feedline_api_key":          "FEEDLINE_API_KEY",
		"FEEDLINE_DRIAN":            "FEEDLINE_DRAIN",
		"FEEDLINE_PUL_TRESHOLD":     "FEEDLINE_PULL_THRESHOLD",
		"FEEDLINE_ADDRESS":          "FEEDLINE_ADDR",
		"FEEDLINE_JWT_AUD":          "FEEDLINE_JWT_AUDIENCE",
		"FEEDLINE_READ_CONNECTIONS": "FEEDLINE_READ_CONNS",
		"FEEDLINE_REDIS_CRT_FILE":   "FEEDLINE_REDIS_CERT_FILE",
		"FEEDLINE_DATABASE_URL":     "DATABASE_URL",
	} {
		_, err := config.CheckNames(setAll(typed))
		require.EqualError(t, err, typed+" is not a setting: did you mean "+meant+"? Rename it or unset it")
	}
}

// It goes by the fields, so a new setting is covered too.
func TestEverySettingPassesAndIsFoundWithALetterMissing(t *testing.T) {
	for field := range reflect.TypeFor[config.Config]().Fields() {
		name := field.Tag.Get("env")
		unrelated, err := config.CheckNames(setAll(name))
		require.NoError(t, err)
		require.Empty(t, unrelated)
		if strings.HasPrefix(name, "FEEDLINE_") {
			_, err = config.CheckNames(setAll(name[:len(name)-2] + name[len(name)-1:]))
			require.ErrorContains(t, err, "did you mean "+name+"?")
		}
	}
}

func TestVariablesFromKubernetesAndTheDocsPassInSilence(t *testing.T) {
	names := "PATH FEEDLINE_URL FEEDLINE_PUBLISH"
	for _, service := range []string{"FEEDLINE", "FEEDLINE_REDIS", "FEEDLINE_WORKER", "FEEDLINE_REDIS_REPLICA_0"} {
		for suffix := range strings.FieldsSeq(`SERVICE_HOST SERVICE_PORT SERVICE_PORT_HTTP SERVICE_PORT_TCP_REDIS
			PORT PORT_8080_TCP PORT_8080_TCP_PROTO PORT_8080_TCP_PORT PORT_8080_TCP_ADDR PORT_53_UDP`) {
			names += " " + service + "_" + suffix
		}
	}
	unrelated, err := config.CheckNames(setAll(names))
	require.NoError(t, err)
	require.Empty(t, unrelated)
}

func TestAnAppsOwnVariablesAreListedButNotRefused(t *testing.T) {
	const own = `FEEDLINE_ FEEDLINE_API FEEDLINE_API_URL FEEDLINE_CDN_URL FEEDLINE_DATABASE_URL FEEDLINE_DOMAIN
		FEEDLINE_ENABLED FEEDLINE_HOST FEEDLINE_TIMEOUT FEEDLINE_TOKEN FEEDLINE_VERSION FEEDLINE_WORKER_ID`
	unrelated, err := config.CheckNames(setAll("DATABASE_URL " + own))
	require.NoError(t, err)
	require.Equal(t, strings.Fields(own), unrelated)
}
