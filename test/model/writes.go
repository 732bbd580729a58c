package model

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model/reference"
)

// The first writes of a community are follows, so that its timelines have something in them.
const openingFollows = 2 * communitySize

var lists = []string{"following", "mutes", "blocks"}

// Next draws a write. It must be made before another is drawn.
func (c *Community) Next(pick Pick) reference.Write {
	n := pick(100)
	if c.Writes() < openingFollows {
		return c.link(pick, reference.Relate, "following")
	}
	switch {
	case n < 58:
		return c.create(pick, n >= 52)
	case n < 68:
		return c.link(pick, reference.Relate, "following")
	case n < 73:
		return c.link(pick, reference.Unrelate, "following")
	case n < 77:
		return c.link(pick, reference.Relate, oneOf(pick, lists[1:]))
	case n < 85:
		return c.undo(pick, oneOf(pick, lists[1:]))
	case n < 86:
		return reference.Write{Op: reference.Erase, Link: reference.Link{User: oneOf(pick, c.users)}}
	case n < 93:
		return reference.Write{Op: reference.Edit, Post: reference.Post{ID: c.somePost(pick).ID, Text: fmt.Sprint("edit ", c.Writes())}}
	}
	return reference.Write{Op: reference.Delete, Post: reference.Post{ID: c.somePost(pick).ID}}
}

func (c *Community) link(pick Pick, op reference.Op, list string) reference.Write {
	user := pick(communitySize)
	other := (user + 1 + pick(communitySize-1)) % communitySize
	return reference.Write{Op: op, Link: reference.Link{User: c.users[user], List: list, Other: c.users[other]}}
}

// undo lifts a mute or a block that is in force, if the user drawn has one.
func (c *Community) undo(pick Pick, list string) reference.Write {
	w := c.link(pick, reference.Unrelate, list)
	if others := c.world().Others(w.Link.User, list); len(others) > 0 {
		w.Link.Other = others[0]
	}
	return w
}

// somePost favours the newest. It may be deleted, or never have existed.
func (c *Community) somePost(pick Pick) reference.Post {
	posts := append(c.world().Posts(), reference.Post{ID: c.name + "-unknown"})
	return posts[pick(min(len(posts), 4<<pick(6)))]
}

// create places a post at the present moment. Writes take turns, and the
// database shares this machine's clock, so that is the order of arrival.
func (c *Community) create(pick Pick, history bool) reference.Write {
	p := reference.Post{ID: fmt.Sprintf("%s-p%d", c.name, c.Writes()), Author: oneOf(pick, c.users), Text: "new", History: history}
	switch pick(5) {
	case 1:
		p.RepostOf, p.Text = c.somePost(pick).ID, ""
	case 2:
		p.ReplyTo = c.somePost(pick).ID
	}
	if p.Place = reference.Place(time.Now().UnixMicro()); history {
		p.Place = c.placeBelow(c.somePost(pick))
	}
	return reference.Write{Op: reference.Create, Post: p}
}

// placeBelow finds a date just before a post was sent, or one long ago. It
// leaves room, since a date that another community holds is moved up a little.
func (c *Community) placeBelow(p reference.Post) reference.Place {
	const room = 4
	place := cmp.Or(p.Place, c.longAgo)
	for _, taken := range c.world().Posts() {
		if taken.Place == place {
			place -= room
		}
	}
	return place
}

func request(w reference.Write) (method, path string, body any) {
	p, l := w.Post, w.Link
	switch w.Op {
	case reference.Create:
		post := feedtest.Object{"id": p.ID, "author": p.Author}
		for name, value := range map[string]string{"text": p.Text, "reply_to": p.ReplyTo, "repost_of": p.RepostOf} {
			if value != "" {
				post[name] = value
			}
		}
		if p.History {
			post["history"], post["created_at"] = true, time.UnixMicro(int64(p.Place))
		}
		return http.MethodPost, "/v1/posts", post
	case reference.Edit:
		return http.MethodPatch, feedtest.Path("posts", p.ID), feedtest.Object{"text": p.Text}
	case reference.Delete:
		return http.MethodDelete, feedtest.Path("posts", p.ID), nil
	case reference.Relate:
		return http.MethodPut, feedtest.Path("users", l.User, l.List, l.Other), nil
	case reference.Unrelate:
		return http.MethodDelete, feedtest.Path("users", l.User, l.List, l.Other), nil
	default:
		return http.MethodDelete, feedtest.Path("users", l.User), nil
	}
}
