package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// separators are in the order in which they are tried.
const separators = "\t,;| "

// layout is how a CSV file or an edge list is written.
type layout struct {
	separator   byte
	start       int      // the rows start at this line or later
	header      []string // normalized; nil if there is none
	width       int      // the number of cells in a row
	namedWidth  int      // the width without the header's empty cells at its end
	padded      bool     // a space follows each separator
	columns     []int    // by field
	assumptions []string // notes for the user
}

// errNotHeader means that a line lacks the name of a required column.
var errNotHeader = errors.New("the line is not the header")

// findLayout looks at a file's first lines for its header or, if it has none, its first row.
func findLayout(sample []line, fs fields, o Options) (layout, error) {
	rows := slices.DeleteFunc(slices.Clone(sample), func(l line) bool { return isComment(l.text) })
	byName := slices.ContainsFunc(fs, func(f field) bool { return f.needsColumn() && f.number == 0 })
	if byName && !o.NoHeader {
		if found, err := findHeader(sample, rows, fs); !errors.Is(err, errNotHeader) {
			return found, err
		}
	}
	if len(rows) == 0 {
		return layout{separator: ',', start: sample[len(sample)-1].number + 1}, nil
	}
	separator, rows := commonSeparator(rows)
	first := splitRow(rows[0], sample, separator)
	if o.NoHeader || (fs.isEdge() && (!byName || len(o.Columns) == 0) && isEdgeList(rows, separator)) {
		columns, err := fs.byPosition(len(first))
		return layout{
			separator: separator, start: rows[0].number, width: len(first), namedWidth: len(first), columns: columns,
			assumptions: []string{fmt.Sprintf("There is no header: line %d is the first row.", rows[0].number)},
		}, err
	}
	found, err := parseHeader(rows[0], separator, fs)
	if errors.Is(err, errNotHeader) {
		return layout{}, noHeaderError(rows[0], first, fs)
	}
	if byName { // the names are there, but with a separator that findHeader does not allow
		return layout{assumptions: found.assumptions}, noHeaderError(rows[0], first, fs)
	}
	found.assumptions = append(found.assumptions, fmt.Sprintf("Line %d is taken for the header; if it is a row, give --no-header.", rows[0].number))
	return found, err
}

// findHeader returns the layout of the first line that names the required columns.
// A header may be written as a comment, so it tries rows first and then the whole sample.
func findHeader(sample, rows []line, fs fields) (layout, error) {
	for _, l := range slices.Concat(rows, sample) {
		for _, separator := range headerSeparators(l, rows, fs) {
			if found, err := parseHeader(l, separator, fs); !errors.Is(err, errNotHeader) {
				return found, err
			}
		}
	}
	return layout{}, errNotHeader
}

// splitRow splits the row that starts at first, and may go on through the sample's later lines.
func splitRow(first line, sample []line, separator byte) []Cell {
	at := slices.Index(sample, first)
	cells, _ := splitCells(nil, first.text, separator, func() (string, bool) {
		if at++; at == len(sample) {
			return "", false
		}
		return sample[at].text, true
	})
	return cells
}

// headerSeparators lists what could separate the cells of a header. A comment must
// have as many cells as the rows, and only an edge list may use spaces, because
// otherwise any sentence that mentions the fields would pass for the header.
func headerSeparators(header line, rows []line, fs fields) []byte {
	if len(rows) > 0 && isComment(header.text) {
		separator, body := commonSeparator(rows)
		if header.number > body[0].number || len(splitLine(header.text[1:], separator)) != len(splitLine(body[0].text, separator)) {
			return nil
		}
		return []byte{separator}
	}
	if !fs.isEdge() || len(strings.Fields(header.text)) != 2 {
		return []byte(strings.TrimRight(separators, " "))
	}
	return []byte(separators)
}

// parseHeader returns the layout that l describes, or errNotHeader.
func parseHeader(l line, separator byte, fs fields) (layout, error) {
	cells := splitLine(strings.TrimLeft(l.text, "#%/"), separator)
	found := layout{separator: separator, start: l.number + 1, header: normalizeAll(cells), width: len(cells), padded: true}
	m := fs.match(found.header)
	if len(m.missing) > 0 {
		return layout{}, errNotHeader
	}
	written := make([]string, len(cells))
	for i, c := range cells {
		written[i] = c.Value()
	}
	if err := cmp.Or(m.ambiguous, fs.checkLookalikes(found.header, written, m.columns)); err != nil {
		return layout{}, fmt.Errorf("line %d: %w", l.number, err)
	}
	var ignored []string
	for i, c := range cells {
		found.padded = found.padded && (i == 0 || strings.HasPrefix(c.Text, " "))
		if !slices.Contains(m.columns, i) && c.Value() != "" {
			ignored = append(ignored, fmt.Sprintf("%.40q", c.Value()))
		}
	}
	found.columns, found.namedWidth = m.columns, max(len(trimEmpty(cells)), slices.Max(m.columns)+1)
	if len(ignored) > 0 {
		found.assumptions = []string{"Columns ignored: " + strings.Join(ignored, ", ") + "."}
	}
	return found, nil
}

func normalizeAll(cells []Cell) []string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = normalize(c.Text)
	}
	return names
}

// commonSeparator returns the first separator that splits most rows, and the
// rows from the first that it splits: those above are titles.
func commonSeparator(rows []line) (byte, []line) {
	for _, separator := range []byte(separators) {
		split := slices.DeleteFunc(slices.Clone(rows), func(l line) bool { return len(trimEmpty(splitLine(l.text, separator))) < 2 })
		if 2*len(split) > len(rows) {
			return separator, split
		}
	}
	return ',', rows
}

var usualHeading = regexp.MustCompile(`(?i)^(source|target|src|dst|from|to|user|node|id|follow(er|ee|ed|ing))([_.]?(user|node|id))*[_.]?[012ab]?$`)

// isEdgeList reports whether the first of rows is two ids rather than an unknown header.
func isEdgeList(rows []line, separator byte) bool {
	both := func(l line, holds func(string) bool) bool {
		cells := trimEmpty(splitLine(l.text, separator))
		return len(cells) == 2 && holds(cells[0].Value()) && holds(cells[1].Value())
	}
	if len(rows) > 1 && both(rows[1], allDigits) {
		return both(rows[0], allDigits)
	}
	if both(rows[0], usualHeading.MatchString) && (len(rows) == 1 || !both(rows[1], usualHeading.MatchString)) {
		return false
	}
	// Check the second row too, or the header user1,user2 above ada,bob would pass for a row.
	likeID := func(s string) bool { return separator == ' ' || strings.ContainsFunc(s, unicode.IsDigit) }
	return both(rows[0], likeID) && (len(rows) == 1 || both(rows[1], likeID))
}

func allDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// noHeaderError explains why l, the first row, is not a usable header.
func noHeaderError(l line, cells []Cell, fs fields) error {
	if strings.ContainsRune(l.text, 0) {
		return errors.New("the file is not UTF-8 text: save it as CSV in UTF-8, or name its encoding, as in --encoding utf-16le")
	}
	missing := fs.match(normalizeAll(cells)).missing
	if len(missing) == 0 {
		return fmt.Errorf("line %d: separate the columns with commas, semicolons, tabs or bars", l.number)
	}
	return fmt.Errorf("line %d, %.200q, has no column for %s: name the columns, as in --columns %s=NAME, or give --no-header if it is a row",
		l.number, strings.TrimSpace(l.text), strings.Join(missing, " or "), missing[0])
}
