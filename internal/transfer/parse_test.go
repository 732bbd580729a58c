package transfer

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/table"
)

// read describes each row of a file on a line.
func read(file string, o Options) (rows []string, err error) {
	err = parse(strings.NewReader(file), o, new([]string), func(r row) error {
		if r.refusal != nil {
			rows = append(rows, fmt.Sprintf("line %d: %s", r.Line, r.refusal))
			return nil
		}
		switch w := r.write.(type) {
		case *feed.ImportPost:
			text := ""
			if w.Text != nil {
				text = *w.Text
			}
			edited := ""
			if w.EditedAt != nil {
				edited = " edited " + w.EditedAt.Format(time.RFC3339Nano)
			}
			rows = append(rows, fmt.Sprintf("%s %s %s %q%s", w.ID, w.Author, w.CreatedAt.Format(time.RFC3339Nano), text, edited))
		case *feed.Relate:
			rows = append(rows, fmt.Sprintf("%s>%s", w.User, w.Target))
		}
		return nil
	})
	return rows, err
}

func zip(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestUntidyFilesReadAsCleanOnes(t *testing.T) {
	const header, body = "id,author,created_at,text\n", "9007199254740993,zoë,2019-04-03T10:30:00Z,\"a \"\"b\"\"\n\n# c\"\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(header + body)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean":                  header + body,
		"semicolons":             strings.ReplaceAll(header+body, ",", ";"),
		"tabs":                   strings.ReplaceAll(header+body, ",", "\t"),
		"bars":                   strings.ReplaceAll(header+body, ",", "|"),
		"padding":                strings.ReplaceAll(header+body, ",", ", "),
		"CRLF":                   strings.ReplaceAll(header+body, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(header+body, "\n", "\r"),
		"BOM":                    "\ufeff" + header + body,
		"UTF-16":                 utf16,
		"gzip":                   zip(t, header+body),
		"header case":            "ID, Author Id ,Created At,TEXT\n" + body,
		"header ends in a comma": strings.Replace(header, "\n", ",\n", 1) + body,
		"unnamed extra":          strings.Replace(header, "\n", ",\n", 1) + strings.TrimSuffix(body, "\n") + ",a note\n",
		"extra":                  "likes," + header + "7," + body,
		"titles":                 "Posts, all\n\n# it's \"odd\n" + header + ",,,\n\n" + body + "# done\n" + header,
		"JSON Lines":             "\n" + `{"ID":9007199254740993,"author":"zoë","createdAt":1554287400,"text":"a \"b\"\n\n# c","data":null,"x":[]}`,
	} {
		rows, err := read(file, Options{Kind: Posts})
		require.NoError(t, err, name)
		assert.Equal(t, []string{`9007199254740993 zoë 2019-04-03T10:30:00Z "a \"b\"\n\n# c"`}, rows, name)
	}
}

func TestEdgeListsAndColumns(t *testing.T) {
	for file, o := range map[string]Options{
		"# Graph\r\n# From\tTo\r\n1\t2\r\n3\t4\r\n": {},
		"1  2\n3 4":                     {},
		"followee,follower\n2,1\n4,3\n": {},
		"P.id|P.id|at\n1|2|x\n3|4|y\n":  {Columns: []string{"follower=P.id", "followee=P.id"}},
		"P.id|P.id\n2|1\n4|3\n":         {Columns: []string{"follower=2", "followee=1"}},
		" follower | followee \n---+---\n 1 | 2\n 3 | 4\n(2 rows)\n": {},
		"follower followee\n1 2\n3 4\n(2 rows)\n":                    {},
		"1,2,x\n3,4,y\n": {NoHeader: true},
	} {
		o.Kind = Follows
		rows, err := read(file, o)
		require.NoError(t, err, file)
		assert.Equal(t, []string{"1>2", "3>4"}, rows, file)
	}
	rows, err := read("user,target\n#golang,zo\xeb\n", Options{Kind: Mutes, Encoding: "windows-1252"})
	require.NoError(t, err)
	assert.Equal(t, []string{"#golang>zoë"}, rows)
}

func TestABadRowCostsOnlyItself(t *testing.T) {
	for bad, cause := range map[string]string{
		"5.70306E+17,b": "spreadsheet", "a,1042.0": "formatted as a number", "zo\xeb,b": "--encoding",
		"a,": "followee is missing", "a,NULL": "in quotes", "a,#N/A": "in quotes", "a,b,c": "3 cells", `"a,b`: "not closed", `"a"x,b`: "closing quote",
	} {
		rows, err := read("follower,followee\n"+bad+"\nc,d\n", Options{Kind: Follows})
		require.NoError(t, err)
		require.Len(t, rows, 2, bad)
		assert.Regexp(t, "^line 2: .*"+cause, rows[0])
		assert.Equal(t, "c>d", rows[1])
	}
}

func TestUnreadableFilesNameTheFix(t *testing.T) {
	for file, fix := range map[string]string{
		"source,target\nada,bob\n": "--columns follower=NAME", "src dst\n1 2\n": "--no-header", "a\x00,\x00b\x00": "--encoding",
		"follower,follower,followee\n": "same name", strings.Repeat("x", table.MaxRowBytes+1): "1 MiB", "\n": "is empty",
		"user1,user2\nada,bob\n": "--columns follower=NAME", "user1,user2\nu7,u8\n": "--columns", "source target\nada bob\n": "--columns",
		"PK\x03\x04\x14\x00": "workbook",
	} {
		_, err := read(file, Options{Kind: Follows})
		assert.ErrorContains(t, err, fix)
	}
	_, err := read(`{"type":"feedline_export","version":1}`, Options{Kind: All})
	assert.ErrorContains(t, err, "cut short")
	_, err = read(`{"type":"feedline_export","version":1}`+"\n"+`{"type":"end","rows":2}`, Options{Kind: All})
	assert.ErrorContains(t, err, "written with 2 rows, and has 0")
	_, err = read(" author | created_at | text\n--+--+--\n a | 2019-04-03 | one +\n", Options{Kind: Posts})
	assert.ErrorContains(t, err, "psql --csv")
	_, err = read("author,created_at,in_reply_to_id\n", Options{Kind: Posts})
	assert.ErrorContains(t, err, `--columns reply_to="in_reply_to_id"`)
	_, err = read("", Options{Kind: All, Columns: []string{"author=creator"}})
	assert.ErrorContains(t, err, "leave out --columns")
}

func TestACutGzipFileGivesNoCutRow(t *testing.T) {
	var file strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&file, "%d %d0000000\n", i, i*7919)
	}
	zipped := zip(t, file.String())
	rows, err := read(zipped[:len(zipped)/2], Options{Kind: Follows})
	require.ErrorContains(t, err, "damaged")
	last := len(rows) - 1
	assert.Equal(t, fmt.Sprintf("%d>%d0000000", last, last*7919), rows[last])
}

