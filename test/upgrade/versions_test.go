package upgrade

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

var (
	readingCommands = []string{
		"feedctl status", "feedctl export", "feedctl explain ada p1", "feedctl verify", "feedctl trim", "feedctl evict",
		"feedctl reset --dry-run", "backfill --all",
	}
	writingCommands = []string{"feedctl reset", "feedctl demo", "feedctl import all testdata/schema1/export.jsonl"}
)

func TestCommandsThatOnlyReadCreateNoSchema(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	for _, command := range readingCommands {
		require.Contains(t, s.run(1, command).Stderr, "no feedline schema", command)
	}
	require.Empty(t, s.column(`SELECT nspname::text FROM pg_namespace WHERE nspname = 'feedline'`))
}

func TestCommandsThatOnlyReadWorkOnAReadOnlyDatabase(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	server := feedtest.Start(t, s.env)
	server.Post("ada", "p1")
	server.Stop()
	s.env = s.env.With("DATABASE_URL=" + s.url + "&default_transaction_read_only=on")
	for _, command := range readingCommands {
		s.run(0, command)
	}
}

func TestOnlyAWriterBeginsTheGenerationOfARestoredDatabase(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	s.run(0, "feedctl migrate")
	const generation = `SELECT generation FROM feedline.log_state`
	before := s.column(generation)
	s.exec(`TRUNCATE feedline.lineage`) // as recovery does
	require.Contains(t, s.run(1, "feedctl status").Stderr, "run feedctl migrate")
	s.run(0, "feedctl export")
	require.Equal(t, before, s.column(generation))
	s.run(0, "feedctl migrate")
	s.run(0, "feedctl status")
	require.NotEqual(t, before, s.column(generation))
}

func TestNoOtherCommandUpgrades(t *testing.T) {
	t.Parallel()
	s := schema1Site(t)
	for _, command := range append(writingCommands, readingCommands...) {
		require.Contains(t, s.run(1, command).Stderr, "upgrade it with feedctl migrate", command)
	}
	require.Equal(t, "1", s.version())
}

func TestANewerSchemaIsRefusedAtStartAndWhileRunning(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	server := feedtest.Start(t, s.env)
	server.Post("ada", "p1")
	cursor := server.Page("ada", "", 1).Newer
	s.exec(`INSERT INTO feedline.migrations (version_id, is_applied) VALUES (99, true)`)

	refused := func(method, path string, body any) {
		require.Contains(t, string(server.Must(http.StatusServiceUnavailable, method, path, body).Body), "schema is newer", path)
	}
	refused(http.MethodPost, "/v1/posts", feedtest.Object{"author": "ada"})
	refused(http.MethodPut, "/v1/users/ada/timeline/marker", feedtest.Object{"cursor": cursor})
	feedtest.Eventually(t, "the server to notice", func() bool { return server.Do(http.MethodGet, "/readyz", nil).Status != http.StatusOK })
	for _, path := range []string{"timeline", "timeline/marker", "timeline/unread", "timeline/stream", "posts", "following"} {
		refused(http.MethodGet, "/v1/users/ada/"+path, nil)
	}
	refused(http.MethodGet, "/v1/posts/p1", nil)

	for _, command := range append(append([]string{"server", "feedctl migrate"}, writingCommands...), readingCommands...) {
		require.Contains(t, s.run(1, command).Stderr, "schema is newer", command)
	}
}

func TestFunctionsAreMadeAgainOnlyWhenTheyDiffer(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	server := feedtest.Start(t, s.env)
	server.Post("ada", "p1")
	const functions = `SELECT oid::text FROM pg_proc WHERE pronamespace = 'feedline'::regnamespace ORDER BY oid`
	before := s.column(functions)
	s.run(0, "feedctl migrate")
	require.Equal(t, before, s.column(functions))

	s.exec(`CREATE OR REPLACE FUNCTION feedline.functions_checksum() RETURNS text LANGUAGE sql RETURN 'another build';
		DROP FUNCTION feedline.delete_post; CREATE FUNCTION feedline.obsolete() RETURNS int LANGUAGE sql RETURN 1;
		CREATE TYPE feedline.obsolete AS (result feedline.result)`)
	s.run(0, "feedctl migrate")
	require.Len(t, s.column(functions), len(before))
	server.Delete("p1") // on connections that have used the old ones
	require.Empty(t, server.Walk("ada", 1))
}
