package reference

import (
	"net/http"
	"slices"
)

// Objections lists what keeps a post from the reader, the repost window aside,
// in the words of the explain call.
func (w World) Objections(reader string, p Post) (reasons []string) {
	object := func(holds bool, reason string) {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	follows := func(user string) bool { return user == reader || w.links[Link{reader, "following", user}] }
	object(w.Status(p.ID) != http.StatusOK, "deleted")
	object(!follows(p.Author), "not_followed")
	for _, user := range []string{p.Author, w.posts[p.RepostOf].Author, p.answers} {
		object(w.links[Link{reader, "mutes", user}], "muted")
		object(w.blocked(reader, user), "blocked")
	}
	object(p.ReplyTo != "" && p.Author != reader && p.answers != p.Author && !follows(p.answers), "reply_rule")
	return reasons
}

// Timeline is the reader's whole timeline, newest first.
func (w World) Timeline(reader string) (shown []Post) {
	passed := slices.DeleteFunc(w.Posts(), func(p Post) bool { return len(w.Objections(reader, p)) > 0 })
	for i, p := range passed {
		before := passed[i+1 : min(i+1+w.window, len(passed))]
		repeats := func(b Post) bool { return b.ID == p.RepostOf || b.RepostOf == p.RepostOf }
		if p.RepostOf == "" || !slices.ContainsFunc(before, repeats) {
			shown = append(shown, p)
		}
	}
	return shown
}

// Unread is other people's posts in the reader's timeline, from a place up.
func (w World) Unread(reader string, from Place) []Post {
	above, _ := Cut(w.Timeline(reader), from)
	return slices.DeleteFunc(above, func(p Post) bool { return p.Author == reader })
}

// PostsBy is one author's live posts, newest first.
func (w World) PostsBy(author string) []Post {
	return slices.DeleteFunc(w.Posts(), func(p Post) bool { return p.Author != author || w.Status(p.ID) != http.StatusOK })
}

// Cut divides a list into the posts at or above a place, and those below it.
func Cut(list []Post, at Place) (above, below []Post) {
	n := 0
	for n < len(list) && list[n].Place >= at {
		n++
	}
	return list[:n], list[n:]
}

// IDs names the posts.
func IDs(list []Post) []string {
	ids := make([]string, len(list))
	for i, p := range list {
		ids[i] = p.ID
	}
	return ids
}
