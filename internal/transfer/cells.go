package transfer

import (
	"errors"
	"strings"
)

// These errors are why rows are split here and not by encoding/csv: after a stray
// quote that reads to the end of the file, in memory, and loses every row on the way.
var (
	errOpenQuote  = errors.New(`a quoted cell is not closed: end it with ", and double each " within it`)
	errAfterQuote = errors.New(`a cell goes on after its closing quote: quote the whole cell, and double each " within it`)
)

// cell is one value of a row. Its fields are exported for the spill.
type cell struct {
	Text   string
	Quoted bool
}

// value is the cell without the spaces around it, unless quotes protect them.
func (c cell) value() string {
	if c.Quoted {
		return c.Text
	}
	return strings.TrimSpace(c.Text)
}

// splitCells splits the row that starts with text, as RFC 4180 does, except that
// a quote within an unquoted cell is just a character. more supplies the further
// lines of a quoted cell. A space as separator stands for any run of blanks.
func splitCells(cells []cell, text string, separator byte, more func() (string, bool)) ([]cell, error) {
	if separator == ' ' {
		for field := range strings.FieldsSeq(text) {
			cells = append(cells, cell{Text: field})
		}
		return cells, nil
	}
	for {
		inner, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
		if !quoted {
			i := strings.IndexByte(text, separator)
			if i < 0 {
				return append(cells, cell{Text: strings.TrimRight(text, "\r\n")}), nil
			}
			cells, text = append(cells, cell{Text: text[:i]}), text[i+1:]
			continue
		}
		value, rest, err := unquote(inner, more)
		if err != nil {
			return cells, err
		}
		cells = append(cells, cell{value, true})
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

// splitLine splits one line on its own, as far as it is sound.
func splitLine(text string, separator byte) []cell {
	cells, _ := splitCells(nil, text, separator, func() (string, bool) { return "", false })
	return cells
}

// filled returns cells without the empty ones at its end.
func filled(cells []cell) []cell {
	for len(cells) > 0 && cells[len(cells)-1].value() == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}
