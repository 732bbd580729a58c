package ops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/test/feedtest"
)

func TestBackfillWarmsOnlyTheCold(t *testing.T) {
	s := newSite(t)
	s.crowd(1100, 3) // more than a page of users
	want := s.Walk(reader(0), 50)

	require.Contains(t, s.run(0, "backfill", "--all", "--dry-run").Stdout, "would warm 1100, already warm 1,")
	require.Len(t, s.keys("t:*"), 1)
	result := s.run(0, "backfill", "--all")
	require.Contains(t, result.Stdout, "warmed 1100, already warm 1, unknown 0, failed 0")
	require.Empty(t, result.Stderr, "no bar without a terminal")
	page := s.Page(reader(1099), "", 50)
	require.Equal(t, "cache", page.Source)
	require.Equal(t, want, page.IDs())
	require.Contains(t, s.run(0, "backfill", "--all").Stdout, "warmed 0, already warm 1101,")
}

func TestBackfillOfNamedUsers(t *testing.T) {
	s := newSite(t)
	s.crowd(4, 200)
	s.Follow("a,b", "author")
	file := filepath.Join(t.TempDir(), "users.txt")
	require.NoError(t, os.WriteFile(file, []byte("reader0\nreader1\ntypo\nreader0\n"), 0o600))

	result := s.run(0, "backfill", "--file", file, "--user", "a,b", "--user", "reader1")
	require.Contains(t, result.Stdout, "warmed 3, already warm 0, unknown 1,")
	require.Contains(t, result.Stderr, `unknown user "typo"`)
	require.Len(t, s.keys("t:*"), 3)
	require.EqualValues(t, s.App.Timelines.InitialDepth(), s.entries("a,b"))

	piped := feedtest.Command(t, s.env, "backfill", "--file", "-", "--depth", "170")
	piped.Stdin = strings.NewReader("reader2")
	require.NoError(t, piped.Run())
	require.EqualValues(t, 170, s.entries("reader2"))
}

func TestBackfillOfActiveUsers(t *testing.T) {
	s := newSite(t)
	old := time.Now().Add(-100 * time.Hour)
	s.Create(feedtest.Object{"author": "historic", "created_at": old, "history": true})
	s.Create(feedtest.Object{"author": "late", "created_at": old})
	s.Create(feedtest.Object{"author": "lurker", "created_at": old, "history": true})
	s.Create(feedtest.Object{"author": "poster", "created_at": time.Now().Add(-time.Hour), "history": true})
	s.Page("lurker", "", 1)
	s.Stop() // saves the activity
	feedtest.Flush(t, s.App)

	require.Contains(t, s.run(0, "backfill", "--active-within", "72h").Stdout, "warmed 2,")
	s.key("t:lurker")
	s.key("t:poster")
	require.Contains(t, s.run(0, "backfill", "--active-within", "101h").Stdout, "warmed 2, already warm 2,")
}

func TestBackfillKeepsToItsRateAndResumesAfterAnInterrupt(t *testing.T) {
	s := newSite(t)
	s.crowd(30, 3)
	slow := feedtest.Command(t, s.env, "backfill", "--all", "--rate", "0.001")
	var out strings.Builder
	slow.Stdout, slow.Stderr = &out, &out
	require.NoError(t, slow.Start())
	feedtest.Eventually(t, "the first rebuild", func() bool { return len(s.keys("t:*")) > 0 })
	require.NoError(t, slow.Process.Signal(os.Interrupt))
	require.Error(t, slow.Wait())
	require.Contains(t, out.String(), "failed 0")
	require.Contains(t, out.String(), "interrupted")

	require.Contains(t, s.run(0, "backfill", "--all").Stdout, "warmed 30, already warm 1,")
}

func TestBackfillStopsWhenRedisIsDown(t *testing.T) {
	s := newSite(t)
	s.crowd(200, 1)
	s.env = s.env.With("REDIS_URL=unix://" + filepath.Join(t.TempDir(), "none"))
	result := s.run(1, "backfill", "--all")
	require.Contains(t, result.Stdout, "warmed 0,")
	require.Contains(t, result.Stderr, "failures in a row")
}

func TestBackfillRefusesBadFlags(t *testing.T) {
	env := feedtest.NewEnv(t)
	require.Zero(t, feedtest.Run(t, env, "feedctl", "migrate").Code)
	for args, cause := range map[string]string{
		"":                      "say whom to warm",
		"--all --user a":        "can't be used together",
		"--active-within 0s":    "--active-within must be positive",
		"--all --concurrency 0": "--concurrency is 0",
		"--all --rate=-1":       "--rate",
		"--all --depth 501":     "use 1 to 500",
		"--user ..":             "--user cannot be",
		"--file no-such-file":   "no-such-file",
	} {
		result := feedtest.Run(t, env, "backfill", strings.Fields(args)...)
		require.NotZero(t, result.Code, args)
		require.Contains(t, result.Stderr, cause, args)
	}
}

func TestReadUsers(t *testing.T) {
	const untidy = "\r\nzoë\r\n \t\r\n9007199254740993\r\na b"
	files := []string{untidy, "\ufeff" + untidy, strings.ReplaceAll(untidy, "\n", "") + "\r"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(untidy)
		require.NoError(t, err)
		files = append(files, wide)
	}
	for _, file := range files {
		ids, err := ops.ReadUsers(strings.NewReader(file))
		require.NoError(t, err)
		require.Equal(t, []feed.UserID{"zoë", "9007199254740993", "a b"}, ids)
	}

	for line, cause := range map[string]string{"zo\xeb": "not valid UTF-8", "a\tb": "contains a control", strings.Repeat("x", 1<<17): "far too long"} {
		_, err := ops.ReadUsers(strings.NewReader(fmt.Sprintf("ada\n\n%s\n", line)))
		require.ErrorContains(t, err, "line 3")
		require.ErrorContains(t, err, cause)
	}
}
