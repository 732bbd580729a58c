package transfer

import (
	"cmp"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/table"
)

// row is one write of a file. If it is refused, the write may be nil, or hold only what ids could be read.
type row struct {
	Place
	size    int
	write   feed.Write
	refusal error
}

func parseRelation(rel feed.Relation) func(*table.Record) (feed.Write, error) {
	return func(r *table.Record) (feed.Write, error) {
		user, userErr := parseID[feed.UserID](r, relationActor)
		target, targetErr := parseID[feed.UserID](r, relationTarget)
		w := &feed.Relate{Relation: rel, User: user, Target: target}
		return w, cmp.Or(userErr, targetErr, w.Check(time.Now()))
	}
}

func parsePost(r *table.Record) (feed.Write, error) {
	w := &feed.ImportPost{Data: []byte(r.Cells[postData].Value()), CreatedAt: new(time.Time)}
	if text := r.Cells[postText]; text.Text != "" || text.Quoted {
		w.Text = &text.Text
	}
	var errs [5]error
	w.ID, errs[0] = parseID[feed.PostID](r, postID)
	w.Author, errs[1] = parseID[feed.UserID](r, postAuthor)
	w.ReplyTo, errs[2] = parseID[feed.PostID](r, postReplyTo)
	w.RepostOf, errs[3] = parseID[feed.PostID](r, postRepostOf)
	if r.Refusal != "" { // only its ids are wanted
		return w, nil
	}
	*w.CreatedAt, errs[4] = r.Time(postCreatedAt)
	err := cmp.Or(errs[:]...)
	if err == nil {
		err = w.Check(time.Now())
	}
	if err == nil {
		w.EditedAt, err = parseEditedAt(r, *w.CreatedAt)
	}
	if err == nil && w.ID == "" {
		w.ID = stableID(w)
	}
	return w, err
}

// parseEditedAt returns nil for a post that was never edited. It allows an edit to
// be slightly older than its post, because different clocks may have dated the two.
func parseEditedAt(r *table.Record, createdAt time.Time) (*time.Time, error) {
	if !r.HasTime(postEditedAt) {
		return nil, nil
	}
	text := r.Cells[postEditedAt].Text
	switch t, err := r.Time(postEditedAt); {
	case err != nil:
		return nil, err
	case t.Before(createdAt.Add(-feed.MaxClockSkew)):
		return nil, fmt.Errorf("edited_at %.60q is before created_at: correct it, or leave it empty if the post was never edited", text)
	case t.After(time.Now().Add(feed.MaxClockSkew)):
		return nil, fmt.Errorf("edited_at %.60q is in the future: check its time zone and its unit", text)
	default:
		return new(t.UTC().Truncate(time.Microsecond)), nil
	}
}

// stableID derives an id from a post's author, date and content. Do not change it:
// these ids are stored, so a repeated import would then duplicate the posts.
func stableID(p *feed.ImportPost) feed.PostID {
	name := fmt.Appendf(nil, "feedline:%s:%d:%d", p.Author, p.CreatedAt.UnixMicro(), p.Fingerprint())
	return feed.PostID(uuid.NewSHA1(uuid.NameSpaceURL, name).String())
}

// parseID checks the id in a field. An optional field may be empty. A bad id is returned too, for the refusal to show.
func parseID[ID feed.UserID | feed.PostID](r *table.Record, field int) (ID, error) {
	id, err := r.ID(field)
	if err == nil && (id != "" || r.Field(field).Required) {
		err = checkID(r.Field(field).Name, ID(id))
	}
	return ID(r.Cells[field].Value()), err
}

func checkID[ID feed.UserID | feed.PostID](field string, id ID) error {
	_, err := feed.ParseID[ID](field, string(id))
	return err
}
