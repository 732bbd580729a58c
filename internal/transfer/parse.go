package transfer

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/feedline/feedline/internal/table"
)

// parse passes each of the file's rows to emit, including the refused ones, and
// adds to notes what it assumed about the file.
func parse(file io.Reader, o Options, notes *[]string, emit func(row) error) error {
	schema, known := schemas[o.Kind]
	switch {
	case o.Kind == All && (len(o.Columns) > 0 || o.NoHeader || o.TimeFormat != ""):
		return errors.New("an export names its own fields and dates: leave out --columns, --no-header and --time-format")
	case o.Kind != All && !known:
		return fmt.Errorf("%q is not a kind of file", o.Kind)
	}
	reader, err := table.NewReader(file, schema.fields, table.Options{
		Columns: o.Columns, NoHeader: o.NoHeader, Encoding: o.Encoding, Timezone: o.Timezone, TimeFormat: o.TimeFormat,
		CheckStart: rejectExport,
	})
	if err != nil {
		return err
	}
	if o.Kind == All {
		return parseExport(reader, emit)
	}
	stableIDs := 0
	err = reader.Records(func(record *table.Record) error {
		r := row{Place: record.Place, size: record.Size}
		if r.write, r.refusal = schema.parse(record); record.Refusal != "" {
			r.refusal = errors.New(record.Refusal)
		}
		if o.Kind == Posts && r.refusal == nil && record.Cells[postID].Value() == "" {
			stableIDs++
		}
		return emit(r)
	})
	*notes = append(*notes, reader.Notes()...)
	if stableIDs > 0 {
		*notes = append(*notes, fmt.Sprintf("Posts without an id (%d) got one made from their author, date and content.", stableIDs))
	}
	return err
}

// rejectExport stops an export from being read as one kind of row, which would
// load its follows as blocks, for example.
func rejectExport(start table.Start) error {
	switch {
	case !strings.Contains(start.Text, exportMark):
		return nil
	case start.JSONStream:
		return errors.New("the file is a Feedline export that was reformatted: load the original with `feedctl import all`")
	default:
		return errors.New("the file is a Feedline export: load it with `feedctl import all`")
	}
}
