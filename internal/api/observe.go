package api

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
)

// Header values are shared between responses, which never change them.
var (
	noStore         = []string{"private, no-store"} // Fastly goes by private alone
	noSniff         = []string{"nosniff"}
	closeConnection = []string{"close"}
)

// observe wraps every request: default headers, errors, metrics and the log.
// It records the route and never the URL, which holds ids and perhaps a token.
func (a *API) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, response := time.Now(), c.Response()
		header := response.Header()
		header["Cache-Control"], header["X-Content-Type-Options"] = noStore, noSniff
		if a.draining.Load() {
			header["Connection"] = closeConnection
		}
		if err := next(c); err != nil {
			a.fail(c, err)
		}

		method, route, took := c.Request().Method, c.Path(), time.Since(began)
		if route == "" || response.Status == http.StatusMethodNotAllowed {
			method, route = "other", "unmatched" // a client must not choose label values
		}
		a.metrics.Requests.WithLabelValues(method, route, statusLabel(response.Status), header.Get(headerSource)).Observe(took.Seconds())
		if ctx := c.Request().Context(); a.logger.Enabled(ctx, slog.LevelDebug) {
			a.logger.DebugContext(ctx, "request", "method", method, "route", route, "status", response.Status, "took", took)
		}
		return nil
	}
}

func statusLabel(status int) string {
	if status == http.StatusOK {
		return "200"
	}
	return strconv.Itoa(status)
}
