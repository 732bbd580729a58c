package transfer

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

// layout is how a table is written.
type layout struct {
	separator byte
	start     int      // the line of the first row, or one before it
	header    []string // folded; nil if there is none
	width     int
	named     int   // the width without the header's empty cells at its end
	padded    bool  // a space follows each separator
	columns   []int // by field
}

// has reports whether the table has a column for a post's field.
func (l layout) has(field int) bool { return field < len(l.columns) && l.columns[field] != absent }

// findLayout looks at a file's first lines for its header or, failing that, its first row.
func findLayout(sample []line, fs fields, o Options, notes *[]string) (layout, error) {
	rows := slices.DeleteFunc(slices.Clone(sample), func(l line) bool { return isComment(l.text) })
	byName := slices.ContainsFunc(fs, func(f field) bool { return f.required() && f.number == 0 })
	if byName && !o.NoHeader {
		// A header may itself be written as a comment, but a plain one comes first.
		for _, candidates := range [][]line{rows, sample} {
			for _, l := range candidates {
				for _, separator := range separatorsOf(l, rows, o.Kind) {
					if found, ok, err := asHeader(l, separator, fs, notes); ok {
						return found, err
					}
				}
			}
		}
	}
	if len(rows) == 0 {
		return layout{separator: ',', start: sample[len(sample)-1].number + 1}, nil
	}
	separator, rows := commonSeparator(rows)
	first := splitRow(rows[0], sample, separator)
	if o.NoHeader || (o.Kind != Posts && (!byName || len(o.Columns) == 0) && isEdgeList(rows, separator)) {
		columns, err := fs.byPosition(len(first))
		*notes = append(*notes, fmt.Sprintf("There is no header: line %d is the first row.", rows[0].number))
		return layout{separator: separator, start: rows[0].number, width: len(first), named: len(first), columns: columns}, err
	}
	if found, ok, err := asHeader(rows[0], separator, fs, notes); ok && !byName {
		*notes = append(*notes, fmt.Sprintf("Line %d is taken for the header; if it is a row, give --no-header.", rows[0].number))
		return found, err
	}
	return layout{}, noHeader(rows[0], first, fs)
}

// splitRow splits the row that starts at first, and may go on through the sample's later lines.
func splitRow(first line, sample []line, separator byte) []cell {
	at := slices.Index(sample, first)
	cells, _ := splitCells(nil, first.text, separator, func() (string, bool) {
		if at++; at == len(sample) {
			return "", false
		}
		return sample[at].text, true
	})
	return cells
}

// separatorsOf lists what could separate the cells of a header. Blanks and comments
// count only if the rows agree, or any sentence that names the fields would do.
func separatorsOf(header line, rows []line, kind Kind) []byte {
	if len(rows) > 0 && isComment(header.text) {
		separator, table := commonSeparator(rows)
		if header.number > table[0].number || len(splitLine(header.text[1:], separator)) != len(splitLine(table[0].text, separator)) {
			return nil
		}
		return []byte{separator}
	}
	if kind == Posts || len(strings.Fields(header.text)) != 2 {
		return []byte(strings.TrimRight(separators, " "))
	}
	return []byte(separators)
}

func asHeader(l line, separator byte, fs fields, notes *[]string) (found layout, ok bool, err error) {
	cells := splitLine(strings.TrimLeft(l.text, "#%/"), separator)
	found = layout{separator: separator, start: l.number + 1, header: folded(cells), width: len(cells), padded: true}
	columns, missing, err := fs.locate(found.header)
	if len(missing) > 0 {
		return layout{}, false, nil
	}
	written := make([]string, len(cells))
	for i, c := range cells {
		written[i] = c.value()
	}
	if err := cmp.Or(err, fs.overlooked(found.header, written, columns)); err != nil {
		return layout{}, true, fmt.Errorf("line %d: %w", l.number, err)
	}
	var ignored []string
	for i, c := range cells {
		found.padded = found.padded && (i == 0 || strings.HasPrefix(c.Text, " "))
		if !slices.Contains(columns, i) && c.value() != "" {
			ignored = append(ignored, fmt.Sprintf("%.40q", c.value()))
		}
	}
	if found.columns, found.named = columns, max(len(filled(cells)), slices.Max(columns)+1); len(ignored) > 0 {
		*notes = append(*notes, "Columns ignored: "+strings.Join(ignored, ", ")+".")
	}
	return found, true, nil
}

func folded(cells []cell) []string {
	names := make([]string, len(cells))
	for i, c := range cells {
		names[i] = fold(c.Text)
	}
	return names
}

// commonSeparator returns the first separator that splits most rows, and the
// rows from the first that it splits: those above are titles.
func commonSeparator(rows []line) (byte, []line) {
	for _, separator := range []byte(separators) {
		split := slices.DeleteFunc(slices.Clone(rows), func(l line) bool { return len(filled(splitLine(l.text, separator))) < 2 })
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
		cells := filled(splitLine(l.text, separator))
		return len(cells) == 2 && holds(cells[0].value()) && holds(cells[1].value())
	}
	if len(rows) > 1 && both(rows[1], allDigits) {
		return both(rows[0], allDigits)
	}
	if both(rows[0], usualHeading.MatchString) && (len(rows) == 1 || !both(rows[1], usualHeading.MatchString)) {
		return false
	}
	// The second row must agree, or user1,user2 above ada,bob would be a follow.
	likeID := func(s string) bool { return separator == ' ' || strings.ContainsFunc(s, unicode.IsDigit) }
	return both(rows[0], likeID) && (len(rows) == 1 || both(rows[1], likeID))
}

func allDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

func noHeader(l line, cells []cell, fs fields) error {
	if strings.ContainsRune(l.text, 0) {
		return errors.New("the file is not UTF-8 text: save it as CSV in UTF-8, or name its encoding, as in --encoding utf-16le")
	}
	_, missing, _ := fs.locate(folded(cells))
	if len(missing) == 0 {
		return fmt.Errorf("line %d: separate the columns with commas, semicolons, tabs or bars", l.number)
	}
	return fmt.Errorf("line %d, %.200q, has no column for %s: name the columns, as in --columns %s=NAME, or give --no-header if it is a row",
		l.number, strings.TrimSpace(l.text), strings.Join(missing, " or "), missing[0])
}
