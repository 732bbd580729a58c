package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRowBytes bounds the size of a row, and so the memory that reading a file takes.
const MaxRowBytes = 1 << 20

const notUTF8 = "the row is not valid UTF-8: save the file as UTF-8, or name its encoding, as in --encoding windows-1252"

type line struct {
	number int
	text   string // without a byte-order mark at its start
	raw    string // with it
}

// end is the line's ending, which the last one may lack.
func (l line) end() string { return l.text[len(strings.TrimRight(l.text, "\r\n")):] }

// lines reads a file's text a line at a time, and lets lines be put back.
type lines struct {
	scanner *bufio.Scanner
	number  int
	putBack []line // a stack: the last is read next
}

// openText unzips and decodes a file.
func openText(file io.Reader, encoding string) (*bufio.Reader, error) {
	var decoder transform.Transformer = transform.Nop // keeps bad bytes, so that their rows are refused
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is unknown: give a name such as windows-1252, shift_jis or utf-16le", encoding)
		}
		if named != unicode.UTF8 {
			decoder = named.NewDecoder()
		}
	}
	buffered := bufio.NewReaderSize(file, 64<<10)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("the gzip file is damaged: %w", err)
		}
	}
	return bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(decoder))), nil
}

func newLines(text io.Reader) *lines {
	l := &lines{scanner: bufio.NewScanner(text)}
	l.scanner.Buffer(make([]byte, 64<<10), MaxRowBytes)
	l.scanner.Split(l.split)
	return l
}

// split ends a line at LF, CRLF or CR, and leaves the ending on it. It drops a line
// that a failed read cut short, because a truncated id would look like a valid one.
func (l *lines) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0 && atEOF && len(data) > 0 && l.scanner.Err() == nil:
		i = len(data) - 1
	case i < 0 || (data[i] == '\r' && i+1 == len(data) && !atEOF):
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		i++
	}
	return i + 1, data[:i+1], nil
}

// next returns false at the end, or after an error, which err then returns.
func (l *lines) next() (line, bool) {
	if n := len(l.putBack); n > 0 {
		next := l.putBack[n-1]
		l.putBack = l.putBack[:n-1]
		return next, true
	}
	if !l.scanner.Scan() {
		return line{}, false
	}
	l.number++
	// Any line may start with a byte-order mark, because files get concatenated.
	raw := l.scanner.Text()
	return line{number: l.number, text: strings.TrimPrefix(raw, "\ufeff"), raw: raw}, true
}

// unread puts back lines, given in file order, to be read again.
func (l *lines) unread(taken []line) {
	for i := range taken {
		l.putBack = append(l.putBack, taken[len(taken)-1-i])
	}
}

// peek returns the next n lines that are not blank, and leaves them to be read.
// It puts blank ones back too, as they may be within a quoted cell.
func (l *lines) peek(n int) (nonBlank []line) {
	var taken []line
	for len(nonBlank) < n && len(taken) < 100*n {
		next, ok := l.next()
		if !ok {
			break
		}
		if taken = append(taken, next); strings.TrimSpace(next.text) != "" {
			nonBlank = append(nonBlank, next)
		}
	}
	l.unread(taken)
	return nonBlank
}

func (l *lines) err() error {
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than 1 MiB: the file must have one row to a line", l.number+1)
	case err != nil:
		return fmt.Errorf("the file is damaged or unreadable after line %d: %w", l.number, err)
	}
	return nil
}

func isComment(text string) bool {
	return strings.HasPrefix(text, "#") || strings.HasPrefix(text, "%") || strings.HasPrefix(text, "//")
}
