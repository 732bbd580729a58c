package api

import (
	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/feed"
)

func (a *API) getPost(c echo.Context) error {
	id, err := pathID[feed.PostID](c, "id")
	if err != nil {
		return err
	}
	began := a.beginCacheable(c)
	entry, err := a.Timelines.Post(c.Request().Context(), id)
	if err != nil {
		return err
	}
	a.setCacheHeaders(c, began, func() cdn.Keys { return cdn.PostKeys(entry) })
	encoded := append(entry.AppendJSON(nil), '\n')
	return sendTagged(c, encoded, encoded)
}

func (a *API) getPostsBy(c echo.Context) error {
	p, err := pagingOf(c, feed.Top)
	if err != nil {
		return err
	}
	began := a.beginCacheable(c)
	page, err := a.Timelines.PostsBy(c.Request().Context(), p.user, p.cursor, p.limit)
	if err != nil {
		return err
	}
	a.setCacheHeaders(c, began, func() cdn.Keys { return cdn.PageKeys(p.user, page.Entries) })
	return a.sendPage(c, &page, p.limit)
}
