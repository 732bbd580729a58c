package table_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/table"
)

// These tests compare the reader with encoding/csv. To look for new failures:
//
//	go test ./internal/table -run '^$' -fuzz FuzzReadsWhatCSVWrites -fuzztime 30s

var (
	header     = []string{"first", "second", "third"}
	separators = []rune{',', ';', '\t', '|'}
)

func FuzzReadsWhatCSVWrites(f *testing.F) {
	for i, cell := range []string{
		"", "plain", " padded ", `a "b"`, `"`, "a,b;c\td|e", "a\nb", "a\r\nb\rc", "\n\n", "a\n# b\n", "a\nfirst,second,third\nb",
		"#golang", "# 1 fan", "NULL", `\N`, `\.`, "zoë", "a\n\ufeffb", "\x00", "--+--", "(2 rows)", `{"a":1}`,
	} {
		f.Add(cell, "b", "c", uint8(i), false)
		f.Add("a", cell, cell, uint8(i), true)
		f.Add("a", "b", cell, uint8(i), false)
	}
	f.Fuzz(func(t *testing.T, a, b, c string, pick uint8, crlf bool) {
		rows := [][]string{{a, b, c}, {"x", "y", "z"}, {c, a, b}}
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.Comma, w.UseCRLF = separators[int(pick)%len(separators)], crlf
		require.NoError(t, w.Write(header))
		require.NoError(t, w.WriteAll(rows))
		for _, row := range rows {
			if hasDocumentedDifference(row) {
				return
			}
			if crlf { // the writer then drops each CR within a cell
				for i := range row {
					row[i] = strings.ReplaceAll(row[i], "\r", "")
				}
			}
		}
		require.Equal(t, rows, readCells(t, file.String()), "%q", file.String())
	})
}

func FuzzAgreesWithCSVReader(f *testing.F) {
	for i, body := range []string{
		"", "a,b,c", "a,b,c\r\nd,e,f\r\n", "\n\na,,\n\n,,c\n", `"a ""b""","",c`, "\"a\n\nb\",\"c\r\nd\",e\n", " a , b , c \n",
		"#a,b,c\n", "a,\"b\n# c\",d\n", `"open,b,c`, `"a"x,b,c`, "a,b\n", "a,b,c,d\n", "a,b,c\rd,e,f", "zo\xeb,b,c",
	} {
		f.Add(body, uint8(0))
		f.Add(strings.ReplaceAll(body, ",", string(separators[i%len(separators)])), uint8(i))
	}
	f.Fuzz(func(t *testing.T, body string, pick uint8) {
		separator := separators[int(pick)%len(separators)]
		file := strings.Join(header, string(separator)) + "\n" + body
		strict := csv.NewReader(strings.NewReader(file))
		strict.Comma = separator
		want, err := strict.ReadAll()
		hasLoneCR := strings.Count(body, "\r") > strings.Count(body, "\r\n")
		if err != nil || hasLoneCR || slices.ContainsFunc(want[1:], hasDocumentedDifference) {
			_, _ = readRecords(file, textFields(), table.Options{}) // it must still not panic or hang
			return
		}
		got := readCells(t, file)
		for _, row := range got {
			for i := range row {
				row[i] = strings.ReplaceAll(row[i], "\r\n", "\n") // as csv.Reader does
			}
		}
		require.Equal(t, want[1:], got, "%q", file)
	})
}

// hasDocumentedDifference reports whether the package's documentation allows a row
// to be read differently than by encoding/csv.
func hasDocumentedDifference(row []string) bool {
	joined := strings.Join(row, ",")
	isBlank := strings.TrimSpace(strings.Join(row, "")) == ""
	// A first line such as `# a,"b` has too few cells to be told from a comment.
	afterMark := strings.TrimLeft(row[0], "#%/")
	isComment := afterMark != row[0] && strings.HasPrefix(afterMark, " ") && strings.ContainsAny(joined, "\r\n")
	isHeader := slices.EqualFunc(row, header, func(cell, name string) bool {
		letters := strings.FieldsFunc(cell, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		return strings.ToLower(strings.Join(letters, "")) == name
	})
	return isBlank || isComment || isHeader || slices.Contains(row, `\N`) ||
		strings.HasPrefix(row[0], "\ufeff") || !utf8.ValidString(joined)
}

func textFields() (fields []table.Field) {
	for _, name := range header {
		fields = append(fields, table.Field{Name: name, Type: table.Text, Required: true})
	}
	return fields
}

// readCells reads a file that has header, and no row to refuse.
func readCells(t *testing.T, file string) [][]string {
	records, err := readRecords(file, textFields(), table.Options{})
	require.NoError(t, err, "%q", file)
	rows := [][]string{}
	for _, r := range records {
		require.Empty(t, r.Refusal, "%q", file)
		rows = append(rows, []string{r.Cells[0].Text, r.Cells[1].Text, r.Cells[2].Text})
	}
	return rows
}
