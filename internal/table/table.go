// Package table reads records from files as people and other programs save them:
// CSV with any usual separator, edge lists, JSON Lines and JSON arrays, gzipped or
// not. The caller describes the fields that it wants, and the package detects the
// format, finds each field's column and returns one Record for each row.
//
// A bad row does not stop the reading: its Record says why it is refused. Messages
// are written for the person who runs the import, so they name its flags.
//
// # Differences from encoding/csv
//
// The reader accepts more: spaces around a quoted cell, a quote within an unquoted
// cell, and a broken quote, which costs only its line. Valid CSV reads as it does
// in encoding/csv, except that:
//
//   - Comments, rows of blank cells, repeats of the header and psql's frame are skipped.
//   - An unquoted \N is an empty cell. For NULL and similar words, see Type.
//   - A CR outside quotes ends a row. A CRLF within quotes is kept if rows end in LF.
//   - A byte-order mark at the start of a row is dropped.
//   - If a space follows each separator in the header, unquoted cells are trimmed.
//   - A row that is not UTF-8 is refused, and one over MaxRowBytes is not read.
package table

import (
	"bufio"
	"cmp"
	"io"

	"github.com/feedline/feedline/internal/table/spill"
)

// Options says how to read a file. The zero value detects everything that it can.
type Options struct {
	Columns    []string // where fields are: field=name, field=number, or field= for none
	NoHeader   bool     // the first line is a row
	Encoding   string   // such as windows-1252; by default UTF-8, or what a byte-order mark says
	Timezone   string   // of dates that have none; by default UTC
	TimeFormat string   // day-first, month-first, seconds, milliseconds or a strftime pattern

	// CheckStart, if set, can reject a file that is of the wrong kind before any record is read.
	CheckStart func(Start) error
}

// Reader reads one file, once: call either Records or JSONLines.
type Reader struct {
	options Options
	fields  fields
	dates   *dates
	text    *bufio.Reader
	isJSON  bool
	notes   []string
}

// source gives the records of a file in one format.
type source interface {
	next() (Record, bool) // false at the end of the file, or after an error
	err() error
	notes() []string // what was skipped or changed, once all records are read
}

// NewReader checks the options, and starts to decompress and decode file.
// Records needs at least one wanted field; JSONLines needs none.
func NewReader(file io.Reader, wanted []Field, o Options) (r *Reader, err error) {
	r = &Reader{options: o}
	if r.fields, err = newFields(wanted, o.Columns); err != nil {
		return nil, err
	}
	if r.dates, err = newDates(o); err != nil {
		return nil, err
	}
	if r.text, err = openText(file, o.Encoding); err != nil {
		return nil, err
	}
	return r, nil
}

// Records calls visit with each record in file order, including the refused ones.
// It stops at visit's first error. If the file is damaged, it visits the records
// before the damage and then returns an error. Each call of visit gets the same
// pointer, so copy the Record to keep it.
func (r *Reader) Records(visit func(*Record) error) error {
	src, err := r.detectFormat()
	if err != nil {
		return err
	}
	err = r.visitAll(src, visit)
	r.notes = append(r.notes, src.notes()...)
	r.notes = append(r.notes, r.dates.notes()...)
	return cmp.Or(src.err(), err)
}

// Notes says, in sentences, what Records assumed about the file and what it skipped.
func (r *Reader) Notes() []string { return r.notes }

// visitAll visits records as it reads them, until it meets a date such as
// 03/04/2019. From there it keeps them on disk until the end of the file, because
// any later date may show whether the day or the month comes first.
func (r *Reader) visitAll(src source, visit func(*Record) error) error {
	var record Record // declared once, so that it is allocated once
	var waiting spill.List[Record]
	defer waiting.Close()
	for {
		var ok bool
		if record, ok = src.next(); !ok {
			break
		}
		record.reader = r
		var err error
		if r.observeDates(&record) || waiting.Len() > 0 {
			err = waiting.Add(record, record.Size)
		} else {
			err = visit(&record)
		}
		if err != nil {
			return err
		}
	}
	return waiting.Each(false, func(saved Record) error {
		record = saved
		record.reader = r // the file on disk keeps only exported fields
		return visit(&record)
	})
}

// observeDates collects what a record shows of the order of day and month, and
// reports whether any of its dates depends on that order.
func (r *Reader) observeDates(record *Record) (dependsOnOrder bool) {
	if record.Refusal != "" {
		return false
	}
	for i := range r.fields {
		if r.fields[i].Type == Date && r.dates.observe(record.Cells[i].Text) {
			dependsOnOrder = true
		}
	}
	return dependsOnOrder
}
