package transfer

import (
	"cmp"
	"errors"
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
			return t.refuse(l.number, t.beforeBrokenQuote(l, err), err.Error()), true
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

// toLF has a replacer for each row end but LF.
var toLF = map[string]*strings.Replacer{"\r\n": strings.NewReplacer("\r\n", "\n"), "\r": strings.NewReplacer("\r\n", "\n", "\r", "\n")}

// restoreLineEnds undoes what saving a file with CRLF or CR does to the breaks
// within its cells. Where rows end in LF nothing has converted them.
func (t *table) restoreLineEnds() {
	if !strings.HasPrefix(t.rowEnd, "\r") {
		return
	}
	for i, c := range t.cells {
		if strings.Contains(c.Text, t.rowEnd) {
			t.cells[i].Text = toLF[t.rowEnd].Replace(c.Text)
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
	r := record{Place: Place{Line: number}, Size: size, Cells: make([]cell, len(t.columns))}
	if len(t.cells) >= t.named {
		t.width = min(t.width, len(t.cells)) // the header may end in a separator that the rows lack
	}
	if have, want, wrong := t.misfit(); wrong {
		cause := fmt.Sprintf("the row has %d cells, not %d: quote any cell that holds a line break or %q", have, want, t.separator)
		return t.refuse(number, t.beforeContent(), cause)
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

// refuse makes the record of a row of which only the leading cells could be read.
func (t *table) refuse(number int, leading []cell, cause string) record {
	r := record{Place: Place{Line: number}, Cells: make([]cell, len(t.columns)), Refusal: cause}
	for i, column := range t.columns {
		if column != absent && column < len(leading) {
			r.Cells[i] = leading[column]
		}
	}
	return r
}

// beforeBrokenQuote returns the cells of a row's first line up to the one that gave err.
func (t *table) beforeBrokenQuote(first line, err error) []cell {
	cells := splitLine(first.text, t.separator)
	if errors.Is(err, errAfterQuote) {
		return cells[:len(cells)-1]
	}
	return cells
}

// beforeContent returns the row's cells up to its text or data. A separator within
// either moves the later cells, and a refusal would then name the wrong id.
func (t *table) beforeContent() []cell {
	end := len(t.cells)
	for _, field := range []int{postText, postData} {
		if t.has(field) {
			end = min(end, t.columns[field])
		}
	}
	return t.cells[:end]
}

// misfit reports whether the row has too few cells, or fills one that has no name
// and may be the rest of the cell before it.
func (t *table) misfit() (have, want int, wrong bool) {
	if len(t.cells) < t.width {
		return len(t.cells), t.width, true
	}
	used := len(filled(t.cells))
	bareText := t.has(postText) && !t.cells[t.columns[postText]].Quoted
	return used, t.named, used > t.named && (len(t.cells) > t.width || bareText)
}
