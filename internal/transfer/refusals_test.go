package transfer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// check makes a dry run, and returns its refusals as they are printed.
func check(t *testing.T, kind Kind, file string) (summary Summary, refusals []string) {
	t.Helper()
	summary, err := Check(t.Context(), strings.NewReader(file), Options{Kind: kind, Refused: func(r Refusal) { refusals = append(refusals, r.String()) }})
	require.NoError(t, err, file)
	return summary, refusals
}

func TestARefusalNamesItsRow(t *testing.T) {
	const posts = "id,author,created_at,text\n"
	exported := func(line string) string {
		return `{"type":"feedline_export","version":1}` + "\n" + line + "\n" + `{"type":"end"}`
	}
	for _, c := range []struct {
		kind       Kind
		file, want string
	}{
		{Posts, posts + "p,a,soon,hi", `line 2: post "p": created_at "soon"`},
		{Posts, posts + ",a,soon,hi", `line 2: post by "a": created_at "soon"`},
		{Posts, posts + "p,a,03/04/2019,hi", `line 2: post "p": created_at "03/04/2019"`},
		{Posts, posts + "p,a,2019-04-03,one, two", `line 2: post "p": the row has 5 cells`},
		{Posts, posts + `p,a,2019-04-03,"open`, `line 2: post "p": a quoted cell`},
		{Posts, posts + `"p"q,a,2019-04-03,hi`, `line 2: a cell goes on`},
		{Posts, posts + "p,a,2019-04-03,zo\xeb", `line 2: post "p": the row is not valid UTF-8`},
		{Posts, posts + "\x1b[2J\u202e,a,2019-04-03,hi", `line 2: post "\x1b[2J\u202e": id contains a control`},
		{Posts, posts + strings.Repeat("x", 5000) + ",a,2019-04-03,hi", `line 2: post "` + strings.Repeat("x", 40) + `"...: id is 5000 bytes`},
		{Posts, "text,id,author,created_at\none, two,p,a,2019-04-03", `line 2: the row has 5 cells`},
		{Posts, `{"author":true,"id":7}`, `line 1: post "7": author is "true"`},
		{Posts, `{"id":"p","author":"a","body":"hi"}`, `line 1: post "p": there is no text`},
		{Posts, `{"id":"p","author":"a","text":"cut`, `line 1: post "p": the row is not one valid JSON object`},
		{Posts, `{"author":"a","id":12`, `line 1: post by "a": the row is not one valid JSON object`},
		{Follows, "follower,followee\na,1042.0", `line 2: follower "a", followee "1042.0": followee`},
		{Follows, "follower,followee\na,b,c", `line 2: follower "a", followee "b": the row has 3 cells`},
		{Blocks, "user,target\n,b", `line 2: target "b": user is missing`},
		{All, exported(`{"type":"post","created_at":"soon","id":"p"}`), `line 2: post "p": the row is not one valid JSON object`},
		{All, exported(`{"type":"post","id":"p","author":""}`), `line 2: post "p": author is missing`},
		{All, exported(`{"type":"mute","user":"a","target":".."}`), `line 2: user "a", target "..": target cannot`},
		{All, exported(`{"type":"reader","user":"a","marker":-1}`), `line 2: user "a": marker is negative`},
	} {
		_, refusals := check(t, c.kind, c.file)
		require.Len(t, refusals, 1, c.file)
		assert.Equal(t, c.want, refusals[0][:min(len(c.want), len(refusals[0]))])
	}
}

func TestCausesThatDifferOnlyByAValueAreOneKind(t *testing.T) {
	summary, _ := check(t, Posts, `{"author":"a","created_at":"soon"}
{"author":"a","created_at":"it's \"late\" \\"}
{"author":"a","created_at":"2019-04-03","edited_at":"soon"}
{"author":"`+strings.Repeat("a", 300)+`"}
{"author":"`+strings.Repeat("a", 4000)+`"}
{"author":x}
{"author":'a'}
{"author":\}
{"author":"C:\users"}
{"author":"C:\unix\\"}`)
	var counts []string
	for _, c := range summary.Causes {
		counts = append(counts, fmt.Sprintf("%d from %s", c.Count, c.Place))
	}
	assert.Equal(t, []string{"2 from line 1", "1 from line 3", "2 from line 4", "3 from line 6", "2 from line 9"}, counts)
}

func TestCausesAreBounded(t *testing.T) {
	counted := newTally(Options{})
	for i := range maxCauses + 20 {
		counted.countCause(Place{Line: i}, strings.Repeat("x", i))
	}
	assert.Len(t, counted.causes, maxCauses)
	assert.Equal(t, []Cause{{Count: 20, Line: maxCauses, Message: otherCauses}}, counted.Causes[maxCauses:])
}
