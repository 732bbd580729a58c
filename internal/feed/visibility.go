package feed

import "slices"

// Verdict says whether a post is shown, or why not.
type Verdict uint8

// The verdicts. Only Visible shows a post, so a verdict that was never set denies.
const (
	Undecided Verdict = iota
	Visible
	IsDeleted
	IsBlocked
	IsMuted
	NotFollowed
	ReplyToStranger
	RepeatedRepost
)

// Judge is the visibility rule, for every path that shows a timeline's posts.
// It covers everything but the repost window, which needs the entries nearby: see Repeats.
func Judge(t *Timeline, v *Viewer, e Entry) Verdict {
	if verdict := v.MaySee(e); verdict != Visible {
		return verdict
	}
	if verdict := v.Wants(e); verdict != Visible {
		return verdict
	}
	return t.Includes(e, v.Key)
}

// MaySee decides permission. It holds wherever a post appears.
func (v *Viewer) MaySee(e Entry) Verdict {
	switch {
	case e.Gone():
		return IsDeleted
	case e.involves(v.Blocked):
		return IsBlocked
	}
	return Visible
}

// Wants applies the viewer's preferences to an entry that they may see.
func (v *Viewer) Wants(e Entry) Verdict {
	if e.involves(v.Muted) {
		return IsMuted
	}
	return Visible
}

// Includes decides whether an entry belongs in the timeline.
// The viewer's own replies, and an author's replies to themselves, are never filtered.
func (t *Timeline) Includes(e Entry, viewer UserKey) Verdict {
	p := e.Post
	switch {
	case !t.Sources.Has(p.Author.Source()):
		return NotFollowed
	case !t.FilterReplies || p.ReplyAuthor == Nobody || p.Author == viewer || p.ReplyAuthor == p.Author:
		return Visible
	case !t.Sources.Has(p.ReplyAuthor.Source()):
		return ReplyToStranger
	}
	return Visible
}

// Repeats reports whether e reposts something that its window already shows. The
// window is the entries just older than e that Judge finds Visible, in any order.
func Repeats(e Entry, window []Entry) bool {
	original := e.Post.Original
	return original != 0 && slices.ContainsFunc(window, func(older Entry) bool { return older.Rank == original || older.Post.Original == original })
}

func (e Entry) involves(users UserSet) bool {
	return users != "" && (users.Has(e.Post.Author) || users.Has(e.OtherAuthor()))
}
