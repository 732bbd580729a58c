package model

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model/reference"
)

const keptCursors = 24

var limits = []int{2, 1, 3, 5, 8, 50}

// cursor is one that a server gave, and what it means: the list is cut at a
// place, and the page lies on one side of the cut.
type cursor struct {
	user, list string // list is "timeline" or "posts"
	token      string
	newer      bool
	cut        reference.Place
}

func top(user, list string) cursor { return cursor{user: user, list: list, cut: math.MaxInt64} }

// shape is all of a page but the posts' content.
type shape struct {
	IDs                []string
	HasOlder, HasNewer bool
}

func (k cursor) all(w reference.World) []reference.Post {
	if k.list == "posts" {
		return w.PostsBy(k.user)
	}
	return w.Timeline(k.user)
}

func (k cursor) expect(w reference.World, limit int) shape {
	above, below := reference.Cut(k.all(w), k.cut)
	if k.newer {
		return shape{reference.IDs(above[max(0, len(above)-limit):]), len(below) > 0, len(above) > limit}
	}
	return shape{reference.IDs(below[:min(limit, len(below))]), len(below) > limit, len(above) > 0}
}

func (k cursor) matches(page feedtest.Page, want shape) bool {
	// A page of newer posts may offer an older cursor without having looked behind itself.
	olderRight := (page.Older != "") == want.HasOlder || (k.newer && page.Older != "")
	return slices.Equal(page.IDs(), want.IDs) && olderRight && page.HasNewer == want.HasNewer && page.Newer != ""
}

// Read compares a random page with the reference, and returns its source.
func (c *Community) Read(ctx context.Context, server *feedtest.Client, pick Pick) (source string, err error) {
	page, err := c.compare(ctx, server, c.someCursor(pick), oneOf(pick, limits))
	return page.Source, err
}

func (c *Community) someCursor(pick Pick) cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, user, kept := pick(10), oneOf(pick, c.users), pick(keptCursors)
	switch {
	case n == 9:
		return top(user, "posts")
	case n < 5 || len(c.cursors) == 0:
		return top(user, "timeline")
	}
	return c.cursors[kept%len(c.cursors)]
}

// compare reads a page. It must be that of one world between the last write
// acknowledged before the read and the last begun by its end.
func (c *Community) compare(ctx context.Context, server *feedtest.Client, k cursor, limit int) (page feedtest.Page, err error) {
	began := c.receipt()
	path := fmt.Sprintf("%s?limit=%d&cursor=%s", feedtest.Path("users", k.user, k.list), limit, k.token)
	response, err := get(ctx, began.fresh(server), path, &page)
	if err != nil {
		return page, err
	}
	page.Source = response.Header.Get("Feedline-Source")
	worlds := c.since(began)
	if !slices.ContainsFunc(worlds, func(w reference.World) bool { return k.matches(page, k.expect(w, limit)) }) {
		err = fmt.Errorf("wrong page from %s for %+v, limit %d:\n got %+v", page.Source, k, limit, shape{page.IDs(), page.Older != "", page.HasNewer})
		for i, w := range worlds {
			err = fmt.Errorf("%w\nwant %+v after write %d", err, k.expect(w, limit), began.writes+i)
		}
		return page, err
	}
	for _, item := range page.Items {
		if !slices.ContainsFunc(worlds, func(w reference.World) bool { return sameContent(w, item) }) {
			return page, fmt.Errorf("wrong content from %s: got %+v of %+v, want %+v", page.Source, item, item.Original, worlds[0].Post(item.ID))
		}
	}
	if len(page.Items) > 0 {
		c.keep(k.onward(worlds[len(worlds)-1], page))
	}
	return page, nil
}

func sameContent(w reference.World, got feedtest.Post) bool {
	want := w.Post(got.ID)
	original := got.Original == nil
	if want.RepostOf != "" {
		original = got.Original != nil && got.Original.ID == want.RepostOf && sameContent(w, *got.Original)
	}
	return original && got.Author == want.Author && got.Text == want.Text && got.ReplyTo == want.ReplyTo && got.RepostOf == want.RepostOf
}

// onward returns the cursors of a page that is not empty.
func (k cursor) onward(w reference.World, page feedtest.Page) (older, newer cursor) {
	first, last := w.Post(page.Items[0].ID), w.Post(page.Items[len(page.Items)-1].ID)
	return cursor{k.user, k.list, page.Older, false, last.Place}, cursor{k.user, k.list, page.Newer, true, first.Place + 1}
}

func (c *Community) keep(older, newer cursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cursors = append(c.cursors, newer); older.token != "" {
		c.cursors = append(c.cursors, older)
	}
	c.cursors = c.cursors[max(0, len(c.cursors)-keptCursors):]
}

// get decodes an answer that must be a 200.
func get(ctx context.Context, server *feedtest.Client, path string, into any) (feedtest.Response, error) {
	response, err := call(ctx, server, http.MethodGet, path, nil)
	if err != nil {
		return response, err
	}
	if response.Status != http.StatusOK {
		return response, fmt.Errorf("GET %s gave %d: %s", path, response.Status, response.Body)
	}
	return response, json.Unmarshal(response.Body, into)
}

// walk compares every page from the top of a list to its end. Nobody may be writing.
func (c *Community) walk(ctx context.Context, server *feedtest.Client, k cursor, limit int) error {
	for {
		var page feedtest.Page
		err := Persist(ctx, func() (err error) {
			page, err = c.compare(ctx, server, k, limit)
			return err
		})
		if err != nil || page.Older == "" {
			return err
		}
		k, _ = k.onward(c.world(), page)
	}
}

// Audit checks that the server holds the outcome of every acknowledged write:
// each user's posts, relations and whole timeline. Nobody may be writing.
func (c *Community) Audit(ctx context.Context, server *feedtest.Client) error {
	for _, user := range c.users {
		for _, list := range []string{"posts", "timeline"} {
			if err := c.walk(ctx, server, top(user, list), 20); err != nil {
				return err
			}
		}
		for _, list := range lists {
			if err := Persist(ctx, func() error { return c.compareList(ctx, server, user, list) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Community) compareList(ctx context.Context, server *feedtest.Client, user, list string) error {
	var page feedtest.Page
	if _, err := get(ctx, c.receipt().fresh(server), feedtest.Path("users", user, list), &page); err != nil {
		return err
	}
	got := slices.Sorted(slices.Values(page.IDs()))
	if want := c.world().Others(user, list); !slices.Equal(got, want) {
		return fmt.Errorf("%s of %s: got %v, want %v", list, user, got, want)
	}
	return nil
}
