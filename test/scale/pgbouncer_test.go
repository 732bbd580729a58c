//go:build scale

package scale

import (
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model"
	"github.com/feedline/feedline/test/testenv"
)

// startPgBouncer returns a plain URL for a role that owns Feedline's schema and has no other right.
func startPgBouncer(t *testing.T) (url string, d database) {
	t.Helper()
	d = startDatabase(t, testenv.Dir(t))
	d.exec(t, `
		REVOKE ALL ON DATABASE postgres FROM PUBLIC;
		REVOKE ALL ON SCHEMA public FROM PUBLIC;
		CREATE ROLE timelines LOGIN;
		GRANT CONNECT ON DATABASE postgres TO timelines;
		CREATE SCHEMA feedline AUTHORIZATION timelines`)
	port := testenv.Port(t)
	ini := fmt.Sprintf(`[databases]
app = host=127.0.0.1 port=%d dbname=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
log_connections = 0
log_disconnections = 0
`, d.port, port, writeReadable(t, "users.txt", `"timelines" "secret"`+"\n"))
	if os.Geteuid() == 0 {
		ini += "user = nobody\n" // it refuses to run as root
	}
	runDaemon(t, loopback(port), "pgbouncer", writeReadable(t, "pgbouncer.ini", ini))
	return "postgres://timelines:secret@" + loopback(port) + "/app", d
}

func TestBehindPgBouncerAsARoleThatOwnsOnlyItsSchema(t *testing.T) {
	t.Parallel()
	url, d := startPgBouncer(t)
	env := feedtest.EnvFor(url, testenv.RedisURL()).With(model.Tiny...)
	cfg, err := config.Load(env)
	require.NoError(t, err)
	// More processes migrate at once than PgBouncer has connections.
	var starts errgroup.Group
	for range 8 {
		starts.Go(func() error {
			a, err := app.Open(t.Context(), cfg, store.Upgrade, slog.New(slog.DiscardHandler))
			if err == nil {
				a.Close()
			}
			return err
		})
	}
	require.NoError(t, starts.Wait())

	a, b := feedtest.Start(t, env), feedtest.Start(t, env)
	require.Positive(t, exerciser(t, a.Client, b.Client)(150)["cache"])
	feedtest.Drain(t, a.App)
	pruned, err := a.App.Store.Prune(t.Context(), 0)
	require.NoError(t, err)
	require.Positive(t, pruned)

	// Background jobs hide their failures, but Postgres logs every statement that it refuses.
	log, err := os.ReadFile(d.LogPath())
	require.NoError(t, err)
	require.NotContains(t, string(log), "ERROR:")
}
