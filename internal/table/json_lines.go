package table

import "strings"

// jsonLines reads one record from each line, so a broken line does not affect the others.
type jsonLines struct {
	*jsonRecords
	lines *lines
}

func (j *jsonLines) next() (Record, bool) {
	object, ok := nextObject(j.lines)
	if !ok {
		return Record{}, false
	}
	return j.record(object), true
}

func (j *jsonLines) err() error { return j.lines.err() }

// JSONLines calls visit with each line of a JSON Lines file, undecoded. It is for
// files whose lines have different shapes, and so ignores the reader's fields.
func (r *Reader) JSONLines(visit func(Object) error) error {
	lines := newLines(r.text)
	for object, ok := nextObject(lines); ok; object, ok = nextObject(lines) {
		if err := visit(object); err != nil {
			return err
		}
	}
	return lines.err()
}

// nextObject returns the next line that is neither blank nor a comment.
func nextObject(lines *lines) (Object, bool) {
	for {
		l, ok := lines.next()
		if text := strings.TrimSpace(l.text); !ok || (text != "" && !isComment(text)) {
			return Object{Line: l.number, Text: text}, ok
		}
	}
}
