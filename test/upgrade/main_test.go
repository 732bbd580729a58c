// Package upgrade tests this program against what earlier releases stored,
// and against schemas that are not its own. record.sh makes the recordings.
package upgrade

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a database, and the settings of a Feedline on it.
type site struct {
	t   *testing.T
	url string
	env feedtest.Env
	db  *pgx.Conn
}

func emptySite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, url: testenv.Database(t)}
	s.env, s.db = feedtest.EnvFor(s.url, testenv.RedisURL()), s.connect()
	return s
}

// schema1Site has the database as the first release left it, not as a restored copy.
func schema1Site(t *testing.T) *site {
	t.Helper()
	s := emptySite(t)
	s.exec(recorded(t, "dump.sql"))
	s.exec(`RESET ALL; UPDATE feedline.clock SET lineage = feedline.lineage()`)
	return s
}

func recorded(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/schema1/" + name)
	require.NoError(t, err)
	return string(content)
}

// restoreRedis makes the first release's keys, which have the default prefix.
func (s *site) restoreRedis() {
	s.t.Helper()
	s.env = s.env.With("FEEDLINE_REDIS_PREFIX=feedline")
	var commands [][]string
	require.NoError(s.t, json.Unmarshal([]byte(recorded(s.t, "redis.json")), &commands))
	client := feedtest.Redis(s.t, testenv.RedisURL())
	for _, command := range commands {
		var args []any
		for _, word := range command {
			arg, err := hex.DecodeString(word)
			require.NoError(s.t, err)
			args = append(args, string(arg))
		}
		require.NoError(s.t, client.Do(s.t.Context(), args...).Err())
	}
}

func (s *site) connect() *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.url)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (s *site) exec(sql string) {
	s.t.Helper()
	_, err := s.db.Exec(s.t.Context(), sql)
	require.NoError(s.t, err)
}

// column returns a query's one column, as text.
func (s *site) column(sql string) []string {
	s.t.Helper()
	rows, _ := s.db.Query(s.t.Context(), sql)
	values, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(s.t, err)
	return values
}

func (s *site) version() string {
	return s.column(`SELECT max(version_id)::text FROM feedline.migrations`)[0]
}

// run runs a program with arguments separated by spaces, and requires an exit code.
func (s *site) run(code int, command string) feedtest.Result {
	s.t.Helper()
	words := strings.Fields(command)
	result := feedtest.Run(s.t, s.env.With("FEEDLINE_ADDR=127.0.0.1:0"), words[0], words[1:]...)
	require.Equal(s.t, code, result.Code, "%s: %s", command, result.Stderr)
	return result
}
