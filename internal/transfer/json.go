package transfer

import (
	"cmp"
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

// jsonRecords makes a record of each object, however the file separates them.
type jsonRecords struct {
	fields  fields
	ignored map[string]bool // keys that are no field's
	found   []bool          // by field: some row had its key
}

func newJSONRecords(fs fields) (*jsonRecords, error) {
	if slices.ContainsFunc(fs, func(f field) bool { return f.number > 0 }) {
		return nil, errors.New("--columns: JSON has no column numbers, so give the keys' names")
	}
	return &jsonRecords{fields: fs, ignored: map[string]bool{}, found: make([]bool, len(fs))}, nil
}

func decodeObject[T any](text string) (object T, err error) {
	if !utf8.ValidString(text) {
		return object, errors.New(notUTF8)
	}
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		// The message may quote a value of any length.
		return object, fmt.Errorf("the row is not one valid JSON object: %.200s", err.Error())
	}
	return object, nil
}

// leadingMembers returns the members of a broken object that come before the fault.
func leadingMembers(text string) map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	decoder := json.NewDecoder(strings.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return members
	}
	for {
		var value json.RawMessage
		token, _ := decoder.Token()
		key, ok := token.(string)
		// A value at the very end may be a number that was cut short.
		if !ok || decoder.Decode(&value) != nil || decoder.InputOffset() == int64(len(text)) {
			return members
		}
		members[key] = value
	}
}

func (j *jsonRecords) record(at Place, text string) record {
	object, err := decodeObject[map[string]json.RawMessage](text)
	if err != nil {
		object = leadingMembers(text)
	}
	cells, cellsErr := j.cells(object)
	r := record{Place: at, Size: len(text), Cells: cells}
	if err := cmp.Or(err, cellsErr); err != nil {
		r.Refusal = err.Error()
	}
	return r
}

// cells returns the first fault with every cell that it could read, so that a refusal has the row's ids.
func (j *jsonRecords) cells(object map[string]json.RawMessage) ([]cell, error) {
	keys := slices.Collect(maps.Keys(object))
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = fold(key)
	}
	columns, _, fault := j.fields.locate(names) // a missing key is a missing value
	if fault != nil {
		fault = errors.New("two keys differ only in case or spacing: remove one")
	} else {
		j.noteIgnored(keys, columns)
		fault = j.fields.overlooked(names, keys, columns)
	}
	cells := make([]cell, len(columns))
	for i, column := range columns {
		if column != absent {
			j.found[i] = true
			fault = cmp.Or(fault, j.decodeCell(&cells[i], i, object[keys[column]]))
		}
	}
	return cells, fault
}

func (j *jsonRecords) decodeCell(c *cell, field int, value json.RawMessage) error {
	switch name := j.fields[field].name; {
	case value[0] == '"':
		c.Quoted = true
		_ = json.Unmarshal(value, &c.Text) // decoding the object has checked it
		return feed.CheckEscapes(name, value, c.Text)
	case value[0] == 'n':
	case field == postData || !strings.ContainsRune("{[tf", rune(value[0])):
		c.Text = string(value) // a number keeps every digit
	default:
		return fmt.Errorf("%s is %.40q: give a string or a number", name, value)
	}
	return nil
}

func (j *jsonRecords) noteIgnored(keys []string, columns []int) {
	for i, key := range keys {
		if len(j.ignored) < maxIgnoredKeys && !slices.Contains(columns, i) {
			j.ignored[key] = true
		}
	}
}

// notes stands in for a header's check: any row may lack a key, so only the
// whole file shows that a name is wrong.
func (j *jsonRecords) notes() (notes []string) {
	if len(j.ignored) > 0 {
		notes = append(notes, fmt.Sprintf("Keys ignored: %.40q.", slices.Sorted(maps.Keys(j.ignored))))
	}
	for i, f := range j.fields {
		if f.given > 0 && f.required() && !j.found[i] {
			notes = append(notes, fmt.Sprintf("No row has the key that --columns gives for %s.", f.name))
		}
	}
	return notes
}
