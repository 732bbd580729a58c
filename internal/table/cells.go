package table

import (
	"errors"
	"strings"
)

// Rows are split here and not by encoding/csv because of these two errors. After a
// stray quote, encoding/csv may read the rest of the file into memory as one cell,
// and lose every row in it.
var (
	errOpenQuote  = errors.New(`a quoted cell is not closed: end it with ", and double each " within it`)
	errAfterQuote = errors.New(`a cell goes on after its closing quote: quote the whole cell, and double each " within it`)
)

// splitCells splits the row that starts with text, as RFC 4180 does, except that
// a quote within an unquoted cell is just a character. more supplies the later
// lines of a quoted cell. A space as separator stands for any run of blanks.
func splitCells(cells []Cell, text string, separator byte, more func() (string, bool)) ([]Cell, error) {
	if separator == ' ' {
		for field := range strings.FieldsSeq(text) {
			cells = append(cells, Cell{Text: field})
		}
		return cells, nil
	}
	for {
		inner, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
		if !quoted {
			i := strings.IndexByte(text, separator)
			if i < 0 {
				return append(cells, Cell{Text: strings.TrimRight(text, "\r\n")}), nil
			}
			cells, text = append(cells, Cell{Text: text[:i]}), text[i+1:]
			continue
		}
		value, rest, err := unquote(inner, more)
		if err != nil {
			return cells, err
		}
		cells = append(cells, Cell{value, true})
		switch rest = strings.TrimLeft(rest, " "); {
		case rest != "" && rest[0] == separator:
			text = rest[1:]
		case strings.TrimSpace(rest) == "":
			return cells, nil
		default:
			return cells, errAfterQuote
		}
	}
}

// unquote reads a cell from just after its opening quote.
func unquote(text string, more func() (string, bool)) (value, rest string, err error) {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, `"`)
		switch {
		case !found:
			b.WriteString(text)
			if text, found = more(); !found {
				return "", "", errOpenQuote
			}
		case strings.HasPrefix(after, `"`):
			b.WriteString(before + `"`)
			text = after[1:]
		default:
			return b.String() + before, after, nil
		}
	}
}

// splitLine splits one line on its own, and returns the cells before any broken quote.
func splitLine(text string, separator byte) []Cell {
	cells, _ := splitCells(nil, text, separator, func() (string, bool) { return "", false })
	return cells
}

// trimEmpty returns cells without the empty ones at its end.
func trimEmpty(cells []Cell) []Cell {
	for len(cells) > 0 && cells[len(cells)-1].Value() == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
