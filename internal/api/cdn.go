package api

import (
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/cdn"
)

// Only Surrogate-Control gives a lifetime. Browsers, and proxies that nobody purges, must revalidate.
var publicCache = []string{"public, max-age=0, must-revalidate"}

// beginCacheable precedes a read whose answer a CDN may keep, and returns when it
// began, or the zero time if the answer must stay private. It first catches up
// with the log, or a server a moment behind would refill what another has just purged.
func (a *API) beginCacheable(c echo.Context) time.Time {
	if !a.cfg.UsesCDN() {
		return time.Time{}
	}
	// A reader who names a position must get past the cached answer.
	c.Response().Header().Add("Vary", headerMinPosition)
	began := time.Now()
	if c.Request().Header.Get(headerMinPosition) != "" || a.Log.Sync(c.Request().Context()) != nil {
		return time.Time{}
	}
	return began
}

// setCacheHeaders sets the cache headers of a read that has succeeded.
func (a *API) setCacheHeaders(c echo.Context, began time.Time, keys func() cdn.Keys) {
	header := c.Response().Header()
	if time.Since(began) > cdn.MaxFetch {
		header["Cache-Control"] = privateCache
		return
	}
	header["Cache-Control"] = publicCache
	header.Set("Surrogate-Control", "max-age="+strconv.Itoa(int(a.cfg.CDNTTL.Seconds())))
	header.Set("Surrogate-Key", keys().String())
}
