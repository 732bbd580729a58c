package transfer

import (
	"fmt"
	"slices"
	"strings"
)

// noValues are what programs write in place of an id that they do not have.
var noValues = []string{"NULL", "null", "None", "NaN", "nan", "NA", "<NA>", "undefined", "#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?"}

// settleNulls deals with a bare NULL, which is how some databases write an
// absent value and how others write that word.
func (r *record) settleNulls() {
	isNull := func(c cell) bool { return !c.Quoted && c.value() == "NULL" }
	for _, c := range r.Cells[:postCreatedAt] { // a relation's two cells are ids too
		if !c.Quoted && slices.Contains(noValues, c.value()) {
			r.Refusal = fmt.Sprintf("%q may be an id or a missing one: write it in quotes in a CSV file, or leave the cell empty", c.value())
		}
	}
	if len(r.Cells) <= postText {
		return
	}
	first := postData
	// edited_at has no say in the text. A post's fingerprint covers its text, so a
	// file that was loaded while that column was ignored must still give the same one.
	if slices.ContainsFunc(r.Cells[postData:postEditedAt], isNull) || r.Cells[postRepostOf].Text != "" {
		first = postText // the row has shown that it does not mean the word
	}
	for i := first; i < len(r.Cells); i++ {
		if isNull(r.Cells[i]) {
			r.Cells[i] = cell{}
		}
	}
}

// isNoDate reports whether s is empty, or is what programs write in place of a date
// that they do not have: a word for nothing, or the zero of Unix time, MySQL, Go or .NET.
func isNoDate(s string) bool {
	s = strings.TrimSpace(s)
	return s == "" || s == "0" || s == "NaT" || slices.Contains(noValues, s) ||
		strings.HasPrefix(s, "0000-00-00") || strings.HasPrefix(s, "0001-01-01")
}
