package table

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// sampleLines is how far down a file its header may be.
const sampleLines = 100

// Start is the beginning of a file, for Options.CheckStart.
type Start struct {
	// Text is the first line that is not a comment or, in a JSON stream, the text
	// up to the first closing brace. All white space is removed.
	Text string
	// JSONStream is true for a JSON array and for pretty-printed objects.
	JSONStream bool
}

// detectFormat looks at the start of the file, and returns the source that reads it.
func (r *Reader) detectFormat() (source, error) {
	head, _ := r.text.Peek(r.text.Size()) // the next read returns any error again
	if match := jsonStreamStart.FindSubmatch(head); match != nil {
		return r.openJSONStream(head, match[1])
	}
	lines := newLines(r.text)
	src, err := r.openLines(lines)
	if err != nil {
		return nil, cmp.Or(lines.err(), err) // a failed read explains any other error
	}
	return src, nil
}

// openJSONStream opens a file that starts with head, which in turn starts with comments.
func (r *Reader) openJSONStream(head, comments []byte) (source, error) {
	firstObject, _, _ := strings.Cut(string(head), "}")
	if err := r.checkStart(Start{Text: withoutSpaces(firstObject), JSONStream: true}); err != nil {
		return nil, err
	}
	records, err := newJSONRecords(r.fields)
	if err != nil {
		return nil, err
	}
	r.isJSON = true
	src := newJSONStream(records, r.text, head[len(comments)], 1+countLineEnds(comments))
	_, _ = r.text.Discard(len(comments)) // they are in the buffer, so it cannot fail
	return src, nil
}

// openLines opens a file that is read by lines: JSON Lines, CSV or an edge list.
func (r *Reader) openLines(lines *lines) (source, error) {
	sample := lines.peek(sampleLines)
	if len(sample) == 0 { // usually the command that wrote it failed
		return nil, errors.New("the file is empty: check the command that made it")
	}
	var first string
	if i := slices.IndexFunc(sample, func(l line) bool { return !isComment(l.text) }); i >= 0 {
		first = withoutSpaces(sample[i].text)
	}
	if strings.HasPrefix(first, "PK\x03\x04") {
		return nil, errors.New("the file is a workbook or a zip archive: save the sheet as CSV, or unpack it")
	}
	if err := r.checkStart(Start{Text: first}); err != nil {
		return nil, err
	}
	if strings.HasPrefix(first, `{"`) {
		r.isJSON = true
		records, err := newJSONRecords(r.fields)
		return &jsonLines{jsonRecords: records, lines: lines}, err
	}
	return r.openDelimited(lines, sample)
}

func (r *Reader) openDelimited(lines *lines, sample []line) (source, error) {
	found, err := findLayout(sample, r.fields, r.options)
	r.notes = append(r.notes, found.assumptions...)
	if err != nil {
		return nil, err
	}
	d := newDelimited(lines, r.fields, found)
	aligned := slices.ContainsFunc(sample, func(l line) bool { return l.number == found.start && psqlRule.MatchString(l.text) })
	if aligned && len(d.freeFormColumns) > 0 {
		return nil, errors.New("the file is psql's aligned output, which pads and wraps text: run the query again with psql --csv")
	}
	return d, nil
}

func (r *Reader) checkStart(start Start) error {
	if r.options.CheckStart == nil {
		return nil
	}
	return r.options.CheckStart(start)
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }
