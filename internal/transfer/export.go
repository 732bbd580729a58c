package transfer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/table"
)

const (
	exportVersion      = 1
	beginType, endType = "feedline_export", "end"
	exportMark         = `"type":"` + beginType + `"`
)

// Export writes JSON Lines from one snapshot: everything or, given a user, what is theirs.
func Export(ctx context.Context, s *store.Store, file io.Writer, user feed.UserID) (rows int, err error) {
	buffered := bufio.NewWriterSize(file, 64<<10)
	out := json.NewEncoder(buffered)
	out.SetEscapeHTML(false) // or data would not come back byte for byte
	if err := out.Encode(exportLine{Type: beginType, Version: exportVersion}); err != nil {
		return 0, err
	}
	err = s.Export(ctx, user, func(w feed.Write) error {
		line, err := lineOf(w)
		if err != nil {
			return err
		}
		rows++
		return out.Encode(&line)
	})
	if err != nil {
		return rows, err
	}
	return rows, cmp.Or(out.Encode(exportLine{Type: endType, Rows: &rows}), buffered.Flush())
}

// parseExport reads what Export wrote, or several exports joined together.
func parseExport(reader *table.Reader, emit func(row) error) error {
	var (
		begun, ended bool
		rows         int // since the last end line
		miscount     error
	)
	err := reader.JSONLines(func(l table.Object) error {
		var e exportLine
		err := l.Decode(&e)
		switch {
		case e.Type == beginType && e.Version != exportVersion:
			return fmt.Errorf("line %d: the export has version %d, and this feedctl reads version %d", l.Line, e.Version, exportVersion)
		case e.Type == beginType || (begun && e.Type == endType):
			if begun, ended = true, e.Type == endType; ended {
				if e.Rows != nil && *e.Rows != rows {
					miscount = fmt.Errorf("line %d: the export was written with %d rows, and has %d: unless you edited it, copy or export it again", l.Line, *e.Rows, rows)
				}
				rows = 0
			}
			return nil
		case !begun:
			return fmt.Errorf("line %d does not begin an export: for other files, import follows, posts, mutes or blocks", l.Line)
		}
		rows++
		r := row{Place: l.Place, size: len(l.Text), refusal: err}
		if err == nil {
			r.write, r.refusal = e.write()
		}
		if r.write == nil {
			r.write = idsOnly(l)
		}
		return emit(r)
	})
	if err == nil && !ended {
		return errors.New("the export is cut short, as it has no end line: copy or export it again")
	}
	return cmp.Or(err, miscount)
}
