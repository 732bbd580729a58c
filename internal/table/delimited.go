package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// delimited reads the records of a CSV file or an edge list.
type delimited struct {
	layout
	fields          fields
	textColumns     []int // the columns of Text fields
	freeFormColumns []int // the columns of Text and JSON fields, which may hold separators

	lines  *lines
	cells  []Cell // the current row, by column
	rowEnd string // LF, CRLF or CR, as last seen

	convertedCells   int // how many had their line ends changed to LF
	comments         int // how many were skipped among the rows
	firstCommentLine int
}

func newDelimited(lines *lines, fs fields, found layout) *delimited {
	d := &delimited{layout: found, fields: fs, lines: lines}
	for i, column := range found.columns {
		if column != absent && fs[i].Type == Text {
			d.textColumns = append(d.textColumns, column)
		}
		if column != absent && (fs[i].Type == Text || fs[i].Type == JSON) {
			d.freeFormColumns = append(d.freeFormColumns, column)
		}
	}
	return d
}

func (d *delimited) next() (Record, bool) {
	for {
		l, ok := d.lines.next()
		if !ok {
			return Record{}, false
		}
		if l.number < d.start {
			d.rowEnd = l.end()
			continue
		}
		if d.isComment(l.text) {
			d.comments, d.firstCommentLine = d.comments+1, cmp.Or(d.firstCommentLine, l.number)
			continue
		}
		size, err := d.split(l)
		if err != nil {
			return d.refuse(l.number, d.beforeBrokenQuote(l, err), err.Error()), true
		}
		if len(trimEmpty(d.cells)) > 0 && !d.repeatsHeader() && !isPsqlFrame(l.text) {
			return d.record(l.number, size), true
		}
	}
}

func (d *delimited) err() error { return d.lines.err() }

func (d *delimited) notes() (notes []string) {
	if d.comments > 0 {
		notes = append(notes, fmt.Sprintf("Lines among the rows were taken for comments (%d, from line %d); if one is a row, quote its first cell.", d.comments, d.firstCommentLine))
	}
	if d.convertedCells > 0 {
		notes = append(notes, fmt.Sprintf("The file's line ends became LF within cells (%d); to keep them, end the rows in LF or use JSON Lines.", d.convertedCells))
	}
	return notes
}

// isComment tells a comment from a row that starts with the same character, such as
// one with the id #golang or, if the first column is text, with "# 1 fan".
func (d *delimited) isComment(text string) bool {
	if !isComment(text) {
		return false
	}
	cells := splitLine(text, d.separator)
	if slices.Contains(d.textColumns, 0) && len(cells) == d.width {
		return false
	}
	return strings.HasPrefix(strings.TrimLeft(text, "#%/"), " ") || (len(cells) != d.width && !strings.Contains(text, string(d.separator)+`"`))
}

// split reads the row that starts at first into d.cells. If a quote is broken, it
// puts the later lines back to be read again, so that only the first line is lost.
func (d *delimited) split(first line) (size int, err error) {
	var continuation []line
	size = len(first.text)
	d.cells, err = splitCells(d.cells[:0], first.text, d.separator, func() (string, bool) {
		l, ok := d.lines.next()
		if ok {
			continuation, size = append(continuation, l), size+len(l.text)
		}
		return l.raw, ok && size <= MaxRowBytes // within a cell, U+FEFF is text
	})
	if err != nil && len(continuation) > 0 {
		d.lines.unread(continuation)
		return size, errOpenQuote
	}
	if len(continuation) == 0 {
		d.rowEnd = cmp.Or(first.end(), d.rowEnd)
	} else {
		d.rowEnd = cmp.Or(continuation[len(continuation)-1].end(), d.rowEnd)
		d.restoreLineEnds()
	}
	return size, err
}

// toLF has a replacer for each row end but LF.
var toLF = map[string]*strings.Replacer{"\r\n": strings.NewReplacer("\r\n", "\n"), "\r": strings.NewReplacer("\r\n", "\n", "\r", "\n")}

