package api

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

// write makes the handler of a route that writes. parse turns the request into the write.
func (a *API) write(parse func(echo.Context) (feed.Write, error)) echo.HandlerFunc {
	return func(c echo.Context) error {
		w, err := parse(c)
		if err != nil {
			return err
		}
		result, err := a.Writer.Apply(c.Request().Context(), w)
		if err != nil {
			return err
		}
		c.Response().Header().Set(headerPosition, strconv.FormatInt(int64(result.Position), 10))
		if result.Post == nil {
			return c.NoContent(http.StatusNoContent)
		}
		status := http.StatusOK
		if _, creates := w.(*feed.CreatePost); creates && result.Changed {
			status = http.StatusCreated
		}
		return c.JSONBlob(status, append(result.Post, '\n'))
	}
}

func createPost(c echo.Context) (feed.Write, error) {
	b, err := readBody(c, "id", "author", "text", "data", "created_at", "history", "reply_to", "repost_of")
	if err != nil {
		return nil, err
	}
	w := &feed.CreatePost{
		ID: bodyID[feed.PostID](b, "id"), Author: bodyID[feed.UserID](b, "author"),
		Text: b.text("text"), Data: b.fields["data"], CreatedAt: b.date("created_at"), History: b.flag("history"),
		ReplyTo: bodyID[feed.PostID](b, "reply_to"), RepostOf: bodyID[feed.PostID](b, "repost_of"),
	}
	return w, b.err
}

func editPost(c echo.Context) (feed.Write, error) {
	id, err := pathID[feed.PostID](c, "id")
	if err != nil {
		return nil, err
	}
	b, err := readBody(c, "text", "data")
	if err != nil {
		return nil, err
	}
	w := &feed.EditPost{ID: id, SetText: b.has("text"), Text: b.text("text"), SetData: b.has("data"), Data: b.fields["data"]}
	return w, b.err
}

func deletePost(c echo.Context) (feed.Write, error) {
	id, err := pathID[feed.PostID](c, "id")
	return &feed.DeletePost{ID: id}, err
}

// relate parses both the PUT that adds a relation and the DELETE that removes it.
func relate(rel feed.Relation) func(echo.Context) (feed.Write, error) {
	return func(c echo.Context) (feed.Write, error) {
		user, userErr := pathID[feed.UserID](c, "user")
		other, otherErr := pathID[feed.UserID](c, "other")
		return &feed.Relate{Relation: rel, User: user, Target: other, Undo: c.Request().Method == http.MethodDelete}, cmp.Or(userErr, otherErr)
	}
}

func eraseUser(c echo.Context) (feed.Write, error) {
	user, err := pathID[feed.UserID](c, "user")
	return &feed.EraseUser{User: user}, err
}
