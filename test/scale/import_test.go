//go:build scale

package scale

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// bulkRows is enough for an import to go in bulk, rather than as ordinary writes.
const bulkRows = 2000

// importRows imports a CSV file whose rows come from a format with one number in it.
func importRows(t *testing.T, env feedtest.Env, kind, header, row string) {
	t.Helper()
	var csv strings.Builder
	csv.WriteString(header + "\n")
	for i := range bulkRows {
		fmt.Fprintf(&csv, row+"\n", i)
	}
	result := feedtest.Run(t, env, "feedctl", "import", kind, writeReadable(t, kind+".csv", csv.String()))
	require.Zero(t, result.Code, result.Stderr)
	require.Contains(t, result.Stdout, fmt.Sprint("applied ", bulkRows))
}

func TestImportAndExportBehindPgBouncer(t *testing.T) {
	t.Parallel()
	url, _ := startPgBouncer(t)
	env := feedtest.EnvFor(url, testenv.RedisURL())
	s := feedtest.Start(t, env) // its queries move the import from one pooled connection to the next
	importRows(t, env, "follows", "follower,followee", "reader-%d,ada")
	importRows(t, env, "posts", "id,author,created_at", "old-%d,ada,2020-01-01T00:00:00Z")
	s.Post("ada", "new")
	require.Len(t, s.Walk("reader-7", 200), bulkRows+1)

	export := feedtest.Run(t, env, "feedctl", "export")
	require.Zero(t, export.Code, export.Stderr)
	require.Equal(t, bulkRows, strings.Count(export.Stdout, `"old-`))
}

func TestABulkImportShowsThroughVarnish(t *testing.T) {
	t.Parallel()
	e, s := startEdge(t)
	e.hold("/v1/users/ada/posts", "/v1/users/bob/posts")
	importRows(t, feedtest.EnvFor(s.App.Config.DatabaseURL, s.App.Config.RedisURL), "posts", "id,author,created_at", "old-%d,ada,2020-01-01T00:00:00Z")
	e.await("/v1/users/ada/posts", containing(`"old-`))
	feedtest.Eventually(t, "the shared key to purge another author's page too", func() bool {
		return e.Must(http.StatusOK, http.MethodGet, "/v1/users/bob/posts", nil).Header.Get("X-Cache") == "MISS"
	})
}
