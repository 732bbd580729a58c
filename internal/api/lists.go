package api

import (
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

type userList struct {
	Items []listedUser `json:"items"`
	Older *string      `json:"older"`
}

type listedUser struct {
	ID feed.UserID `json:"id"`
}

func (a *API) list(rel feed.Relation, incoming bool) echo.HandlerFunc {
	return func(c echo.Context) error {
		p, err := pagingOf(c, feed.Cursor{Direction: feed.Listed, Rank: feed.MaxRank})
		if err != nil {
			return err
		}
		found, err := a.Users.List(c.Request().Context(), feed.UserList{User: p.user, Relation: rel, Incoming: incoming}, p.cursor, p.limit)
		if err != nil {
			return err
		}
		page := userList{Items: make([]listedUser, len(found.Users))}
		for i, u := range found.Users {
			page.Items[i].ID = u.ID
		}
		if found.Older != nil {
			page.Older = new(found.Older.String())
			c.Response().Header().Set("Link", fmt.Sprintf(`<%s?limit=%d&cursor=%s>; rel="next"`, c.Request().URL.EscapedPath(), p.limit, found.Older))
		}
		return c.JSON(http.StatusOK, page)
	}
}
