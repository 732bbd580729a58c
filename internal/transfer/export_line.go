package transfer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/table"
)

// exportLine is one line of an export. It is a stored format: docs/import.md describes it.
type exportLine struct {
	Type string `json:"type"`

	User   feed.UserID `json:"user,omitempty"`
	Target feed.UserID `json:"target,omitempty"`

	ID          feed.PostID      `json:"id,omitempty"`
	Author      feed.UserID      `json:"author,omitempty"`
	CreatedAt   *time.Time       `json:"created_at,omitempty"`
	EditedAt    *time.Time       `json:"edited_at,omitempty"`
	Text        *string          `json:"text,omitempty"`
	Data        json.RawMessage  `json:"data,omitempty"`
	ReplyTo     feed.PostID      `json:"reply_to,omitempty"`
	ReplyAuthor feed.UserID      `json:"reply_author,omitempty"`
	RepostOf    feed.PostID      `json:"repost_of,omitempty"`
	Rank        feed.Rank        `json:"rank,omitempty"`
	Fingerprint feed.Fingerprint `json:"fingerprint,omitempty,string"`

	Marker   *feed.Rank `json:"marker,omitempty"`
	ActiveAt *time.Time `json:"active_at,omitempty"`

	Version int  `json:"version,omitempty"` // on the first line, which identifies the format
	Rows    *int `json:"rows,omitempty"`    // on the last line, which shows that the file is complete
}

func lineOf(write feed.Write) (exportLine, error) {
	switch w := write.(type) {
	case *feed.Relate:
		return exportLine{Type: strings.TrimSuffix(string(w.Relation), "s"), User: w.User, Target: w.Target}, nil
	case *feed.ImportReader:
		return exportLine{Type: "reader", User: w.User, Marker: w.Marker, ActiveAt: inUTC(w.ActiveAt)}, nil
	case *feed.ImportPost:
		if w.Exported.Deleted {
			return exportLine{Type: "deleted", ID: w.ID, Rank: w.Exported.Rank}, nil
		}
		return exportLine{
			Type: "post", ID: w.ID, Author: w.Author, CreatedAt: inUTC(w.CreatedAt), EditedAt: inUTC(w.EditedAt), Text: w.Text, Data: w.Data,
			ReplyTo: w.ReplyTo, ReplyAuthor: w.Exported.ReplyAuthor, RepostOf: w.RepostOf, Rank: w.Exported.Rank, Fingerprint: w.Exported.Fingerprint,
		}, nil
	}
	return exportLine{}, fmt.Errorf("an export has no line for a %T", write)
}

func inUTC(t *time.Time) *time.Time {
	if t == nil {
		return nil
	}
	return new(t.UTC())
}

// write is the reverse of lineOf. The write gets the checks of any other input.
func (l *exportLine) write() (w feed.Write, err error) {
	switch l.Type {
	case "follow", "mute", "block":
		w = &feed.Relate{Relation: feed.Relation(l.Type + "s"), User: l.User, Target: l.Target}
		err = cmp.Or(checkID("user", l.User), checkID("target", l.Target))
	case "reader":
		w, err = &feed.ImportReader{User: l.User, Marker: l.Marker, ActiveAt: l.ActiveAt}, checkID("user", l.User)
	case "deleted":
		w, err = &feed.ImportPost{ID: l.ID, Exported: &feed.Exported{Rank: l.Rank, Deleted: true}}, checkID("id", l.ID)
	case "post":
		post := &feed.ImportPost{
			ID: l.ID, Author: l.Author, Text: l.Text, Data: l.Data, CreatedAt: l.CreatedAt, ReplyTo: l.ReplyTo, RepostOf: l.RepostOf,
			EditedAt: l.EditedAt, Exported: &feed.Exported{Rank: l.Rank, Fingerprint: l.Fingerprint},
		}
		if w = post; l.ReplyTo != "" {
			post.Exported.ReplyAuthor = l.ReplyAuthor
		}
		err = cmp.Or(checkID("id", l.ID), checkID("author", l.Author), checkOptionalID("reply_to", l.ReplyTo),
			checkOptionalID("repost_of", l.RepostOf), checkOptionalID("reply_author", l.ReplyAuthor))
	default:
		return nil, fmt.Errorf("type %.40q is unknown: give follow, mute, block, post, deleted or reader", l.Type)
	}
	return w, cmp.Or(err, w.Check(time.Now()))
}

func checkOptionalID[ID feed.UserID | feed.PostID](field string, id ID) error {
	if id == "" {
		return nil
	}
	return checkID(field, id)
}

// idsOnly returns a write that holds just a refused line's ids, for the refusal to show.
// It reads the line again, because decoding stops at some errors, such as a bad date.
func idsOnly(line table.Object) feed.Write {
	members := line.LeadingMembers()
	member := func(key string) (value string) {
		_ = json.Unmarshal(members[key], &value) // what is missing, or is no string, is left out
		return value
	}
	if id := member("id"); id != "" {
		return &feed.ImportPost{ID: feed.PostID(id)}
	}
	return &feed.Relate{User: feed.UserID(member("user")), Target: feed.UserID(member("target"))}
}
