package transfer

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/table"
)

const (
	aFollowsB = `{"follower":"a","followee":"b"}`
	cFollowsD = `{"follower":"c","followee":"d"}`
)

func pretty(text string) string {
	return strings.NewReplacer("[", "[\n", "{", "{\n  ", ",", ",\n  ", ":", ": ", "}", "\n}", "]", "\n]\n").Replace(text)
}

func TestJSONNeedNotBeOneRowToALine(t *testing.T) {
	const array = "[" + aFollowsB + "," + cFollowsD + "]"
	for name, file := range map[string]string{
		"one line":       array,
		"pretty":         pretty(array),
		"BOM and gzip":   zip(t, "\ufeff \n"+array),
		"comments above": "// follows\n# all\n" + array,
		"joined":         "[" + aFollowsB + "]\n[]\n[" + cFollowsD + "]\n",
		"pretty objects": pretty(aFollowsB + "\n" + cFollowsD),
		"a table":        "[Follows]\nfollower,followee\na,b\nc,d\n",
	} {
		rows, err := read(file, Options{Kind: Follows})
		require.NoError(t, err, name)
		assert.Equal(t, []string{"a>b", "c>d"}, rows, name)
	}
	rows, err := read("[ ]\n", Options{Kind: Follows})
	require.NoError(t, err)
	assert.Empty(t, rows)
}

func TestARefusedItemCanBeFound(t *testing.T) {
	const array = "[" + aFollowsB + `,{"follower":"x"},` + cFollowsD + "]"
	for file, place := range map[string]string{
		array:                   "line 1, item 2",
		"# follows\n\n" + array: "line 3, item 2",
		pretty(array):           "line 6, item 2",
		strings.ReplaceAll(pretty(array), "\n", "\r\n"):           "line 6, item 2",
		pretty(aFollowsB + "\n" + `{"follower":"x"}` + cFollowsD): "line 5",
	} {
		summary, refusals := check(t, Follows, file)
		assert.Equal(t, 2, *summary.Valid)
		require.Len(t, refusals, 1)
		assert.Contains(t, refusals[0], place+`: follower "x": followee is missing`)
	}
}

func TestAnItemThatIsNoRowCostsOnlyItself(t *testing.T) {
	summary, refusals := check(t, Follows, "[null,7,[1,2],{\"follower\":\"zo\xeb\"},"+aFollowsB+"]")
	assert.Equal(t, 1, *summary.Valid)
	assert.Len(t, refusals, 4)
}

func TestABrokenLineOfJSONLinesCostsOnlyItself(t *testing.T) {
	summary, refusals := check(t, Follows, `{"follower":"x",`+"\n"+aFollowsB+"\n[\n"+cFollowsD)
	assert.Equal(t, 2, *summary.Valid)
	assert.Len(t, refusals, 2)
}

func TestABrokenArrayNamesItsFault(t *testing.T) {
	for rest, fault := range map[string]string{
		"":                       "cut short at line 1, item 2",
		",\n":                    "cut short at line 2, item 2",
		",\n" + `{"follower":"c`: "cut short at line 2, item 2",
		"\n" + cFollowsD + "]":   "broken at line 2, item 2",
		",\n{follower:1}]":       "broken at line 2, item 2",
		",\n]":                   "line 2: remove the comma",
		"}":                      "broken at line 1, item 2",
		"]\n\n" + cFollowsD:      "follows the closing ]",
		`,"` + strings.Repeat("x", table.MaxRowBytes) + `"]`: "line 1, item 2 is longer than 1 MiB",
	} {
		rows, err := read("["+aFollowsB+rest, Options{Kind: Follows})
		assert.ErrorContains(t, err, fault)
		assert.Equal(t, []string{"a>b"}, rows, fault)
	}
	zipped := zip(t, "["+aFollowsB+"]")
	_, err := read(zipped[:len(zipped)-4], Options{Kind: Follows})
	assert.ErrorContains(t, err, "damaged")
	_, err = read(pretty(`[{"type":"feedline_export","version":1},{"type":"follow","user":"a","target":"b"}]`), Options{Kind: Blocks})
	assert.ErrorContains(t, err, "import all")
}

func TestAnArrayIsReadAnItemAtATime(t *testing.T) {
	const items = 100_000
	file := strings.NewReader("[" + strings.Repeat(aFollowsB+",", items-1) + aFollowsB + "]")
	var rows, furthestAhead int64
	err := parse(file, Options{Kind: Follows}, new([]string), func(row) error {
		rows++
		offset, err := file.Seek(0, io.SeekCurrent)
		furthestAhead = max(furthestAhead, offset-rows*int64(len(aFollowsB+",")))
		return err
	})
	require.NoError(t, err)
	assert.EqualValues(t, items, rows)
	assert.Less(t, furthestAhead, int64(table.MaxRowBytes))
}
