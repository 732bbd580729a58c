package api

import (
	"net/url"
	"slices"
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

// checkQuery refuses a query that would not be used whole: an unknown parameter
// would look like a filter that works, and a dropped cursor would restart a walk.
func checkQuery(raw string, known []string) error {
	var given uint64 // a bit for each of known
	for pair := range strings.SplitSeq(raw, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		_, valueErr := url.QueryUnescape(value)
		switch i := slices.Index(known, name); {
		case nameErr != nil || valueErr != nil || strings.Contains(pair, ";"):
			return feed.Invalid("the query is malformed: percent-encode its values and join them with &")
		case i < 0 && len(known) == 0:
			return feed.Invalid("%.64q is not a parameter of this route, which takes none: remove it", name)
		case name == "older" || name == "newer":
			return feed.Invalid("older and newer are not parameters: send either as cursor")
		case i < 0:
			return feed.Invalid("%.64q is not a parameter of this route: use %s", name, strings.Join(known, ", "))
		case given&(1<<i) != 0:
			return feed.Invalid("%s is given twice: send it once", name)
		default:
			given |= 1 << i
		}
	}
	return nil
}

// queryValue returns a parameter, or "" if it is missing or malformed. Unlike c.QueryParam, it builds no map.
func queryValue(c echo.Context, name string) string {
	for pair := range strings.SplitSeq(c.Request().URL.RawQuery, "&") {
		given, value, _ := strings.Cut(pair, "=")
		if given, _ = url.QueryUnescape(given); given == name {
			value, _ = url.QueryUnescape(value)
			return value
		}
	}
	return ""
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
	if text := queryValue(c, "limit"); text != "" {
		if p.limit, err = strconv.Atoi(text); err != nil || p.limit < 1 || p.limit > timeline.MaxLimit {
			return p, feed.Invalid("limit must be a whole number from 1 to %d", timeline.MaxLimit)
		}
	}
	if text := queryValue(c, "cursor"); text != "" {
		p.cursor, err = feed.ParseCursor("cursor", text)
	}
	if err == nil && (p.cursor.Direction == feed.Listed) != (top.Direction == feed.Listed) {
		err = feed.Invalid("cursor belongs to another kind of list: send one from this route")
	}
	return p, err
}

func (a *API) waitForMinPosition(c echo.Context) error {
	text := c.Request().Header.Get(headerMinPosition)
	if text == "" {
		return nil
	}
	position, err := strconv.ParseInt(text, 10, 64)
	if err != nil || position < 0 {
		return feed.Invalid("%s must be the number from a write's %s header", headerMinPosition, headerPosition)
	}
	return a.Log.WaitFor(c.Request().Context(), feed.Position(position))
}
