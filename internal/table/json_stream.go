package table

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// jsonStreamStart matches the start of a JSON array or of a pretty-printed object, and
// captures the comments above it. A bracket alone is not enough: a table's title may be [Export].
var jsonStreamStart = regexp.MustCompile(`^((?:\s|(?:#|%|//)[^\r\n]*[\r\n])*)(?:\[\s*(?:\{|null\b|\[\s*["\d]|\]\s*$)|[\[{][ \t]*[\r\n])`)

var errItemTooLong = errors.New("an item is longer than 1 MiB")

// jsonStream reads JSON whose rows are not lines: arrays of objects, or
// pretty-printed objects one after another. It holds one item at a time. Nothing
// shows where the next item starts after a syntax error, so that ends the file.
type jsonStream struct {
	*jsonRecords
	decoder *jsontext.Decoder
	input   *lineCounter

	arrays  bool // the items are in arrays: several, if files were joined together
	inArray bool
	items   int
	readErr error
}

// newJSONStream reads text that starts with first, a bracket or a brace, on the given line.
func newJSONStream(records *jsonRecords, text io.Reader, first byte, line int) *jsonStream {
	input := &lineCounter{text: text, line: line}
	// These faults cost only their own item, whose decoding deals with them.
	decoder := jsontext.NewDecoder(input, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return &jsonStream{jsonRecords: records, decoder: decoder, input: input, arrays: first == '['}
}

// next returns false at the end, or after an error, which err then returns.
func (j *jsonStream) next() (Record, bool) {
	var item jsontext.Value
	if j.readErr = j.findItem(); j.readErr == nil {
		item, j.readErr = j.decoder.ReadValue()
	}
	if j.readErr != nil {
		return Record{}, false
	}
	end := j.decoder.InputOffset()
	at := j.place(end - int64(len(item)))
	j.input.advance(end)
	j.items++
	return j.record(Object{Place: at, Text: string(item)}), true
}

// findItem reads any brackets that come before the next item.
func (j *jsonStream) findItem() error {
	for j.arrays && (!j.inArray || j.decoder.PeekKind() == ']') {
		token, err := j.decoder.ReadToken()
		if err != nil {
			return err
		}
		if !j.inArray && token.Kind() != '[' {
			return errors.New("something other than an array follows the closing ]")
		}
		j.inArray = !j.inArray
		j.input.advance(j.decoder.InputOffset())
	}
	return nil
}

// place locates the next item, which starts at offset.
func (j *jsonStream) place(offset int64) Place {
	j.input.advance(offset)
	if j.arrays {
		return Place{Line: j.input.line, Item: j.items + 1}
	}
	return Place{Line: j.input.line}
}

func (j *jsonStream) err() error {
	if j.readErr == nil || (errors.Is(j.readErr, io.EOF) && !j.inArray) {
		return nil
	}
	switch at := j.place(j.input.nextValue()); {
	case errors.Is(j.readErr, errItemTooLong):
		return fmt.Errorf("%s is longer than 1 MiB: each object must be one row; if one wraps the rows, take them out, as `jq .posts` does", at)
	case j.input.err != nil && !errors.Is(j.input.err, io.EOF):
		return fmt.Errorf("the file is damaged or unreadable from %s: %w", at, j.input.err)
	case errors.Is(j.readErr, io.EOF), errors.Is(j.readErr, io.ErrUnexpectedEOF):
		return fmt.Errorf("the JSON is cut short at %s: copy or export the file again", at)
	case j.inArray && bytes.HasPrefix(j.input.ahead.Bytes(), []byte("]")):
		return fmt.Errorf("the JSON is broken at line %d: remove the comma before the closing ]", at.Line)
	default:
		cause := cmp.Or(errors.Unwrap(j.readErr), j.readErr) // without the decoder's byte offset
		return fmt.Errorf("the JSON is broken at %s, and was read no further: %w", at, cause)
	}
}

// lineCounter turns a decoder's offsets into line numbers. It also bounds the
// decoder's memory, by letting it read at most MaxRowBytes past the last offset.
type lineCounter struct {
	text   io.Reader
	err    error        // of the last read
	ahead  bytes.Buffer // what was read past offset
	offset int64
	line   int // at offset
}

func (c *lineCounter) Read(p []byte) (n int, err error) {
	room := MaxRowBytes - c.ahead.Len()
	if room == 0 {
		return 0, errItemTooLong
	}
	n, c.err = c.text.Read(p[:min(len(p), room)])
	c.ahead.Write(p[:n])
	return n, c.err
}

// advance moves on to an offset that has been read.
func (c *lineCounter) advance(offset int64) {
	c.line += countLineEnds(c.ahead.Next(int(offset - c.offset)))
	c.offset = offset
}

// nextValue returns the offset just past any spaces and commas.
func (c *lineCounter) nextValue() int64 {
	return c.offset + int64(c.ahead.Len()-len(bytes.TrimLeft(c.ahead.Bytes(), ", \t\r\n")))
}

// countLineEnds counts LF, CRLF and CR.
func countLineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
