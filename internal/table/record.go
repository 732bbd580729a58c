package table

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Record is one row of a file.
type Record struct {
	Place
	Size int // its bytes in the file
	// Cells has a cell for each field, in the fields' order. A cell is empty if the
	// row has no value for it or, in a refused row, if it could not be read.
	Cells []Cell
	// Refusal says why the row cannot be used, and how to fix it. It is empty for a good row.
	Refusal string

	reader *Reader
}

// Place is where a row starts in its file.
type Place struct {
	Line int `json:"line"`
	Item int `json:"item,omitempty"` // its number in a JSON array, from 1, since many items may share a line
}

func (p Place) String() string {
	if p.Item > 0 {
		return fmt.Sprintf("line %d, item %d", p.Line, p.Item)
	}
	return fmt.Sprintf("line %d", p.Line)
}

// Cell is one value of a row.
type Cell struct {
	Text   string
	Quoted bool // it was in quotes in CSV, or was a string in JSON
}

// Value is the cell's text without the spaces around it, unless it was quoted.
func (c Cell) Value() string {
	if c.Quoted {
		return c.Text
	}
	return strings.TrimSpace(c.Text)
}

// Field describes the field at an index of Cells.
func (r *Record) Field(field int) *Field { return &r.reader.fields[field].Field }

// What a spreadsheet or a data frame makes of a long number: 5.70306E+17, 1042.0 or 1,042.
var (
	rounded     = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$|^\d\.\d+[eE]\d+$`)
	reformatted = regexp.MustCompile(`^\d+[.,]0+$|^\d{1,3}(,\d{3})+$`)
)

// ID returns the id in a field, which may be empty. It fails if a spreadsheet has
// rewritten the id as a number, because it would then identify something else.
func (r *Record) ID(field int) (string, error) {
	name, id := r.Field(field).Name, r.Cells[field].Value()
	switch {
	case !hasNumberPunctuation(id): // most ids, which need no regular expression
	case rounded.MatchString(id):
		return "", fmt.Errorf("%s %.40q is a number that a spreadsheet has rounded: export the file again with that column as text", name, id)
	case reformatted.MatchString(id) && (!r.reader.isJSON || !r.Cells[field].Quoted):
		return "", fmt.Errorf("%s %.40q is an id formatted as a number: export the file again with that column as text", name, id)
	}
	return id, nil
}

// hasNumberPunctuation is strings.ContainsAny(s, ".,+"), which is slow for short strings.
func hasNumberPunctuation(s string) bool {
	for _, c := range []byte(s) {
		if c == '.' || c == ',' || c == '+' {
			return true
		}
	}
	return false
}

// Time returns the date in a field, in UTC and whole microseconds. It fails if the
// date is missing or ambiguous; for an optional one, check HasTime first.
func (r *Record) Time(field int) (time.Time, error) {
	return r.reader.dates.parse(r.Field(field).Name, r.Cells[field].Text)
}

// HasTime is false if a field is empty, or holds a placeholder such as NULL or 0000-00-00.
func (r *Record) HasTime(field int) bool { return !isMissingDate(r.Cells[field].Text) }
