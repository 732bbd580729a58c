package api

import (
	"net/http/pprof"

	"github.com/labstack/echo/v4"
)

// profileRoutes serves Go's profiles to the holder of the service key.
func (a *API) profileRoutes() {
	const prefix = "/debug/pprof/"
	a.route("GET", prefix+"profile", serviceKey, func(c echo.Context) error {
		pprof.Profile(c.Response(), c.Request())
		return nil
	})
	for _, name := range []string{"allocs", "goroutine", "heap"} {
		a.route("GET", prefix+name, serviceKey, echo.WrapHandler(pprof.Handler(name)))
	}
}
