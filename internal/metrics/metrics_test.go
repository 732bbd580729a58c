package metrics_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// value reads one series, without its namespace, as Prometheus would. One that is absent is 0.
func value(t *testing.T, s *feedtest.Server, series string) float64 {
	t.Helper()
	for line := range strings.Lines(string(s.Must(http.StatusOK, http.MethodGet, "/metrics", nil).Body)) {
		if text, ok := strings.CutPrefix(line, "feedline_"+series+" "); ok {
			n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			require.NoError(t, err)
			return n
		}
	}
	return 0
}

func await(t *testing.T, s *feedtest.Server, want map[string]float64) {
	t.Helper()
	for series, n := range want {
		feedtest.Eventually(t, fmt.Sprint(series, " to be ", n), func() bool { return value(t, s, series) == n })
	}
}

func pages(source string) string {
	return `request_duration_seconds_count{method="GET",route="/v1/users/:user/timeline",source="` + source + `",status="200"}`
}

func TestMetricsFollowWhatHappens(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t))
	s.With("Authorization", "").Must(http.StatusUnauthorized, http.MethodGet, "/metrics", nil)
	s.Follow("reader-id", "author-id")
	s.Post("author-id", "one")
	for range 3 {
		s.Page("reader-id", "", 5)
	}
	await(t, s, map[string]float64{
		"timeline_misses_total": 1, "rebuilds_total": 1, "timeline_hits_total": 2, "redis_errors_total": 0,
		"reader_cache_hits_total": 2, "post_misses_total": 0, "post_hits_total": 3, pages("rebuild"): 1, pages("cache"): 2,
	})

	stream := s.Stream("reader-id", "")
	s.Post("author-id", "two")
	await(t, s, map[string]float64{"streams": 1, "deliveries_total": 1})
	stream.Close()
	require.NoError(t, s.App.Store.StartGeneration(t.Context(), s.App.Log.Latest().Generation))
	await(t, s, map[string]float64{"streams": 0, "log_resets_total": 1})
	s.Page("reader-id", "", 5)
	await(t, s, map[string]float64{"post_misses_total": 2})
	require.NotContains(t, string(s.Do(http.MethodGet, "/metrics", nil).Body), "reader-id")
}

func TestMetricsShowThatRedisIsDown(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t, "REDIS_URL=unix://"+filepath.Join(t.TempDir(), "none")))
	s.Post("ada", "one")
	s.Page("ada", "", 5)
	await(t, s, map[string]float64{"redis_errors_total": 1, "timeline_misses_total": 1, pages("postgres"): 1})
	feedtest.Eventually(t, "the backlog to grow", func() bool { return value(t, s, "fanout_backlog_seconds") > 0.5 })
}

// stall makes queries of a table wait until it is released.
func stall(t *testing.T, s *feedtest.Server, table string) (release func()) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.App.Config.DatabaseURL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK feedline."+table)
	require.NoError(t, err)
	return func() { require.NoError(t, conn.Close(t.Context())) }
}

func TestMetricsShowThatPostgresIsSlow(t *testing.T) {
	s := feedtest.Start(t, feedtest.NewEnv(t, "FEEDLINE_READ_CONNS=2"))
	release := stall(t, s, "changes")
	feedtest.Eventually(t, "the lag to grow", func() bool { return value(t, s, "log_lag_seconds") > 0.5 })
	release()
	feedtest.Eventually(t, "the lag to fall", func() bool { return value(t, s, "log_lag_seconds") < 0.5 })

	// There is room for one rebuild: two reads share it, and a third is shed.
	release = stall(t, s, "follows")
	statuses := make(chan int, 2)
	for range cap(statuses) {
		go func() {
			response, _ := s.Try(t.Context(), http.MethodGet, feedtest.TimelinePath("ada", "", 5), nil)
			statuses <- response.Status
		}()
	}
	await(t, s, map[string]float64{"timeline_misses_total": 2})
	s.Must(http.StatusServiceUnavailable, http.MethodGet, feedtest.TimelinePath("bob", "", 5), nil)
	release()
	require.Equal(t, []int{http.StatusOK, http.StatusOK}, []int{<-statuses, <-statuses})
	await(t, s, map[string]float64{"shed_reads_total": 1, "collapsed_misses_total": 1, "rebuilds_total": 1})
}
