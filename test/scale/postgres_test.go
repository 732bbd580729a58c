//go:build scale

package scale

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

type database struct {
	*local.Postgres
	port  int
	admin *pgx.Conn
}

func startDatabase(t *testing.T, dir string) database {
	t.Helper()
	options := testenv.FastPostgres()
	options.Port = testenv.Port(t)
	postgres, err := local.StartPostgres(t.Context(), dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Stop()) })
	return database{postgres, options.Port, connectTo(t, postgres.URL())}
}

func (d database) exec(t *testing.T, sql string) {
	t.Helper()
	_, err := d.admin.Exec(t.Context(), sql)
	require.NoError(t, err)
}

// startReplicated returns a primary, its streaming replica, and settings that name both.
func startReplicated(t *testing.T) (primary, replica database, env feedtest.Env) {
	t.Helper()
	primary = startDatabase(t, testenv.Dir(t))
	dir := testenv.Dir(t)
	require.NoError(t, primary.BaseBackup(t.Context(), dir, "--write-recovery-conf", "--no-sync"))
	replica = startDatabase(t, dir)
	// The replica comes first, so that connecting has to pass it over.
	url := fmt.Sprintf("postgres://feedline@%s,%s/postgres?sslmode=disable&target_session_attrs=read-write", loopback(replica.port), loopback(primary.port))
	return primary, replica, feedtest.EnvFor(url, testenv.RedisURL()).With("FEEDLINE_REPLICA_URLS="+replica.URL(), feedtest.NoReaderCache)
}

func awaitReplay(t *testing.T, primary, replica database) {
	t.Helper()
	lsn := valueOf[string](t, primary.admin, `SELECT pg_current_wal_lsn()::text`)
	feedtest.Eventually(t, "the replica to catch up", func() bool {
		return valueOf[bool](t, replica.admin, `SELECT pg_last_wal_replay_lsn() >= '`+lsn+`'`)
	})
}

func TestAReplicaIsUsedOnlyWhileItIsCurrent(t *testing.T) {
	t.Parallel()
	primary, replica, env := startReplicated(t)
	s := feedtest.Start(t, env.With("FEEDLINE_TIMELINE_CAP=3"))
	s.Follow("reader", "ada")
	for _, id := range []string{"p1", "p2", "p3", "p4", "p5"} {
		s.Post("ada", id)
	}
	awaitReplay(t, primary, replica)

	// With the primary's posts locked away, the rebuild, the deep page and hydration can only come from the replica.
	// Postgres passes such a lock on to replicas, so replay stops short of it.
	replica.exec(t, `SELECT pg_wal_replay_pause()`)
	feedtest.Eventually(t, "replay to pause", func() bool {
		return valueOf[string](t, replica.admin, `SELECT pg_get_wal_replay_pause_state()`) == "paused"
	})
	primary.exec(t, `BEGIN; LOCK feedline.posts`)
	require.Equal(t, []string{"p5", "p4", "p3", "p2", "p1"}, s.Walk("reader", 2))
	primary.exec(t, `ROLLBACK`)
	served, _ := s.App.Store.ReplicaReads()
	require.Positive(t, served)

	s.Post("bob", "b1")
	s.Follow("reader", "bob")
	s.Delete("p2")
	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/p5", feedtest.Object{"text": "edited"})
	want := []string{"b1", "p5", "p4", "p3", "p1"}
	require.Equal(t, want, s.Walk("reader", 2))
	require.Equal(t, "edited", s.Page("reader", "", 2).Items[1].Text)
	stillServed, fellBack := s.App.Store.ReplicaReads()
	require.Equal(t, served, stillServed, "a replica that is behind answers nothing")
	require.Positive(t, fellBack)

	replica.exec(t, `SELECT pg_wal_replay_resume()`)
	feedtest.Eventually(t, "the replica to be used again", func() bool {
		require.Equal(t, want, s.Walk("reader", 2))
		now, _ := s.App.Store.ReplicaReads()
		return now > served
	})

	require.NoError(t, replica.Kill())
	feedtest.Flush(t, s.App)
	require.Equal(t, want, s.Walk("reader", 2), "a dead replica fails no read")
}

func TestAPromotionThatLosesChangesStartsANewGeneration(t *testing.T) {
	t.Parallel()
	primary, replica, env := startReplicated(t)
	servers := []*feedtest.Server{feedtest.Start(t, env), feedtest.Start(t, env)}
	s := servers[0]
	s.Follow("reader", "ada")
	s.Post("ada", "kept")
	s.Post("ada", "undeleted")
	s.Post("bob", "unfollowed")
	awaitReplay(t, primary, replica)

	replica.exec(t, `ALTER SYSTEM SET primary_conninfo = ''`)
	replica.exec(t, `SELECT pg_reload_conf()`)
	feedtest.Eventually(t, "streaming to stop", func() bool {
		return valueOf[bool](t, replica.admin, `SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
	})
	s.Follow("reader", "bob")
	s.Delete("undeleted")
	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/kept", feedtest.Object{"text": "a lost edit"})
	position := s.Post("ada", "lost").Header.Get("Feedline-Position")
	for _, server := range servers {
		c := server.With("Feedline-Min-Position", position)
		awaitWarm(t, c, "reader")
		require.Equal(t, []string{"lost", "unfollowed", "kept"}, c.Walk("reader", 2))
	}
	feedtest.Drain(t, s.App)
	old := s.App.Log.Latest().Generation

	require.NoError(t, primary.Kill())
	replica.exec(t, `SELECT pg_promote()`)
	var written feedtest.Response
	feedtest.Eventually(t, "a write to the new primary", func() bool {
		written = s.Do(http.MethodPost, "/v1/posts", feedtest.Object{"id": "after", "author": "ada"})
		return written.Status != http.StatusServiceUnavailable
	})
	require.Less(t, written.Status, http.StatusMultipleChoices, "%s", written.Body)
	for _, server := range servers {
		c := server.With("Feedline-Min-Position", written.Header.Get("Feedline-Position"))
		feedtest.Eventually(t, "a page from the new primary", func() bool {
			return c.Do(http.MethodGet, feedtest.TimelinePath("reader", "", 5), nil).Status == http.StatusOK
		})
		require.NotEqual(t, old, server.App.Log.Latest().Generation)
		require.Equal(t, []string{"after", "undeleted", "kept"}, c.Walk("reader", 2))
		require.Equal(t, "text of kept", c.Page("reader", "", 5).Items[2].Text)
		awaitWarm(t, c, "reader")
	}
}
