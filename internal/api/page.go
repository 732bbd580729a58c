package api

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/onewrite"
	"github.com/feedline/feedline/internal/timeline"
)

const pageStart = `{"items":[`

var (
	buffers      = sync.Pool{New: func() any { return new([]byte) }}
	privateCache = []string{"private, no-cache"}
	jsonType     = []string{"application/json"}
)

// sendPage joins the entries' ready JSON.
func (a *API) sendPage(c echo.Context, page *timeline.Page, limit int) error {
	if page.IsLarge() {
		return a.sendLargePage(c, page, limit)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	b := (*buffer)[:0]
	b = append(b, pageStart...)
	for i, e := range page.Entries {
		if i > 0 {
			b = append(b, ',')
		}
		b = e.AppendJSON(b)
	}
	b, tagged := endPage(c, b, page, limit)
	*buffer = b
	return sendTagged(c, b, b[:tagged])
}

// sendLargePage writes a post at a time, so that a client who does not read holds little memory.
func (a *API) sendLargePage(c echo.Context, page *timeline.Page, limit int) error {
	end, tagged := endPage(c, nil, page, limit)
	var b []byte
	tag := xxhash.New()
	for _, e := range page.Entries {
		b = e.AppendJSON(b[:0])
		_, _ = tag.Write(b)
	}
	_, _ = tag.Write(end[:tagged])
	if clientHolds(c, tag.Sum64()) {
		return c.NoContent(http.StatusNotModified)
	}

	response := c.Response()
	response.Header()["Content-Type"] = jsonType
	_, err := io.WriteString(response, pageStart)
	if err != nil || c.Request().Method == http.MethodHead {
		return err
	}
	separator := ""
	err = a.Timelines.Send(c.Request().Context(), page, func(e feed.Entry) error {
		b, separator = e.AppendJSON(append(b[:0], separator...)), ","
		_, err := response.Write(b)
		return err
	})
	if err != nil {
		// The status has gone out. With the deadline passed, net/http cannot end the body as if it were whole.
		return errors.Join(err, http.NewResponseController(response).SetWriteDeadline(time.Now()))
	}
	_, err = response.Write(end)
	return err
}

// endPage sets the page's headers, and appends what follows its entries. Cursors need no escaping.
// The ETag covers the result up to tagged, which leaves out newer: that moves with every write anywhere, and an old one is as good.
func endPage(c echo.Context, b []byte, page *timeline.Page, limit int) (_ []byte, tagged int) {
	newer := page.Newer.String()
	target := "<" + c.Request().URL.EscapedPath() + "?limit=" + strconv.Itoa(limit) + "&cursor="
	link := target + newer + `>; rel="prev"`
	if page.Older == nil {
		b = append(b, `],"older":null`...)
	} else {
		older := page.Older.String()
		b = append(append(append(b, `],"older":"`...), older...), '"')
		link = target + older + `>; rel="next", ` + link
	}
	header := c.Response().Header()
	header["Link"], header[headerSource] = []string{link}, []string{string(page.Origin)}
	b = strconv.AppendBool(append(b, `,"has_newer":`...), page.HasNewer)
	return append(append(append(b, `,"newer":"`...), newer...), "\"}\n"...), len(b)
}

// sendTagged sends JSON, or 304 if the client holds a body with the same content.
func sendTagged(c echo.Context, body, content []byte) error {
	if clientHolds(c, xxhash.Sum64(content)) {
		return c.NoContent(http.StatusNotModified)
	}
	header := c.Response().Header()
	header["Content-Type"], header["Content-Length"] = jsonType, []string{strconv.Itoa(len(body))}
	return onewrite.Write(c.Response(), c.Request(), body)
}

// clientHolds sets the ETag, and reports whether the request names it.
func clientHolds(c echo.Context, hash uint64) bool {
	tag := `W/"` + strconv.FormatUint(hash, 36) + `"`
	c.Response().Header()["Etag"] = []string{tag}
	held := c.Request().Header.Get("If-None-Match")
	return held == "*" || strings.Contains(held, tag[len("W/"):])
}