// restoreLineEnds changes the line breaks within cells to LF if the rows end in CRLF
// or CR, because the program that saved such a file converted those breaks too.
func (d *delimited) restoreLineEnds() {
	if !strings.HasPrefix(d.rowEnd, "\r") {
		return
	}
	for i, c := range d.cells {
		if strings.Contains(c.Text, d.rowEnd) {
			d.cells[i].Text = toLF[d.rowEnd].Replace(c.Text)
			d.convertedCells++
		}
	}
}

// What psql prints under a header, and under the rows.
var (
	psqlRule  = regexp.MustCompile(`^-+(\+-+)+\s*$`)
	psqlCount = regexp.MustCompile(`^\(\d+ rows?\)\s*$`)
)

func isPsqlFrame(text string) bool {
	return (text[0] == '-' && psqlRule.MatchString(text)) || (text[0] == '(' && psqlCount.MatchString(text))
}

// repeatsHeader reports whether the row is the header again, as in concatenated files.
func (d *delimited) repeatsHeader() bool {
	return slices.EqualFunc(d.cells, d.header, func(c Cell, name string) bool { return len(c.Text) >= len(name) && normalize(c.Text) == name })
}

// record picks the fields' cells from the current row.
func (d *delimited) record(number, size int) Record {
	r := Record{Line: number, Size: size, Cells: make([]Cell, len(d.fields))}
	if d.columns == nil { // the sample had nothing but comments
		return d.refuse(number, nil, fmt.Sprintf("the file starts with %d or more lines of comments: remove them", sampleLines))
	}
	if len(d.cells) >= d.namedWidth {
		d.width = min(d.width, len(d.cells)) // the header may end in a separator that the rows lack
	}
	if err := d.checkWidth(); err != nil {
		return d.refuse(number, d.beforeFreeForm(), err.Error())
	}
	for i, column := range d.columns {
		if column == absent {
			continue
		}
		c := d.cells[column]
		if d.padded {
			c.Text = c.Value()
		}
		if !utf8.ValidString(c.Text) {
			r.Refusal = notUTF8
		}
		if c.Text != "" && (c.Quoted || c.Text != `\N`) { // an empty cell is absent, however it is quoted
			r.Cells[i] = c
		}
	}
	d.fields.resolveNulls(&r)
	return r
}

// refuse makes the record of a row of which only the leading cells could be read.
func (d *delimited) refuse(number int, leading []Cell, cause string) Record {
	r := Record{Line: number, Cells: make([]Cell, len(d.fields)), Refusal: cause}
	for i, column := range d.columns {
		if column != absent && column < len(leading) {
			r.Cells[i] = leading[column]
		}
	}
	return r
}

// beforeBrokenQuote returns the cells of a row's first line up to the one that gave err.
func (d *delimited) beforeBrokenQuote(first line, err error) []Cell {
	cells := splitLine(first.text, d.separator)
	if errors.Is(err, errAfterQuote) {
		return cells[:len(cells)-1]
	}
	return cells
}

// beforeFreeForm returns the row's cells up to its first Text or JSON field. A stray
// separator there shifts the later cells, so a refusal would show the wrong id.
func (d *delimited) beforeFreeForm() []Cell {
	end := len(d.cells)
	for _, column := range d.freeFormColumns {
		end = min(end, column)
	}
	return d.cells[:end]
}

// checkWidth fails if the row has too few cells or too many. A value in a column
// without a name is too many if the row has unquoted text, as it may be the rest of that text.
func (d *delimited) checkWidth() error {
	const message = "the row has %d cells, not %d: quote any cell that holds a line break or %q"
	if len(d.cells) < d.width {
		return fmt.Errorf(message, len(d.cells), d.width, d.separator)
	}
	isUnquoted := func(column int) bool { return !d.cells[column].Quoted }
	used := len(trimEmpty(d.cells))
	if used > d.namedWidth && (len(d.cells) > d.width || slices.ContainsFunc(d.textColumns, isUnquoted)) {
		return fmt.Errorf(message, used, d.namedWidth, d.separator)
	}
	return nil
}
