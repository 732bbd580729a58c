package feed

import "slices"

// Reader is a user as the visibility rule sees them.
type Reader struct {
	Key     UserKey
	Follows KeySet // includes Key
	Hidden  KeySet // muted, blocked, or blocking the reader
	// ManyBlockers means that Hidden leaves out those who block the reader. Before
	// entries are judged, the blockers among their Strangers must be added to it.
	ManyBlockers bool
}

// Strangers lists those whom entries show and the reader does not follow. Nobody
// else can be blocking the reader, since a block ends follows both ways.
func (r Reader) Strangers(entries []Entry) (keys []UserKey) {
	for _, e := range entries {
		switch {
		case Judge(&r, e, nil) != Visible:
		case e.Original != nil:
			keys = append(keys, e.Original.Author)
		case e.Post.ReplyAuthor > Nobody:
			keys = append(keys, e.Post.ReplyAuthor)
		}
	}
	return slices.DeleteFunc(keys, r.Follows.Has)
}

// Authors lists those whose posts can be in the reader's timeline.
func (r Reader) Authors() []UserKey {
	authors := make([]UserKey, 0, r.Follows.Len())
	for i := range r.Follows.Len() {
		if key := r.Follows.At(i); !r.Hidden.Has(key) {
			authors = append(authors, key)
		}
	}
	return authors
}

// Reason says why a post is or is not in a timeline.
type Reason uint8

// The verdicts of Judge.
const (
	Visible Reason = iota
	IsDeleted
	FromHidden
	NotFollowed
	StrangerReply
	RepeatedRepost
)

// Judge is the visibility rule, for every path that shows a post. before holds
// the entries in the repost window: those just older than e, in any order,
// that Judge finds Visible when given no window.
func Judge(r *Reader, e Entry, before []Entry) Reason {
	p := e.Post
	switch {
	case p == nil || e.Gone():
		return IsDeleted
	case r.Hidden != "" && Hides(r, e) != Nobody:
		return FromHidden
	case !r.Follows.Has(p.Author):
		return NotFollowed
	case p.ReplyAuthor != Nobody && p.Author != r.Key && p.ReplyAuthor != p.Author && !r.Follows.Has(p.ReplyAuthor):
		return StrangerReply
	}
	if p.Original != 0 {
		for _, b := range before {
			if b.Rank == p.Original || b.Post.Original == p.Original {
				return RepeatedRepost
			}
		}
	}
	return Visible
}

// Hides returns the hidden user who keeps e from the reader, or Nobody.
func Hides(r *Reader, e Entry) UserKey {
	other := e.Post.ReplyAuthor
	if e.Original != nil {
		other = e.Original.Author
	}
	for _, key := range [...]UserKey{e.Post.Author, other} {
		if r.Hidden.Has(key) {
			return key
		}
	}
	return Nobody
}

// ErasedUser stands for the erased author that a reply answers. Like Nobody it
// is in no set, but the post remains a reply.
const ErasedUser UserKey = -1
