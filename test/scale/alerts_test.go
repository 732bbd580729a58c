//go:build scale

package scale

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

const alertRules = "../../deploy/prometheus/alerts.yaml"

func TestAlertRulesPassPromtool(t *testing.T) {
	for _, args := range [][]string{
		{"check", "rules", "--lint-fatal", alertRules},
		{"test", "rules", "../../deploy/prometheus/alerts_test.yaml"},
	} {
		out, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

func TestAlertRulesNameOnlyWhatIsServed(t *testing.T) {
	server := feedtest.Start(t, feedtest.NewEnv(t))
	server.Page("ada", "", 1)
	rules, err := os.ReadFile(alertRules)
	require.NoError(t, err)
	var served string
	feedtest.Eventually(t, "the page to be counted", func() bool {
		served = string(server.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body)
		return regexp.MustCompile(`_count\{.*/timeline",.*status="200"`).MatchString(served)
	})

	names, routes := regexp.MustCompile(`feedline_\w+`).FindAll(rules, -1), regexp.MustCompile(`route="[^"]+"`).FindAll(rules, -1)
	require.NotEmpty(t, names)
	require.NotEmpty(t, routes)
	for _, name := range names {
		require.Regexp(t, "(?m)^"+string(name)+"[ {]", served)
	}
	for _, route := range routes {
		require.Contains(t, served, string(route))
	}
}
