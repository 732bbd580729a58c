package transfer

import "strings"

// jsonLines reads a record from each line's object, so a broken line costs only itself.
type jsonLines struct {
	*jsonRecords
	lines *lines
}

func (j *jsonLines) next() (record, bool) {
	l, ok := nextObject(j.lines)
	if !ok {
		return record{}, false
	}
	return j.record(Place{Line: l.number}, l.text), true
}

// nextObject skips blank lines and comments.
func nextObject(lines *lines) (line, bool) {
	for {
		l, ok := lines.next()
		if l.text = strings.TrimSpace(l.text); !ok || (l.text != "" && !isComment(l.text)) {
			return l, ok
		}
	}
}
