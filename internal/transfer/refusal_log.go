package transfer

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// RefusalLog is a file that lists every refused row, one to a line.
type RefusalLog struct {
	file     *os.File
	buffered *bufio.Writer
}

// CreateRefusalLog replaces the file at path, unless that is the one being imported.
// A new file is for its owner alone, as it will quote users' data.
func CreateRefusalLog(path string, imported os.FileInfo) (*RefusalLog, error) {
	if info, err := os.Stat(path); err == nil && os.SameFile(info, imported) {
		return nil, fmt.Errorf("--refused %s is the file to import: name another", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--refused: %w", err)
	}
	return &RefusalLog{file: file, buffered: bufio.NewWriter(file)}, nil
}

// Add writes a refusal. A failure does not stop the import: Close reports it.
func (l *RefusalLog) Add(r Refusal) { fmt.Fprintln(l.buffered, r) }

// Close returns an error if any refusal was not written.
func (l *RefusalLog) Close() error {
	if err := errors.Join(l.buffered.Flush(), l.file.Close()); err != nil {
		return fmt.Errorf("--refused: %w", err)
	}
	return nil
}
