package api

import (
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/onewrite"
	"github.com/feedline/feedline/internal/timeline"
)

const maxPooledBuffer = 1 << 20

var (
	buffers      = sync.Pool{New: func() any { return new([]byte) }}
	privateCache = []string{"private, no-cache"}
	jsonType     = []string{"application/json"}
)

// sendPage joins the entries' ready JSON. Cursors need no escaping.
func sendPage(c echo.Context, page timeline.Page, limit int) error {
	buffer := buffers.Get().(*[]byte)
	b := (*buffer)[:0]
	prefetch(page.Entries)
	b = append(b, `{"items":[`...)
	for i, e := range page.Entries {
		if i > 0 {
			b = append(b, ',')
		}
		b = e.AppendJSON(b)
	}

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
	b = strconv.AppendBool(append(b, `,"has_newer":`...), page.HasNewer)
	// The tag leaves out newer, which moves with every write anywhere. An old one is as good.
	tagged := len(b)
	b = append(append(append(b, `,"newer":"`...), newer...), "\"}\n"...)

	header := c.Response().Header()
	header["Link"], header[headerSource] = []string{link}, []string{string(page.Source)}
	err := sendTagged(c, b, b[:tagged])
	if cap(b) <= maxPooledBuffer {
		*buffer = b
		buffers.Put(buffer)
	}
	return err
}

// prefetch reads a byte of each cache line that a page's first copies will need.
// These loads overlap, where each copy would wait for memory in its turn.
//
//go:noinline
func prefetch(entries []feed.Entry) (sum byte) {
	for _, e := range entries {
		json := e.Post.JSON
		for i := 0; i < min(len(json), 256); i += 64 {
			sum += json[i]
		}
	}
	return sum
}

// sendTagged sends JSON, or 304 if the client holds a body with the same essence.
func sendTagged(c echo.Context, body, essence []byte) error {
	tag := `W/"` + strconv.FormatUint(xxhash.Sum64(essence), 36) + `"`
	response := c.Response()
	header := response.Header()
	header["Etag"] = []string{tag}
	if held := c.Request().Header.Get("If-None-Match"); held == "*" || strings.Contains(held, tag[len("W/"):]) {
		return c.NoContent(http.StatusNotModified)
	}
	header["Content-Type"], header["Content-Length"] = jsonType, []string{strconv.Itoa(len(body))}
	return onewrite.Write(response, c.Request(), body)
}
