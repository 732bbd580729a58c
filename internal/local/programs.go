package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const installHint = "install it with the system's package manager (`make run` does), or set DATABASE_URL and REDIS_URL"

// usualFolders is where Debian, Fedora, Alpine and Homebrew put programs that
// may be missing from PATH.
var usualFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/opt/homebrew/bin",
	"/usr/local/bin",
	"/usr/bin",
}

// programs lists the programs with any of these names: those on PATH in its
// order, then those in the usual folders, newest version first.
func programs(names ...string) []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range usualFolders {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.Reverse(matches)
		folders = append(folders, matches...)
	}
	var found []string
	for _, folder := range folders {
		for _, name := range names {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

func findRedis() (string, error) {
	found := programs("redis-server", "valkey-server")
	if len(found) == 0 {
		return "", errors.New("neither redis-server nor valkey-server was found: " + installHint)
	}
	return found[0], nil
}

var majorVersion = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// findPostgres returns the folder of Postgres's programs. A database opens
// only under the major version that made it, so one that exists decides.
func findPostgres(ctx context.Context, data string) (string, error) {
	version, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	want := strings.TrimSpace(string(version))
	for _, path := range programs("postgres") {
		out, _ := exec.CommandContext(ctx, path, "--version").Output() // A broken copy matches nothing.
		if m := majorVersion.FindSubmatch(out); m != nil && (want == "" || want == string(m[1])) {
			path, err := filepath.EvalSymlinks(path)
			return filepath.Dir(path), err
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case want != "":
		return "", fmt.Errorf("%s was made by Postgres %s, which was not found: install it, or put its programs on PATH", data, want)
	}
	return "", errors.New("the postgres program was not found: " + installHint)
}
