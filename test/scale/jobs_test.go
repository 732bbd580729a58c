//go:build scale

package scale

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
)

func TestJobsOnRedisCluster(t *testing.T) {
	c := startCluster(t, true)
	exerciseJobs(t, c.env, c.primaries...)
}

func TestJobsOnSentinel(t *testing.T) {
	cert := newCertificate(t, "localhost")
	primary := startDataNode(t, cert)
	sentinel := startNode(t, cert, redisPassword, local.RedisOptions{Sentinel: fmt.Sprintf(
		"sentinel monitor feeds 127.0.0.1 %s 1\nsentinel auth-pass feeds %s", primary.port, redisPassword)})
	exerciseJobs(t, redisEnv(t, "sentinel", cert, redisPassword, "&master_name=feeds&password="+redisPassword, sentinel), primary)
}

// exerciseJobs requires each job to reach every one of the demo's timelines, whichever master has it.
func exerciseJobs(t *testing.T, env feedtest.Env, masters ...*node) {
	t.Helper()
	prints := func(want, name string, args ...string) {
		t.Helper()
		result := feedtest.Run(t, env, name, args...)
		require.Zero(t, result.Code, result.Stderr)
		require.Contains(t, result.Stdout, want)
	}
	prints("24 users", "feedctl", "demo")
	prints("warmed 24,", "backfill", "--all")
	for _, master := range masters {
		require.Positive(t, master.do("DBSIZE"))
	}
	prints(`"warm_timelines":24,`, "feedctl", "status", "--json")

	env = env.With("FEEDLINE_TIMELINE_CAP=5")
	prints("trimmed 24,", "feedctl", "trim")
	prints("\n", "feedctl", "inspect", "otter")
	prints("checked 24, cold 0, drifted 0", "feedctl", "verify", "--all")
	prints("evicted 1,", "feedctl", "evict", "--user", "otter")
	prints("evicted 23,", "feedctl", "evict", "--idle", "0s")
	prints("warmed 24,", "backfill", "--all")
	prints("keys removed", "feedctl", "reset")
	for _, master := range masters {
		require.Zero(t, master.do("DBSIZE"))
	}
}
