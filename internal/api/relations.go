package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

type relationWrite func(ctx context.Context, rel feed.Relation, user, other feed.UserID) (feed.Position, error)

func relation(rel feed.Relation, write relationWrite) echo.HandlerFunc {
	return func(c echo.Context) error {
		user, err := pathID[feed.UserID](c, "user")
		if err != nil {
			return err
		}
		other, err := pathID[feed.UserID](c, "other")
		if err != nil {
			return err
		}
		position, err := write(c.Request().Context(), rel, user, other)
		return sendDone(c, position, err)
	}
}

type userList struct {
	Items []listedUser `json:"items"`
	Older *string      `json:"older"`
}

type listedUser struct {
	ID feed.UserID `json:"id"`
}

func (a *API) list(list store.List) echo.HandlerFunc {
	return func(c echo.Context) error {
		p, err := pagingOf(c, feed.Cursor{Direction: feed.Listed, Rank: feed.MaxRank})
		if err != nil {
			return err
		}
		users, rest, err := a.timelines.Related(c.Request().Context(), list, p.user, p.cursor, p.limit)
		if err != nil {
			return err
		}
		page := userList{Items: make([]listedUser, len(users))}
		for i, u := range users {
			page.Items[i].ID = u.ID
		}
		if rest != nil {
			page.Older = new(rest.String())
			c.Response().Header().Set("Link", fmt.Sprintf(`<%s?limit=%d&cursor=%s>; rel="next"`, c.Request().URL.EscapedPath(), p.limit, rest))
		}
		return c.JSON(http.StatusOK, page)
	}
}

func (a *API) eraseUser(c echo.Context) error {
	user, err := pathID[feed.UserID](c, "user")
	if err != nil {
		return err
	}
	position, err := a.timelines.EraseUser(c.Request().Context(), user)
	return sendDone(c, position, err)
}
