package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/feedline/feedline/internal/feed"
)

// maxIgnoredKeys bounds what is remembered of a file whose keys never repeat.
const maxIgnoredKeys = 50

// jsonRecords makes a record of each object, however the file separates them.
type jsonRecords struct {
	fields  fields
	ignored map[string]bool // keys that match no field
	found   []bool          // by field: some row had its key
}

func newJSONRecords(fs fields) (*jsonRecords, error) {
	if slices.ContainsFunc(fs, func(f field) bool { return f.number > 0 }) {
		return nil, errors.New("--columns: JSON has no column numbers, so give the keys' names")
	}
	return &jsonRecords{fields: fs, ignored: map[string]bool{}, found: make([]bool, len(fs))}, nil
}

func (j *jsonRecords) record(o Object) Record {
	var object map[string]json.RawMessage
	err := o.Decode(&object)
	if err != nil {
		object = o.LeadingMembers()
	}
	cells, cellsErr := j.cells(object)
	r := Record{Place: o.Place, Size: len(o.Text), Cells: cells}
	if err := cmp.Or(err, cellsErr); err != nil {
		r.Refusal = err.Error()
	}
	return r
}

// cells returns every cell that it could read along with the first error, so that
// a refusal can show the row's ids.
func (j *jsonRecords) cells(object map[string]json.RawMessage) ([]Cell, error) {
	keys := slices.Collect(maps.Keys(object))
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = normalize(key)
	}
	m := j.fields.match(names) // m.missing is no error here: a missing key is an empty cell
	columns := m.columns
	var firstErr error
	if m.ambiguous != nil {
		firstErr = errors.New("two keys differ only in case or spacing: remove one")
	} else {
		j.noteIgnored(keys, columns)
		firstErr = j.fields.checkLookalikes(names, keys, columns)
	}
	cells := make([]Cell, len(columns))
	for i, column := range columns {
		if column != absent {
			j.found[i] = true
			firstErr = cmp.Or(firstErr, j.decodeCell(&cells[i], i, object[keys[column]]))
		}
	}
	return cells, firstErr
}

func (j *jsonRecords) decodeCell(c *Cell, field int, value json.RawMessage) error {
	switch name := j.fields[field].Name; {
	case value[0] == '"':
		c.Quoted = true
		_ = json.Unmarshal(value, &c.Text) // decoding the object has checked it
		return feed.CheckEscapes(name, value, c.Text)
	case value[0] == 'n': // null
	case j.fields[field].Type == JSON || !strings.ContainsRune("{[tf", rune(value[0])):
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

// notes lists the keys that were ignored or never found. JSON has no header to check
// and any row may lack a key, so only the whole file shows that a name is wrong.
func (j *jsonRecords) notes() (notes []string) {
	if len(j.ignored) > 0 {
		notes = append(notes, fmt.Sprintf("Keys ignored: %.40q.", slices.Sorted(maps.Keys(j.ignored))))
	}
	for i, f := range j.fields {
		if f.mapped() && f.needsColumn() && !j.found[i] {
			notes = append(notes, fmt.Sprintf("No row has the key that --columns gives for %s.", f.Name))
		}
	}
	return notes
}
