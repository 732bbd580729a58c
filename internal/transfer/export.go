package transfer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

const (
	exportVersion      = 1
	beginType, endType = "feedline_export", "end"
	exportMark         = `"type":"` + beginType + `"`
)

// exportLine is a record, or one of the two lines around the records that
// show a file to be an export, and whole.
type exportLine struct {
	store.Record
	Version int  `json:"version,omitempty"`
	Rows    *int `json:"rows,omitempty"`
}

// Export writes JSON Lines from one snapshot: everything or, given a user, what is theirs.
func Export(ctx context.Context, s *store.Store, w io.Writer, user feed.UserID) (rows int, err error) {
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := json.NewEncoder(buffered)
	out.SetEscapeHTML(false) // or data would not come back byte for byte
	if err := out.Encode(exportLine{Record: store.Record{Type: beginType}, Version: exportVersion}); err != nil {
		return 0, err
	}
	err = s.Export(ctx, user, func(r *store.Record) error {
		rows++
		return out.Encode(r)
	})
	if err != nil {
		return rows, err
	}
	return rows, cmp.Or(out.Encode(exportLine{Record: store.Record{Type: endType}, Rows: &rows}), buffered.Flush())
}

// parseExport reads what Export wrote, or several exports joined together.
func parseExport(lines *lines, emit func(row) error) error {
	var (
		begun, ended bool
		rows         int // since the last end line
		miscount     error
	)
	for l, ok := nextObject(lines); ok; l, ok = nextObject(lines) {
		e, err := decodeObject[exportLine](l.text)
		switch {
		case e.Type == beginType && e.Version != exportVersion:
			return fmt.Errorf("line %d: the export has version %d, and this feedctl reads version %d", l.number, e.Version, exportVersion)
		case e.Type == beginType || (begun && e.Type == endType):
			if begun, ended = true, e.Type == endType; ended {
				if e.Rows != nil && *e.Rows != rows {
					miscount = fmt.Errorf("line %d: the export was written with %d rows, and has %d: unless you edited it, copy or export it again", l.number, *e.Rows, rows)
				}
				rows = 0
			}
			continue
		case !begun:
			return fmt.Errorf("line %d does not begin an export: for other files, import follows, posts, mutes or blocks", l.number)
		}
		rows++
		r := row{Place: Place{Line: l.number}, Size: len(l.text)}
		if err == nil {
			err = r.restore(&e.Record)
		}
		if err != nil {
			r.Refusal = err.Error()
			r.keepExportedIDs(l.text)
		}
		if err := emit(r); err != nil {
			return err
		}
	}
	if !ended {
		return cmp.Or(lines.err(), errors.New("the export is cut short, as it has no end line: copy or export it again"))
	}
	return cmp.Or(lines.err(), miscount)
}

// restore fills r from an exported record, which gets the checks of any other input.
func (r *row) restore(e *store.Record) (err error) {
	switch e.Type {
	case "follow", "mute", "block":
		r.Kind, r.Pair = Kind(e.Type+"s"), store.Pair{Actor: e.User, Target: e.Target}
		return cmp.Or(checkID("user", e.User), checkID("target", e.Target))
	case "reader":
		r.Kind, r.Reader = readers, &store.ImportedReader{User: e.User, Marker: e.Marker, ActiveAt: e.ActiveAt}
		if e.Marker != nil && *e.Marker < feed.MinRank {
			return errors.New("marker is negative: give a rank")
		}
		return checkID("user", e.User)
	case "deleted":
		r.Kind, r.Post = Posts, &store.ImportedPost{Draft: feed.Draft{ID: e.ID}, Rank: e.Rank}
	case "post":
		r.Kind = Posts
		r.Post, err = restorePost(e)
	default:
		return fmt.Errorf("type %.40q is unknown: give follow, mute, block, post, deleted or reader", e.Type)
	}
	if err == nil && (e.Rank <= feed.MinRank || e.Rank >= feed.MaxRank) {
		err = errors.New("rank is missing or out of range: leave it as it was exported")
	}
	return cmp.Or(checkID("id", e.ID), err)
}

// keepExportedIDs gives a refused row its ids. It reads them from the line
// again, because decoding a record stops at some faults, such as a bad date.
func (r *row) keepExportedIDs(text string) {
	members := leadingMembers(text)
	member := func(key string) (value string) {
		_ = json.Unmarshal(members[key], &value) // what is missing, or is no string, is left out
		return value
	}
	r.Pair = store.Pair{Actor: feed.UserID(member("user")), Target: feed.UserID(member("target"))}
	if id := member("id"); id != "" {
		r.Post = &store.ImportedPost{Draft: feed.Draft{ID: feed.PostID(id)}}
	}
}

func restorePost(e *store.Record) (*store.ImportedPost, error) {
	d := feed.Draft{ID: e.ID, Author: e.Author, Text: e.Text, Data: e.Data, History: true, ReplyTo: e.ReplyTo, RepostOf: e.RepostOf}
	if e.CreatedAt != nil {
		d.CreatedAt = new(e.CreatedAt.Truncate(time.Microsecond))
	}
	err := cmp.Or(checkID("author", e.Author), checkOptionalID("reply_to", e.ReplyTo), checkOptionalID("repost_of", e.RepostOf),
		checkOptionalID("reply_author", e.ReplyAuthor), d.Check(time.Now()))
	if err != nil {
		return nil, err
	}
	p := &store.ImportedPost{Draft: d, Fingerprint: e.Fingerprint, Rank: e.Rank, EditedAt: e.EditedAt}
	if p.Fingerprint == 0 {
		p.Fingerprint = d.Fingerprint()
	}
	if d.ReplyTo != "" {
		p.ReplyAuthor = e.ReplyAuthor
	}
	return p, nil
}

func checkID[ID feed.UserID | feed.PostID](field string, id ID) error {
	_, err := feed.ParseID[ID](field, string(id))
	return err
}

func checkOptionalID[ID feed.UserID | feed.PostID](field string, id ID) error {
	if id == "" {
		return nil
	}
	return checkID(field, id)
}
