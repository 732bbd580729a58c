package transfer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// table reads the records of a CSV file or an edge list.
type table struct {
	layout
	lines *lines
	cells []cell

	rowEnd    string // LF, CRLF or CR, as last seen
	converted int    // cells whose line ends became LF

	comments, firstComment int // among the rows: how many, and the line of the first
}

func (t *table) next() (record, bool) {
	for {
		l, ok := t.lines.next()
		if !ok {
			return record{}, false
		}
		if l.number < t.start {
			t.rowEnd = l.end()
			continue
		}
		if t.isComment(l.text) {
			t.comments, t.firstComment = t.comments+1, cmp.Or(t.firstComment, l.number)
			continue
		}
		size, err := t.split(l)
		if err != nil {
			return record{Line: l.number, Refusal: err.Error()}, true
		}
		if len(filled(t.cells)) > 0 && !t.repeatsHeader() && !isFrame(l.text) {
			return t.record(l.number, size), true
		}
	}
}

func (t *table) notes() (notes []string) {
	if t.comments > 0 {
		notes = append(notes, fmt.Sprintf("Lines among the rows were taken for comments (%d, from line %d); if one is a row, quote its first cell.", t.comments, t.firstComment))
	}
	if t.converted > 0 {
		notes = append(notes, fmt.Sprintf("The file's line ends became LF within cells (%d); to keep them, end the rows in LF or use JSON Lines.", t.converted))
	}
	return notes
}

// isComment tells a comment from a row that begins as one does: with an id
// such as #golang or, where the text comes first, with "# 1 fan".
func (t *table) isComment(text string) bool {
	if !isComment(text) {
		return false
	}
	cells := splitLine(text, t.separator)
	if t.has(postText) && t.columns[postText] == 0 && len(cells) == t.width {
		return false
	}
	return strings.HasPrefix(strings.TrimLeft(text, "#%/"), " ") || (len(cells) != t.width && !strings.Contains(text, string(t.separator)+`"`))
}

// split reads the row that starts at first into t.cells. A broken quote costs
// only that line: those that it would have swallowed are read again.
func (t *table) split(first line) (size int, err error) {
	var further []line
	size = len(first.text)
	t.cells, err = splitCells(t.cells[:0], first.text, t.separator, func() (string, bool) {
		l, ok := t.lines.next()
		if ok {
			further, size = append(further, l), size+len(l.text)
		}
		return l.text, ok && size <= maxRowBytes
	})
	if err != nil && len(further) > 0 {
		t.lines.unread(further)
		return size, errOpenQuote
	}
	if len(further) == 0 {
		t.rowEnd = cmp.Or(first.end(), t.rowEnd)
	} else {
		t.rowEnd = cmp.Or(further[len(further)-1].end(), t.rowEnd)
		t.restoreLineEnds()
	}
	return size, err
}

// restoreLineEnds undoes what saving a file with CRLF or CR does to the breaks
// within its cells. Where rows end in LF nothing has converted them.
func (t *table) restoreLineEnds() {
	for i, c := range t.cells {
		if strings.HasPrefix(t.rowEnd, "\r") && strings.Contains(c.Text, t.rowEnd) {
			t.cells[i].Text = strings.NewReplacer("\r\n", "\n", t.rowEnd, "\n").Replace(c.Text)
			t.converted++
		}
	}
}

// What psql prints under a header, and under the rows.
var (
	psqlRule  = regexp.MustCompile(`^-+(\+-+)+\s*$`)
	psqlCount = regexp.MustCompile(`^\(\d+ rows?\)\s*$`)
)

func isFrame(text string) bool {
	return (text[0] == '-' && psqlRule.MatchString(text)) || (text[0] == '(' && psqlCount.MatchString(text))
}

// repeatsHeader is true where files were joined together.
func (t *table) repeatsHeader() bool {
	return slices.EqualFunc(t.cells, t.header, func(c cell, name string) bool { return len(c.Text) >= len(name) && fold(c.Text) == name })
}

func (t *table) record(number, size int) record {
	r := record{Line: number, Size: size, Cells: make([]cell, len(t.columns))}
	if len(t.cells) >= t.named {
		t.width = min(t.width, len(t.cells)) // the header may end in a separator that the rows lack
	}
	have, want := len(t.cells), t.width
	if spilt := len(filled(t.cells)); have >= want && spilt > t.named && (have > want || t.hasBareText()) {
		have, want = spilt, t.named
	} else {
		have = min(have, want)
	}
	if have != want {
		r.Refusal = fmt.Sprintf("the row has %d cells, not %d: quote any cell that holds a line break or %q", have, want, t.separator)
		return r
	}
	for i, column := range t.columns {
		if column == absent {
			continue
		}
		c := t.cells[column]
		if t.padded {
			c.Text = c.value()
		}
		if !utf8.ValidString(c.Text) {
			r.Refusal = notUTF8
		}
		if c.Text != "" && (c.Quoted || c.Text != `\N`) { // an empty cell is absent, however it is quoted
			r.Cells[i] = c
		}
	}
	r.settleNulls()
	return r
}

// hasBareText reports whether a cell under no name could be the rest of the post's text.
func (t *table) hasBareText() bool {
	return t.has(postText) && !t.cells[t.columns[postText]].Quoted
}

// noValues are what programs write in place of an id that they do not have.
var noValues = []string{"NULL", "null", "None", "NaN", "nan", "NA", "<NA>", "undefined", "#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?"}

// settleNulls deals with a bare NULL, which is how some databases write an
// absent value and how others write that word.
func (r *record) settleNulls() {
	isNull := func(c cell) bool { return !c.Quoted && c.value() == "NULL" }
	for _, c := range r.Cells[:postCreatedAt] { // a relation's two cells are ids too
		if !c.Quoted && slices.Contains(noValues, c.value()) {
			r.Refusal = fmt.Sprintf("%s may be an id or a missing one: write %[1]q in quotes in a CSV file, or leave the cell empty", c.value())
		}
	}
	if len(r.Cells) <= postText {
		return
	}
	first := postData
	if slices.ContainsFunc(r.Cells[postData:], isNull) || r.Cells[postRepostOf].Text != "" {
		first = postText // the row has shown that it does not mean the word
	}
	for i := first; i < len(r.Cells); i++ {
		if isNull(r.Cells[i]) {
			r.Cells[i] = cell{}
		}
	}
}
