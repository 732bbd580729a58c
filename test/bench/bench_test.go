package bench

import (
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) {
	ServeBaselinesIfAsked()
	os.Exit(m.Run())
}

// The figures of so small a run mean nothing, but its checks of pages and statuses hold.
func TestEveryScenarioRuns(t *testing.T) {
	files := t.TempDir()
	opts := Options{
		Scale: 0.001, Rounds: 1, Dir: testenv.Dir(t),
		Graph: filepath.Join(files, "ring.txt"), Out: filepath.Join(files, "results.md"),
	}
	ring := "# a comment\r\n"
	for i := range 300 {
		ring += fmt.Sprintf("u%d\tu%d\r\n", i, (i+1)%300)
	}
	require.NoError(t, os.WriteFile(opts.Graph, []byte(ring), 0o600))
	require.NoError(t, Run(t.Context(), opts, t.Output()))

	results, err := os.ReadFile(opts.Out)
	require.NoError(t, err)
	for _, want := range []string{"(results.svg)", "| Page from Redis, graph data, against textbook |", "| Evict all |", "--scale 0.001", "| Hardware |"} {
		assert.Contains(t, string(results), want)
	}
	assert.NotRegexp(t, `NaN|Inf|%!`, string(results))
	assert.NotContains(t, string(results), files)
	chart, err := os.ReadFile(filepath.Join(files, "results.svg"))
	require.NoError(t, err)
	var svg struct {
		Rects []struct{} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal(chart, &svg))
	assert.Len(t, svg.Rects, 1+3*(len(readPaths)+len(rivals)))

	// The scenarios that wrote have left the data as it was, or these pages would be wrong.
	var printed strings.Builder
	opts.Only, opts.Profile = []string{"follows"}, files
	require.NoError(t, Run(t.Context(), opts, &printed))
	assert.NotContains(t, printed.String(), "loading")
	profile, err := os.Open(filepath.Join(files, "follows-lab.pprof"))
	require.NoError(t, err)
	defer profile.Close()
	unzipped, err := gzip.NewReader(profile)
	require.NoError(t, err)
	whole, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	assert.Contains(t, string(whole), "nanoseconds")
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string]Options{
		`--only has "wram"`: {Scale: 1, Rounds: 1, Only: []string{"wram"}},
		"--scale is 0":      {Rounds: 1},
		"--rounds is 0":     {Scale: 1},
		"--out is a.svg":    {Scale: 1, Rounds: 1, Out: "a.svg"},
	} {
		assert.ErrorContains(t, Run(t.Context(), opts, io.Discard), want)
	}
}
