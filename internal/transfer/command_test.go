package transfer_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

func TestAKilledImportFinishesWithNothingDoubled(t *testing.T) {
	env := feedtest.NewEnv(t)
	s := feedtest.Start(t, env)
	file := "author,created_at,text\n" + repeat(50_000, "a,2019-01-01,post %d\n")

	// It is given only half of the file, so it cannot finish before the kill.
	cmd := feedtest.Command(t, env, "feedctl", "import", "posts", "-")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(stdin, file[:len(file)/2])
	require.NoError(t, err)
	feedtest.Eventually(t, "a chunk", func() bool { return lastBulkLoad(t, s) > 0 })
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	sum, _ := load(t, s, "posts", file)
	assert.Positive(t, sum.Skipped)
	assert.Positive(t, sum.Applied)
	assert.Equal(t, 50_000, sum.Applied+sum.Skipped)

	path := filepath.Join(t.TempDir(), "all.jsonl.gz")
	assert.Contains(t, feedtest.Run(t, env, "feedctl", "export", path).Stdout, "exported 50000 rows")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestADryRunNamesRefusedRowsAndNeedsNoStores(t *testing.T) {
	path := filepath.Join(t.TempDir(), "posts.csv")
	require.NoError(t, os.WriteFile(path, []byte("creator,created_at\na,2019-01-01\nb,03/04/2019\n"), 0o600))
	result := feedtest.Run(t, nil, "feedctl", "import", "posts", path, "--dry-run", "--columns", "author=creator")
	assert.Equal(t, 1, result.Code)
	assert.True(t, strings.HasPrefix(result.Stderr, `line 3: post by "b": created_at`), result.Stderr)
	assert.Contains(t, result.Stdout, "dry run: read 2, valid 1, skipped 0, refused 1")
	assert.NotContains(t, result.Stdout, "applied")
	assert.Contains(t, result.Stdout, "read as UTC")

	result = feedtest.Run(t, nil, "feedctl", "import", "posts", path, "--dry-run", "--columns", "author=creator", "--json")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stdout, `{"dry_run":true,"valid":1,"read":2,"applied":0,"skipped":0,"refused":1,`)
}

func TestARepeatedCauseIsCountedAndEveryRowCanBeListed(t *testing.T) {
	path, list := filepath.Join(t.TempDir(), "posts.csv"), filepath.Join(t.TempDir(), "refused.txt")
	file := "id,author,created_at\n" + repeat(1000, "p%d,a,day %[1]d\n") + "q,,2019-01-01\n"
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	args := []string{"import", "posts", path, "--dry-run"}

	result := feedtest.Run(t, nil, "feedctl", args...)
	assert.Equal(t, 1, result.Code)
	assert.Equal(t, 5, strings.Count(result.Stderr, "is not a date"))
	assert.Contains(t, result.Stderr, `line 1002: post "q": author is missing`)
	assert.Contains(t, result.Stderr, "--refused FILE")
	assert.Contains(t, result.Stdout, `Refused 1000 like line 2: created_at "day 0" is not a date`)
	assert.Contains(t, result.Stdout, "Refused 1 like line 1002: author is missing")

	result = feedtest.Run(t, nil, "feedctl", append(args, "--json", "--refused", list)...)
	assert.Contains(t, result.Stdout, `"causes":[{"count":1000,"line":2,"message":"created_at `)
	listed, err := os.ReadFile(list)
	require.NoError(t, err)
	assert.Equal(t, 1001, strings.Count(string(listed), "\n"))
	assert.Contains(t, string(listed), `line 1001: post "p999": created_at "day 999"`)

	result = feedtest.Run(t, nil, "feedctl", append(args, "--refused", "-")...)
	assert.True(t, strings.HasPrefix(result.Stderr, string(listed)))

	result = feedtest.Run(t, nil, "feedctl", append(args, "--refused", path)...)
	assert.Contains(t, result.Stderr, "is the file to import")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, file, string(kept))
}

func TestAnImportUnderNohupOutlivesItsTerminal(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "nohup", feedtest.Binary(t, "feedctl"), "import", "follows", "-", "--dry-run")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	// This is more than a pipe holds, so the program is reading by the time it is written.
	rows := strings.Repeat("1 2\n", 50_000)
	_, err = io.WriteString(stdin, rows)
	require.NoError(t, err)
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	_, err = io.WriteString(stdin, rows)
	require.NoError(t, err)
	require.NoError(t, stdin.Close())
	require.NoError(t, cmd.Wait())
}
