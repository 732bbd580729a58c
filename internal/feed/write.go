package feed

import "time"

// Write is one operation that changes what is stored. Every way in, such as HTTP or an import,
// makes these and hands them on, so that each rule is stated once: those that need only the write
// are in its Check, and those that need stored data are in the store's functions/writes.sql.
type Write interface {
	// Check validates the write and puts it in its normal form. Its ids have been checked by ParseID.
	Check(now time.Time) error
}

// Outcome is what became of a Write.
type Outcome struct {
	Refusal   error     // nil unless a rule refused it
	Changed   bool      // false if it was refused, or was a repeat
	Position  Position  // where the log stood afterwards
	Rank      Rank      // of the post that was created or edited
	CreatedAt time.Time // of a new post
}

// CreatePost makes a post, a reply or a repost. Zero fields are absent.
type CreatePost struct {
	ID        PostID
	Author    UserID
	Text      *string
	Data      []byte // a JSON object
	CreatedAt *time.Time
	History   bool // place it by CreatedAt, not by arrival
	ReplyTo   PostID
	RepostOf  PostID
}

// Check also compacts Data, and cuts CreatedAt to the microseconds that Postgres keeps.
func (w *CreatePost) Check(now time.Time) (err error) {
	if w.RepostOf != "" && w.Text != nil && *w.Text == "" {
		w.Text = nil
	}
	switch {
	case w.Author == "":
		return Invalid("author is missing: give the id of the user who wrote the post")
	case w.RepostOf != "" && w.Text != nil:
		return Invalid("a repost has no text: remove text or repost_of")
	case w.RepostOf != "" && w.ReplyTo != "":
		return Invalid("a repost is not a reply: remove reply_to or repost_of")
	case w.History && w.CreatedAt == nil:
		return Invalid("history places a post by its date: add created_at")
	case w.CreatedAt != nil && w.CreatedAt.After(now.Add(MaxClockSkew)):
		return Invalid("created_at is more than 5 minutes in the future: check its time zone and its unit")
	case w.CreatedAt != nil && w.CreatedAt.Unix() < 0:
		return Invalid("created_at is before 1970: give the real date")
	case w.CreatedAt != nil:
		w.CreatedAt = new(w.CreatedAt.UTC().Truncate(time.Microsecond))
	}
	if w.Data, err = compactData(w.Data); err != nil {
		return err
	}
	return checkText(w.Text)
}

// Parent returns the post that this one answers or reposts, if any, and the field that names it.
func (w *CreatePost) Parent() (id PostID, field string) {
	if w.ReplyTo != "" {
		return w.ReplyTo, "reply_to"
	}
	return w.RepostOf, "repost_of"
}

// EditPost replaces the fields that it sets; a nil value clears one. The post keeps its place.
type EditPost struct {
	ID      PostID
	SetText bool
	Text    *string
	SetData bool
	Data    []byte
}

// Check also compacts Data.
func (w *EditPost) Check(time.Time) (err error) {
	if !w.SetText && !w.SetData {
		return Invalid("the edit is empty: give text, data or both")
	}
	if w.Data, err = compactData(w.Data); err != nil {
		return err
	}
	return checkText(w.Text)
}

// DeletePost removes a post, and with it its reposts. Its id is never used again.
type DeletePost struct{ ID PostID }

// Check has nothing to refuse.
func (*DeletePost) Check(time.Time) error { return nil }

// Relate makes User follow, mute or block Target or, with Undo, stop doing so.
type Relate struct {
	Relation     Relation
	User, Target UserID
	Undo         bool
}

// ErrSelfRelation refuses a relation of a user to themselves.
var ErrSelfRelation = Invalid("user and other are the same: name somebody else")

// Check refuses a relation of a user to themselves.
func (w *Relate) Check(time.Time) error {
	if w.User == w.Target {
		return ErrSelfRelation
	}
	return nil
}

// EraseUser removes a user's posts, relations and marker, and revokes their tokens.
type EraseUser struct{ User UserID }

// Check has nothing to refuse.
func (*EraseUser) Check(time.Time) error { return nil }
