package upgrade

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
)

// requireRecordedAnswers repeats the first release's requests, with the cursors that it gave.
func requireRecordedAnswers(t *testing.T, server *feedtest.Server, include *regexp.Regexp) {
	t.Helper()
	// A newer cursor moves with the head of the log. A list's cursors are opaque, and only their use is compared.
	moving := regexp.MustCompile(`"newer":"[^"]*"|"older":"b[A-P][^"]*"`)
	compared := 0
	for line := range strings.Lines(recorded(t, "answers.jsonl")) {
		var want struct {
			Path, Body string
			Status     int
		}
		require.NoError(t, json.Unmarshal([]byte(line), &want))
		if include.MatchString(want.Path) {
			got := server.Must(want.Status, http.MethodGet, want.Path, nil)
			require.Equal(t, moving.ReplaceAllString(want.Body, "cursor"), moving.ReplaceAllString(string(got.Body), "cursor"), want.Path)
			compared++
		}
	}
	require.Greater(t, compared, 50)
}

func TestASchema1DatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	s := schema1Site(t)
	s.restoreRedis()
	s.run(0, "feedctl migrate")
	require.Equal(t, recorded(t, "export.jsonl"), s.run(0, "feedctl export").Stdout)
	require.Contains(t, s.run(0, "feedctl status --json").Stdout, `"warm_timelines":0,`)

	server := feedtest.Start(t, s.env)
	require.Equal(t, "rebuild", server.Page("ada", "", 1).Source, "the old keys must not be read")
	requireRecordedAnswers(t, server, regexp.MustCompile(``))
	feedtest.Eventually(t, "the sweep to finish what the first release left", func() bool {
		return len(s.column(`SELECT id FROM feedline.posts WHERE data LIKE '%must go%' OR author_id = 'unswept'`)) == 0
	})
	requireRecordedAnswers(t, server, regexp.MustCompile(``))

	server.Post("star", "new")
	require.Equal(t, []string{"new", "repost"}, server.Page("ada", "", 2).IDs())
	server.Must(http.StatusGone, http.MethodPost, "/v1/posts", feedtest.Object{"id": "ada-2", "author": "ada"})
	server.Must(http.StatusOK, http.MethodPost, "/v1/posts", feedtest.Object{"id": "bob-1", "author": "bob", "text": "post 1"})
	require.NotContains(t, s.run(0, "feedctl evict").Stdout, "old generations 0")
}

func TestTheServerUpgradesAndRevokesTheTokensOfUsersJustErased(t *testing.T) {
	t.Parallel()
	const secret = "a-secret-of-thirty-two-bytes-or-more"
	server := feedtest.StartProcess(t, schema1Site(t).env.With("FEEDLINE_JWT_SECRET="+secret))
	for user, status := range map[string]int{"ada": http.StatusOK, "unswept": http.StatusUnauthorized} {
		// It was issued shortly before the recording.
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": user, "iat": 1799080000, "exp": 9e9}).SignedString([]byte(secret))
		require.NoError(t, err)
		server.With("Authorization", "Bearer "+token).Must(status, http.MethodGet, feedtest.TimelinePath(user, "", 1), nil)
	}
}

func TestACDNsCheckpointSurvivesTheUpgrade(t *testing.T) {
	t.Parallel()
	s := schema1Site(t)
	s.exec(`INSERT INTO feedline.consumers (name, holder, held_until, generation, position) VALUES ('fastly s', 'w', now(), 'g', 42);
		INSERT INTO feedline.workers VALUES ('w', now())`)
	saved, err := feedtest.Start(t, s.env).App.Store.Checkpoint(t.Context(), "fastly s")
	require.NoError(t, err)
	require.Equal(t, feed.Point{Generation: "g", Position: 42}, saved)
}

func TestAVersion1ExportLoadsIntoAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	s.run(0, "feedctl import all testdata/schema1/export.jsonl")
	require.Equal(t, recorded(t, "export.jsonl"), s.run(0, "feedctl export").Stdout)
	// Users get new keys, which order the lists of users, and a marker's cursor holds the position of its import.
	requireRecordedAnswers(t, feedtest.Start(t, s.env), regexp.MustCompile(`/timeline\?|/posts`))
}