func TestDates(t *testing.T) {
	const want = "2019-04-03T10:30:00Z"
	paris := Options{Timezone: "Europe/Paris"}
	for _, c := range []struct {
		dates, want string // the first date is judged
		o           Options
	}{
		{"2019-04-03 12:30:00+02", want, Options{}}, {"2019-04-03 16:00:00+05:30", want, Options{}},
		{"2019-04-03 10:30:00", want, Options{}}, {"2019-04-03T10:30:00.000+0000", want, Options{}},
		{"1554287400", want, paris}, {"1554287400000", want, Options{}}, {"2019-04-03 12:30", want, paris},
		{"03/04/2019 10:30|25/04/2019", want, Options{}}, {"4/3/2019 10:30 AM|4/25/2019", want, Options{}},
		{"03.04.19 10:30", want, Options{TimeFormat: "day-first"}}, {"201904031030", want, Options{TimeFormat: "%Y%m%d%H%M"}},
		{"03/04/2019", "--time-format", Options{}}, {"03/04/2019|25/04/2019|04/25/2019", "--time-format", Options{}},
		{"20190403", "unclear", Options{}}, {"2019-02-30", "not a date", Options{}}, {"2019-04-03 10:30 CST", "not a date", Options{}},
		{"2019-10-27 02:30", "came twice", paris}, {"2019-03-31 02:30", "never came", paris}, {"2999-01-01", "future", Options{}},
	} {
		c.o.Kind = Posts
		rows, err := read("author,created_at\na,"+strings.ReplaceAll(c.dates, "|", "\na,"), c.o)
		require.NoError(t, err)
		assert.Contains(t, rows[0], c.want, c.dates)
	}
}

func TestWhatIsSkippedIsNoted(t *testing.T) {
	const object = `{"author":"a","created_at":1554287400,"content":"hello"}`
	for _, c := range []struct {
		file, note string
		columns    []string
	}{
		{object, `Keys ignored: ["content"].`, nil},
		{object, "--columns gives for text", []string{"text=contnet"}},
		{"author,created_at\na,1554287400\n# b,1554287400\n", "comments (1, from line 3)", nil},
	} {
		summary, err := Check(t.Context(), strings.NewReader(c.file), Options{Kind: Posts, Columns: c.columns})
		require.NoError(t, err)
		assert.Contains(t, strings.Join(summary.Notes, "\n"), c.note)
	}
}

