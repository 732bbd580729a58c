// Package reference is Feedline's contract written as plainly as possible: no
// cache, no log, no paging tricks. It imports nothing of the product, so that
// the two cannot share a mistake.
package reference

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
)

// Place orders posts: microseconds since 1970.
type Place int64

// Post is a post as it was written.
type Post struct {
	ID, Author, Text  string
	ReplyTo, RepostOf string
	Place             Place
	History           bool

	answers string // the author of ReplyTo, until erased
	deleted bool
}

// Link is one relation. List is "following", "mutes" or "blocks".
type Link struct{ User, List, Other string }

// Op is a kind of write.
type Op string

// The writes.
const (
	Create   Op = "create"
	Edit     Op = "edit"
	Delete   Op = "delete"
	Relate   Op = "relate"
	Unrelate Op = "unrelate"
	Erase    Op = "erase" // of Link.User
)

// Write is one call that may change the world.
type Write struct {
	Op   Op
	Post Post
	Link Link
}

// World is everything written up to some moment. It never changes.
type World struct {
	window int
	posts  map[string]Post
	links  map[Link]bool
	users  map[string]bool // named by a post or a relation, and not erased since
}

// New returns an empty world with the given repost window.
func New(window int) World {
	return World{window, map[string]Post{}, map[Link]bool{}, map[string]bool{}}
}

// After returns the world after a write, and the status that the write must get.
func (w World) After(write Write) (World, int) {
	w.posts, w.links, w.users = maps.Clone(w.posts), maps.Clone(w.links), maps.Clone(w.users)
	status := http.StatusNoContent
	switch write.Op {
	case Create:
		status = w.create(write.Post)
	case Edit:
		status = w.edit(write.Post)
	case Delete:
		if p, known := w.posts[write.Post.ID]; known {
			p.deleted = true
			w.posts[p.ID] = p
		}
	case Relate:
		status = w.relate(write.Link)
	case Unrelate:
		delete(w.links, write.Link)
	case Erase:
		w.erase(write.Link.User)
	}
	return w, status
}

// Status is what asking for a post gives.
func (w World) Status(id string) int {
	p, known := w.posts[id]
	switch {
	case !known:
		return http.StatusNotFound
	case p.deleted || w.posts[p.RepostOf].deleted:
		return http.StatusGone
	}
	return http.StatusOK
}

func (w World) create(p Post) int {
	if id := cmp.Or(p.ReplyTo, p.RepostOf); id != "" {
		if status := w.Status(id); status != http.StatusOK {
			return status
		}
	}
	p.answers = w.posts[p.ReplyTo].Author
	p.RepostOf = cmp.Or(w.posts[p.RepostOf].RepostOf, p.RepostOf)
	w.posts[p.ID], w.users[p.Author] = p, true
	return http.StatusCreated
}

func (w World) edit(edit Post) int {
	status := w.Status(edit.ID)
	if p := w.posts[edit.ID]; status == http.StatusOK && p.RepostOf != "" {
		return http.StatusBadRequest
	} else if status == http.StatusOK {
		p.Text = edit.Text
		w.posts[p.ID] = p
	}
	return status
}

func (w World) relate(l Link) int {
	if l.List == "following" && w.blocked(l.User, l.Other) {
		return http.StatusConflict
	}
	w.users[l.User], w.users[l.Other] = true, true
	if w.links[l] = true; l.List == "blocks" {
		delete(w.links, Link{l.User, "following", l.Other})
		delete(w.links, Link{l.Other, "following", l.User})
	}
	return http.StatusNoContent
}

func (w World) erase(user string) {
	delete(w.users, user)
	maps.DeleteFunc(w.links, func(l Link, _ bool) bool { return l.User == user || l.Other == user })
	for id, p := range w.posts {
		p.deleted = p.deleted || p.Author == user
		if p.answers == user {
			p.answers = ""
		}
		w.posts[id] = p
	}
}

func (w World) blocked(a, b string) bool {
	return w.links[Link{a, "blocks", b}] || w.links[Link{b, "blocks", a}]
}

// HasUser reports whether the id has a user. Only then can it have a marker.
func (w World) HasUser(id string) bool { return w.users[id] }

// Post returns a post, deleted or not.
func (w World) Post(id string) Post { return w.posts[id] }

// Posts lists every post ever made, newest first.
func (w World) Posts() []Post {
	return slices.SortedFunc(maps.Values(w.posts), func(a, b Post) int { return cmp.Compare(b.Place, a.Place) })
}

// Others lists, in order, the users on one of the user's lists.
func (w World) Others(user, list string) (others []string) {
	for l := range w.links {
		if l.User == user && l.List == list {
			others = append(others, l.Other)
		}
	}
	slices.Sort(others)
	return others
}
