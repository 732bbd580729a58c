package table

import (
	"fmt"
	"slices"
	"strings"
)

// placeholders are what programs write for a value that they do not have.
var placeholders = []string{"NULL", "null", "None", "NaN", "nan", "NA", "<NA>", "undefined", "#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?"}

// resolveNulls applies each Type's rule for an unquoted NULL, which is how some
// databases write a missing value and how others write that word.
func (fs fields) resolveNulls(r *Record) {
	nullTextIsEmpty := false
	for i, c := range r.Cells {
		f := &fs[i]
		switch {
		case f.Type == ID && !c.Quoted && slices.Contains(placeholders, c.Value()):
			r.Refusal = fmt.Sprintf("%q may be an id or a missing one: write it in quotes in a CSV file, or leave the cell empty", c.Value())
		// NULL in a Date must not affect the text: a file has to give the same text
		// whether or not an optional date column is read, or a repeated import differs.
		case (f.Type == Reference || f.Type == JSON) && c.isNull():
			r.Cells[i], nullTextIsEmpty = Cell{}, true
		case f.ExcludesText && c.Text != "":
			nullTextIsEmpty = true
		}
	}
	if !nullTextIsEmpty {
		return
	}
	for i, c := range r.Cells {
		if fs[i].Type == Text && c.isNull() {
			r.Cells[i] = Cell{}
		}
	}
}

func (c Cell) isNull() bool { return !c.Quoted && c.Value() == "NULL" }

// isMissingDate reports whether s is empty, a placeholder, or the zero date of
// Unix time, MySQL, Go or .NET.
func isMissingDate(s string) bool {
	s = strings.TrimSpace(s)
	return s == "" || s == "0" || s == "NaT" || slices.Contains(placeholders, s) ||
		strings.HasPrefix(s, "0000-00-00") || strings.HasPrefix(s, "0001-01-01")
}
