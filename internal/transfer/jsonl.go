package transfer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/feedline/feedline/internal/feed"
)

// maxIgnoredKeys bounds what is remembered of a file whose keys never repeat.
const maxIgnoredKeys = 50

// jsonLines reads a record from each line's object.
type jsonLines struct {
	lines   *lines
	fields  fields
	ignored map[string]bool // keys that are no field's
	found   []bool          // by field: some line had its key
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

func decodeObject[T any](text string) (object T, err error) {
	if !utf8.ValidString(text) {
		return object, errors.New(notUTF8)
	}
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return object, fmt.Errorf("the line is not the JSON object of one row: %w", err)
	}
	return object, nil
}

func (j *jsonLines) next() (record, bool) {
	l, ok := nextObject(j.lines)
	if !ok {
		return record{}, false
	}
	cells, err := j.cells(l.text)
	if err != nil {
		return record{Line: l.number, Refusal: err.Error()}, true
	}
	return record{Line: l.number, Size: len(l.text), Cells: cells}, true
}

func (j *jsonLines) cells(text string) ([]cell, error) {
	object, err := decodeObject[map[string]json.RawMessage](text)
	if err != nil {
		return nil, err
	}
	keys := slices.Collect(maps.Keys(object))
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = fold(key)
	}
	columns, _, err := j.fields.locate(names) // a missing key is a missing value
	if err != nil {
		return nil, errors.New("two keys differ only in case or spacing: remove one")
	}
	for i, key := range keys {
		if len(j.ignored) < maxIgnoredKeys && !slices.Contains(columns, i) {
			j.ignored[key] = true
		}
	}
	if err := j.fields.overlooked(names, keys, columns); err != nil {
		return nil, err
	}
	cells := make([]cell, len(columns))
	for i, column := range columns {
		if column == absent {
			continue
		}
		j.found[i] = true
		switch value := object[keys[column]]; {
		case value[0] == '"':
			cells[i].Quoted = true
			_ = json.Unmarshal(value, &cells[i].Text) // decodeObject has checked it
			if err := feed.CheckEscapes(j.fields[i].name, value, cells[i].Text); err != nil {
				return nil, err
			}
		case value[0] == 'n':
		case i == postData || !strings.ContainsRune("{[tf", rune(value[0])):
			cells[i].Text = string(value) // a number keeps every digit
		default:
			return nil, fmt.Errorf("%s is %.40q: give a string or a number", j.fields[i].name, value)
		}
	}
	return cells, nil
}

// notes stands in for a header's check: any line may lack a key, so only the
// whole file shows that a name is wrong.
func (j *jsonLines) notes() (notes []string) {
	if len(j.ignored) > 0 {
		notes = append(notes, fmt.Sprintf("Keys ignored: %.40q.", slices.Sorted(maps.Keys(j.ignored))))
	}
	for i, f := range j.fields {
		if f.given > 0 && f.required() && !j.found[i] {
			notes = append(notes, fmt.Sprintf("No line has the key that --columns gives for %s.", f.name))
		}
	}
	return notes
}
