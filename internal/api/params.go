package api

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/timeline"
)

const (
	headerPosition    = "Feedline-Position"
	headerMinPosition = "Feedline-Min-Position"
	headerSource      = "Feedline-Source"
)

func pathID[ID feed.UserID | feed.PostID](c echo.Context, name string) (ID, error) {
	value := c.Param(name)
	if strings.Contains(value, "/") { // Echo lets a last parameter take the rest of the path
		return "", echo.ErrNotFound
	}
	if c.Request().URL.RawPath != "" { // only then does Echo route on the encoded path
		var err error
		if value, err = url.PathUnescape(value); err != nil {
			return "", feed.Invalid("%s has a broken percent-encoding", name)
		}
	}
	return feed.ParseID[ID](name, value)
}

// queryOf refuses a query that it cannot read whole: a dropped cursor would restart a walk.
func queryOf(c echo.Context) (url.Values, error) {
	raw := c.Request().URL.RawQuery
	if raw == "" {
		return url.Values{}, nil
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, feed.Invalid("the query is malformed: percent-encode its values and join them with &")
	} else if !query.Has("cursor") && (query.Has("older") || query.Has("newer")) {
		return nil, feed.Invalid("older and newer are not parameters: send either as cursor")
	}
	return query, nil
}

// paging is whose list is asked for, from where, and how much of it.
type paging struct {
	user   feed.UserID
	cursor feed.Cursor
	limit  int
}

// pagingOf starts at top, and takes only cursors for top's kind of list.
func pagingOf(c echo.Context, top feed.Cursor) (p paging, err error) {
	p = paging{cursor: top, limit: timeline.DefaultLimit}
	if p.user, err = pathID[feed.UserID](c, "user"); err != nil {
		return p, err
	}
	query, err := queryOf(c)
	if err != nil {
		return p, err
	}
	if text := query.Get("limit"); text != "" {
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > timeline.MaxLimit {
			return p, feed.Invalid("limit must be a whole number from 1 to %d", timeline.MaxLimit)
		}
	}
	if text := query.Get("cursor"); text != "" {
		p.cursor, err = feed.ParseCursor("cursor", text)
	}
	if err == nil && (p.cursor.Direction == feed.Listed) != (top.Direction == feed.Listed) {
		err = feed.Invalid("cursor belongs to another kind of list: send one from this route")
	}
	return p, err
}

func (a *API) reachMinPosition(c echo.Context) error {
	text := c.Request().Header.Get(headerMinPosition)
	if text == "" {
		return nil
	}
	position, err := strconv.ParseInt(text, 10, 64)
	if err != nil || position < 0 {
		return feed.Invalid("%s must be the number from a write's %s header", headerMinPosition, headerPosition)
	}
	return a.timelines.Reach(c.Request().Context(), feed.Position(position))
}

func setPosition(c echo.Context, position feed.Position) {
	c.Response().Header().Set(headerPosition, strconv.FormatInt(int64(position), 10))
}
