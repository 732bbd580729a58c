package feed

import (
	"encoding/json"
	"time"
)

// Content is a post as callers see it, without a repost's original.
type Content struct {
	ID        PostID          `json:"id"`
	Author    UserID          `json:"author"`
	Text      *string         `json:"text,omitempty"`
	Data      json.RawMessage `json:"data,omitempty"`
	CreatedAt time.Time       `json:"created_at"`
	EditedAt  *time.Time      `json:"edited_at,omitempty"`
	ReplyTo   PostID          `json:"reply_to,omitempty"`
	RepostOf  PostID          `json:"repost_of,omitempty"`
}

// Encode returns the content as one line of JSON, with dates in UTC.
func (c Content) Encode() ([]byte, error) {
	c.CreatedAt = c.CreatedAt.UTC().Truncate(time.Microsecond)
	if c.EditedAt != nil {
		c.EditedAt = new(c.EditedAt.UTC())
	}
	return json.Marshal(c)
}

// Post is what the read path needs of a post: ready JSON, and the facts that
// the visibility rule asks for. It is shared between readers and never changed.
// The fields that every page reads come first, within one cache line.
type Post struct {
	JSON        string
	Position    Position // when it arrived
	Deleted     Position // when it was deleted, or 0; a tombstone keeps only this, Rank and ID
	Author      UserKey
	ReplyAuthor UserKey // whom it answers, or Nobody if it is no reply
	Original    Rank    // what it reposts, or 0

	Rank   Rank
	ID     PostID
	Pulled bool
}

// LacksBody reports whether a live post was loaded without its JSON. It can be judged, but not sent.
func (p *Post) LacksBody() bool { return p != nil && p.JSON == "" && p.Deleted == 0 }

// Repost locates one repost of a post.
type Repost struct {
	Source SourceKey
	Rank   Rank
}

// Entry is a post and, for a repost, its current original. The two are joined
// at read time so that a repost cannot outlive an edit or delete of its original.
type Entry struct {
	Rank     Rank
	Post     *Post // nil if it has not arrived at the position being read
	Original *Post
}

// Gone reports whether the post, or the one it reposts, is deleted or has not arrived.
func (e Entry) Gone() bool {
	return e.Post == nil || e.Post.Deleted != 0 || (e.Post.Original != 0 && (e.Original == nil || e.Original.Deleted != 0))
}

// LacksBody reports whether the post or its original does.
func (e Entry) LacksBody() bool { return e.Post.LacksBody() || e.Original.LacksBody() }

// DeletedAt returns when the post, or the one it reposts, was deleted, or 0.
func (e Entry) DeletedAt() (at Position) {
	for _, p := range [...]*Post{e.Post, e.Original} {
		if p != nil {
			at = max(at, p.Deleted)
		}
	}
	return at
}

// OtherAuthor returns who wrote the post that this one reposts or answers, or Nobody.
func (e Entry) OtherAuthor() UserKey {
	if e.Original != nil {
		return e.Original.Author
	}
	return e.Post.ReplyAuthor
}

// Size is about how many bytes AppendJSON adds.
func (e Entry) Size() int {
	if e.Original == nil {
		return len(e.Post.JSON)
	}
	return len(e.Post.JSON) + len(e.Original.JSON)
}

// AppendJSON appends the entry as callers see it.
func (e Entry) AppendJSON(b []byte) []byte {
	if e.Original == nil {
		return append(b, e.Post.JSON...)
	}
	b = append(b, e.Post.JSON[:len(e.Post.JSON)-1]...)
	b = append(b, `,"original":`...)
	b = append(b, e.Original.JSON...)
	return append(b, '}')
}
