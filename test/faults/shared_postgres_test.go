package faults

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model"
	"github.com/feedline/feedline/test/testenv"
)

// setDefault changes a setting for the database's new connections, as an app that shares it might.
func (d database) setDefault(setting string) {
	d.t.Helper()
	d.exec(`DO $$ BEGIN EXECUTE format($f$ALTER DATABASE %I SET ` + setting + `$f$, current_database()); END $$`)
}

func ownPostgres(t *testing.T, settings map[string]string) *local.Postgres {
	t.Helper()
	options := testenv.FastPostgres()
	maps.Copy(options.Settings, settings)
	postgres, err := local.StartPostgres(t.Context(), testenv.Dir(t), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, postgres.Stop()) })
	return postgres
}

func TestAPublicationOfAllTablesAndAnyDefaultIsolationFailNothing(t *testing.T) {
	t.Parallel()
	for _, isolation := range []string{"repeatable read", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			t.Parallel()
			db := database{t, testenv.Database(t)}
			db.exec(`CREATE PUBLICATION everything FOR ALL TABLES`)
			db.setDefault(`default_transaction_isolation = '` + isolation + `'`)
			env := feedtest.EnvFor(db.url, testenv.RedisURL()).With(model.Tiny...).With("FEEDLINE_LOG_RETENTION=500ms")
			servers := []*feedtest.Client{feedtest.Start(t, env).Client, feedtest.Start(t, env).Client}
			servers[0].Post("ada", "first")
			cursor := servers[0].Page("ada", "", 1).Newer

			var writers errgroup.Group
			writers.SetLimit(8)
			for i := range 400 {
				method, path, body := http.MethodPost, "/v1/posts", feedtest.Object{"author": "ada"}
				if i%4 >= 2 {
					method, path, body = http.MethodPut, "/v1/users/ada/timeline/marker", feedtest.Object{"cursor": cursor}
				}
				writers.Go(func() error {
					response, err := servers[i%2].Try(t.Context(), method, path, body)
					if response.Status >= http.StatusBadRequest {
						err = errors.New(string(response.Body))
					}
					return err
				})
			}
			require.NoError(t, writers.Wait())
			require.Zero(t, db.number(`SELECT count(*) FROM pg_publication_tables p WHERE pubname = 'everything' AND NOT EXISTS (
				SELECT FROM pg_index WHERE indisprimary AND indrelid = format('%I.%I', schemaname, tablename)::regclass)`), "tables with no replica identity")

			load := model.StartLoad(t.Context(), servers, 2)
			feedtest.Eventually(t, "every kind of write", func() bool { return load.Tally().Writes > 200 || len(load.Tally().Wrong) > 0 })
			require.NoError(t, errors.Join(append(load.Audit(t.Context()), load.Tally().Wrong...)...))
		})
	}
}

func TestAcknowledgedWritesSurviveACrashWithSynchronousCommitOff(t *testing.T) {
	t.Parallel()
	postgres := ownPostgres(t, map[string]string{"synchronous_commit": "off", "wal_writer_delay": "10s"})
	server := feedtest.Start(t, feedtest.EnvFor(postgres.URL(), testenv.RedisURL()).With("FEEDLINE_WORKERS=0"))
	for i := range 60 {
		server.Post("ada", fmt.Sprint("p", i))
	}
	server.Must(http.StatusOK, http.MethodPut, "/v1/users/ada/timeline/marker", feedtest.Object{"cursor": server.Page("ada", "", 1).Newer})
	require.NoError(t, postgres.Kill())
	require.NoError(t, postgres.Restart(t.Context()))
	db := database{t, postgres.URL()}
	require.EqualValues(t, 60, db.number(`SELECT count(*) FROM feedline.posts`))
	require.EqualValues(t, 1, db.number(`SELECT count(marker_rank) FROM feedline.readers`))
}

func TestALongTransactionMakesNoWriteOrRebuildCostlier(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.db.hold(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM feedline.posts`)
	costs := func() (write, rebuild int) {
		return s.db.buffers(`SELECT feedline.write('[{"op":"delete_post","id":"p"}]', 1000, 1000) FROM ` + feedtest.BeginWrite),
			s.db.buffers(`SELECT * FROM feedline.rebuild('reader', 140, 1000)`)
	}
	write, rebuild := costs()
	s.db.exec(`DO $$ BEGIN FOR i IN 1 .. 5000 LOOP
		PERFORM feedline.write(json_build_array(json_build_object('op', 'create_post', 'id', i, 'actor', 'bob', 'actor_partition', 0)), 1000, 1000)
		FROM ` + feedtest.BeginWrite + `;
		COMMIT;
	END LOOP; END $$`)
	_, err := s.App.Store.Prune(t.Context(), 0)
	require.NoError(t, err)
	laterWrite, laterRebuild := costs()
	const deeperIndexes = 10
	require.LessOrEqual(t, laterWrite, write+deeperIndexes)
	require.LessOrEqual(t, laterRebuild, rebuild+deeperIndexes)
}

func TestARecoveryIsNoticedWithoutTheWALFunctions(t *testing.T) {
	t.Parallel()
	postgres := ownPostgres(t, nil)
	db := database{t, postgres.URL()}
	db.exec(`CREATE ROLE timelines LOGIN; CREATE SCHEMA feedline AUTHORIZATION timelines;
		REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name, pg_control_checkpoint, pg_control_system FROM PUBLIC`)
	server := feedtest.Start(t, feedtest.EnvFor(strings.Replace(db.url, "feedline@", "timelines@", 1), testenv.RedisURL()))
	server.Post("ada", "p1")
	server.Page("ada", "", 1)
	generationAfterRestart := func() string {
		require.NoError(t, postgres.Restart(t.Context()))
		feedtest.Eventually(t, "the server to be in touch", func() bool { return server.App.Log.Sync(t.Context()) == nil })
		return string(server.App.Log.Latest().Generation)
	}
	first := string(server.App.Log.Latest().Generation)
	require.Equal(t, first, generationAfterRestart(), "an orderly restart keeps the cache")
	require.NoError(t, postgres.Kill())
	require.NotEqual(t, first, generationAfterRestart())
}

func TestAFailureOfPostgresIsNamed(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	s.db.exec(`CREATE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'private' USING ERRCODE = NEW.id; END $$;
		CREATE TRIGGER fail BEFORE INSERT ON feedline.posts FOR EACH ROW EXECUTE FUNCTION public.fail()`)
	for code, cause := range map[string]string{
		"53100": "disk is full", "40001": "serialization failure", "42501": "permission", "58030": "cannot read or write", "XX001": "SQLSTATE XX001",
	} {
		body := string(s.Must(http.StatusServiceUnavailable, http.MethodPost, "/v1/posts", feedtest.Object{"id": code, "author": "ada"}).Body)
		require.Contains(t, body, cause)
		require.NotContains(t, body, "private")
	}

	s.db.setDefault(`default_transaction_read_only = on`)
	readOnly := feedtest.Start(t, s.env)
	require.Contains(t, string(readOnly.Must(http.StatusServiceUnavailable, http.MethodDelete, "/v1/users/ada", nil).Body), "read-only")
	readOnly.Page(reader, "", 1)
}

func TestALibpqOptionThatPgxLacksIsNamed(t *testing.T) {
	t.Parallel()
	env := feedtest.EnvFor(testenv.Database(t)+"&keepalives_idle=30", testenv.RedisURL())
	require.Regexp(t, `DATABASE_URL: .*remove it.*"keepalives_idle"`, feedtest.Run(t, env, "feedctl", "migrate").Stderr)
}
