package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

func (a *API) createPost(c echo.Context) error {
	b, err := readBody(c, "id", "author", "text", "data", "created_at", "history", "reply_to", "repost_of")
	if err != nil {
		return err
	}
	draft := feed.Draft{
		ID: bodyID[feed.PostID](b, "id"), Author: bodyID[feed.UserID](b, "author"),
		Text: b.text("text"), Data: b.fields["data"], CreatedAt: b.date("created_at"), History: b.flag("history"),
		ReplyTo: bodyID[feed.PostID](b, "reply_to"), RepostOf: bodyID[feed.PostID](b, "repost_of"),
	}
	if b.err != nil {
		return b.err
	}
	if draft.Author == "" {
		return feed.Invalid("author is missing: give the id of the user who wrote the post")
	}
	written, err := a.timelines.CreatePost(c.Request().Context(), draft)
	if err != nil {
		return err
	}
	return sendWritten(c, written)
}

func (a *API) editPost(c echo.Context) error {
	id, err := pathID[feed.PostID](c, "id")
	if err != nil {
		return err
	}
	b, err := readBody(c, "text", "data")
	if err != nil {
		return err
	}
	edit := feed.Edit{ID: id, SetText: b.has("text"), Text: b.text("text"), SetData: b.has("data"), Data: b.fields["data"]}
	if b.err != nil {
		return b.err
	}
	written, err := a.timelines.EditPost(c.Request().Context(), edit)
	if err != nil {
		return err
	}
	return sendWritten(c, written)
}

func sendWritten(c echo.Context, w store.Written) error {
	setPosition(c, w.Position)
	status := http.StatusOK
	if w.New {
		status = http.StatusCreated
	}
	return c.JSONBlob(status, append(w.JSON, '\n'))
}

func (a *API) deletePost(c echo.Context) error {
	id, err := pathID[feed.PostID](c, "id")
	if err != nil {
		return err
	}
	position, err := a.timelines.DeletePost(c.Request().Context(), id)
	return sendDone(c, position, err)
}

// sendDone answers a write that returns nothing.
func sendDone(c echo.Context, position feed.Position, err error) error {
	if err != nil {
		return err
	}
	setPosition(c, position)
	return c.NoContent(http.StatusNoContent)
}

func (a *API) getPost(c echo.Context) error {
	id, err := pathID[feed.PostID](c, "id")
	if err != nil {
		return err
	}
	began := a.beginShared(c)
	entry, err := a.timelines.Post(c.Request().Context(), id)
	if err != nil {
		return err
	}
	a.endShared(c, began, func() cdn.Keys { return cdn.PostKeys(entry) })
	encoded := append(entry.AppendJSON(nil), '\n')
	return sendTagged(c, encoded, encoded)
}

func (a *API) getPostsBy(c echo.Context) error {
	p, err := pagingOf(c, feed.Top)
	if err != nil {
		return err
	}
	began := a.beginShared(c)
	page, err := a.timelines.PostsBy(c.Request().Context(), p.user, p.cursor, p.limit)
	if err != nil {
		return err
	}
	a.endShared(c, began, func() cdn.Keys { return cdn.PageKeys(p.user, page.Entries) })
	return a.sendPage(c, &page, p.limit)
}
