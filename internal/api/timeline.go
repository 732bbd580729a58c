package api

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

func (a *API) getTimeline(c echo.Context) error {
	p, err := pagingOf(c, feed.Top)
	if err != nil {
		return err
	}
	page, err := a.Timelines.Home(c.Request().Context(), p.user, p.cursor, p.limit)
	if err == nil {
		err = a.checkRevoked(c)
	}
	if err != nil {
		return err
	}
	c.Response().Header()["Cache-Control"] = privateCache
	return a.sendPage(c, &page, p.limit)
}

type marker struct {
	Cursor *string `json:"cursor"`
}

func sendMarker(c echo.Context, stored feed.Marker, err error) error {
	if err != nil {
		return err
	}
	var m marker
	if stored.Set {
		m.Cursor = new(stored.Cursor.String())
	}
	return c.JSON(http.StatusOK, m)
}

func (a *API) getMarker(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	stored, err := a.Users.Marker(c.Request().Context(), user)
	return sendMarker(c, stored, err)
}

func (a *API) putMarker(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	b, err := readBody(c, "cursor")
	if err != nil {
		return err
	}
	text := b.text("cursor")
	if text == nil {
		return cmp.Or(b.err, feed.Invalid("cursor is missing: send a page's newer cursor"))
	}
	cursor, err := feed.ParseCursor("cursor", *text)
	if err != nil {
		return err
	}
	stored, err := a.Users.AdvanceMarker(c.Request().Context(), user, cursor)
	return sendMarker(c, stored, err)
}

func (a *API) getUnread(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	from, err := a.Users.UnreadFrom(c.Request().Context(), user)
	if err != nil {
		return err
	}
	unread, err := a.Timelines.Unread(c.Request().Context(), user, from)
	if err == nil {
		err = a.checkRevoked(c)
	}
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, unread)
}

func (a *API) explain(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	post, err := pathID[feed.PostID](c, "post")
	if err != nil {
		return err
	}
	explanation, err := a.Timelines.Explain(c.Request().Context(), user, post)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, explanation)
}