func TestAnUpgradedSchemaIsTheSameAsANewOne(t *testing.T) {
	t.Parallel()
	const catalog = `
		SELECT concat_ws(' ', c.relname, c.relkind, c.relpersistence, c.reloptions, a.attname, a.atttypid::regtype, a.attnotnull,
			a.attcollation::regcollation, pg_get_expr(d.adbin, d.adrelid), pg_get_indexdef(c.oid))
		FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
		LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (c.oid, a.attnum)
		WHERE c.relnamespace = 'feedline'::regnamespace
		UNION ALL SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'feedline'::regnamespace
		ORDER BY 1`
	upgraded, fresh := schema1Site(t), emptySite(t)
	upgraded.run(0, "feedctl migrate")
	fresh.run(0, "feedctl migrate")
	require.Equal(t, fresh.column(catalog), upgraded.column(catalog))
}

// The first release does not check the schema's version, so what stops it is that its statements fail.
func TestTheFirstReleaseFailsOnAnUpgradedDatabase(t *testing.T) {
	t.Parallel()
	statements := map[string]string{
		"starting, and following the log": `SELECT generation, position, pruned, imported, lineage <> feedline.lineage() FROM feedline.clock`,
		"a write":                         `SELECT * FROM feedline.write('[{"op":"delete","id":"ada-1"}]', 1000, 10000)`,
		"a rebuild":                       `SELECT * FROM feedline.rebuild('ada', 10)`,
		"getting a marker":                `SELECT marker_rank, marker_seen FROM feedline.readers WHERE id = 'ada'`,
		"setting a marker":                `INSERT INTO feedline.readers (id, marker_rank, marker_seen) VALUES ('new', 1, 1)`,
		"a worker's heartbeat":            `INSERT INTO feedline.workers VALUES ('w', now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()`,
		"claiming a CDN":                  `INSERT INTO feedline.consumers (name, holder, held_until, generation, position) VALUES ('c', 'w', now(), '', 0)`,
	}
	s := schema1Site(t)
	for _, sql := range statements {
		s.exec(`BEGIN; ` + sql + `; ROLLBACK`)
	}
	s.run(0, "feedctl migrate")
	for what, sql := range statements {
		_, err := s.db.Exec(t.Context(), sql)
		require.Regexp(t, "does not exist|schema is newer", err, what)
	}
}

func TestAMigrationWaitsForADumpWithoutHoldingOthersUp(t *testing.T) {
	t.Parallel()
	s := schema1Site(t)
	dump := s.connect()
	_, err := dump.Exec(t.Context(), `BEGIN; LOCK feedline.clock, feedline.readers, feedline.posts IN ACCESS SHARE MODE`)
	require.NoError(t, err)
	migrate := feedtest.Command(t, s.env, "feedctl", "migrate")
	require.NoError(t, migrate.Start())
	feedtest.Eventually(t, "the migration to wait for a lock", func() bool {
		return len(s.column(`SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)) > 0
	})

	// It would queue behind the migration for as long as the dump lasts.
	s.exec(`SELECT * FROM feedline.write('[{"op":"delete","id":"rich"}]', 1000, 10000)`)
	require.Equal(t, "1", s.version())
	// Writes to the large tables are never locked out.
	s.exec(`BEGIN; LOCK feedline.posts, feedline.follows, feedline.users, feedline.changes IN ROW EXCLUSIVE MODE`)
	require.NoError(t, dump.Close(t.Context()))
	require.NoError(t, migrate.Wait())
	s.exec(`COMMIT`)

	feedtest.Start(t, s.env)
	feedtest.Eventually(t, "the repost of the post deleted meanwhile to be swept", func() bool {
		return len(s.column(`SELECT id FROM feedline.posts WHERE data IS NOT NULL`)) == 0
	})
}