func TestTextMayBeginAsACommentDoes(t *testing.T) {
	rows, err := read("text,id,author,created_at\n# 1 fan,p,a,2019-04-03\n# the end\n", Options{Kind: Posts})
	require.NoError(t, err)
	assert.Equal(t, []string{`p a 2019-04-03T00:00:00Z "# 1 fan"`}, rows)
}

func TestAFirstRowWithoutAHeaderMaySpanLines(t *testing.T) {
	rows, err := read("p,a,2019-04-03,\"two\nlines\"\nq,a,2019-04-03,one\n", Options{Kind: Posts, NoHeader: true})
	require.NoError(t, err)
	assert.Equal(t, []string{`p a 2019-04-03T00:00:00Z "two\nlines"`, `q a 2019-04-03T00:00:00Z "one"`}, rows)
}

func TestAnUnquotedSeparatorIsRefusedWhateverTheLinesEndIn(t *testing.T) {
	rows, err := read("id,author,created_at,text,\nq,a,2019-04-03,one, two\n", Options{Kind: Posts})
	require.NoError(t, err)
	assert.Contains(t, rows[0], "5 cells, not 4")
	for _, ends := range [][2]string{{"", ""}, {",", ""}, {"", ","}, {",", ","}} {
		rows, err := read(fmt.Sprintf("id,author,created_at,text%s\np,a,2019-04-03,one%s\nq,a,2019-04-03,one, two%[2]s\n", ends[0], ends[1]), Options{Kind: Posts})
		require.NoError(t, err)
		assert.Equal(t, `p a 2019-04-03T00:00:00Z "one"`, rows[0], ends)
		assert.Contains(t, rows[1], "quote any cell", ends)
	}
}

func TestNULLIsTextUnlessItsRowShowsOtherwise(t *testing.T) {
	for cells, text := range map[string]string{"NULL,,": "NULL", `"NULL",NULL,NULL`: "NULL", "NULL,{},NULL": "", "NULL,,q": ""} {
		rows, err := read("id,author,created_at,text,data,repost_of\np,a,2019-04-03,"+cells, Options{Kind: Posts})
		require.NoError(t, err)
		assert.Equal(t, []string{fmt.Sprintf("p a 2019-04-03T00:00:00Z %q", text)}, rows, cells)
	}
}

func TestLineEndsInTextAreKeptUnlessTheyAreTheFilesOwn(t *testing.T) {
	for rowEnd, text := range map[string]string{"\n": "a\r\nb\rc\nd", "\r\n": "a\nb\rc\nd"} {
		rows, err := read("id,author,created_at,text"+rowEnd+"p,a,2019-04-03,\"a\r\nb\rc\nd\"", Options{Kind: Posts})
		require.NoError(t, err)
		assert.Equal(t, []string{fmt.Sprintf("p a 2019-04-03T00:00:00Z %q", text)}, rows)
	}
}

func TestALikelyIDOrTextIsNotDroppedUnasked(t *testing.T) {
	for _, file := range []string{
		"post_id,author,created_at,Body\np,a,2019-04-03,hi\n",
		`{"post_id":"p","author":"a","created_at":"2019-04-03","Body":"hi"}`,
	} {
		for columns, want := range map[string]string{
			"text=body": `--columns id="post_id"`, "id=postid": `--columns text="Body"`,
			"id=postid text=body": `p a 2019-04-03T00:00:00Z "hi"`, "id=post_id text=": `p a 2019-04-03T00:00:00Z ""`,
		} {
			rows, err := read(file, Options{Kind: Posts, Columns: strings.Fields(columns)})
			assert.Contains(t, fmt.Sprint(rows, err), want, file)
		}
	}
}

func TestHalfASurrogatePairIsRefused(t *testing.T) {
	const row = `{"id":"p","author":"a","created_at":"2019-04-03","text":"%s"}` + "\n"
	rows, err := read(fmt.Sprintf(row+row, `cut \ud83d`, `\ufffd\uD83D\uDE00\\ud83d`), Options{Kind: Posts})
	require.NoError(t, err)
	assert.Contains(t, rows[0], "half a surrogate pair")
	assert.Contains(t, rows[1], "\ufffd😀")
}

func TestRowsBelowTooManyCommentsAreRefused(t *testing.T) {
	comments := strings.Repeat("# a comment\n", 100)
	rows, err := read(comments+"1 2\n", Options{Kind: Follows})
	require.NoError(t, err)
	require.Len(t, rows, 1)
	assert.Contains(t, rows[0], "line 101: the file starts with 100 or more lines of comments")
}
