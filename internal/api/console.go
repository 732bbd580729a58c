package api

import (
	"embed"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
)

//go:embed console
var consoleFiles embed.FS

// consolePolicy allows this server's own files and nothing inline. Trusted
// Types make the browser refuse any string that a script would use as markup.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Not the mime package's, which vary with the host's files.
var consoleTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// consoleRoutes serves static files, which hold no data. The page gets all
// that it shows from the other routes, with the key that its user types.
func (a *API) consoleRoutes() {
	a.route("GET", "/console", anyone, consoleFile("index.html"))
	a.route("GET", "/console/", anyone, func(c echo.Context) error { return c.Redirect(http.StatusFound, "../console") })
	files, _ := consoleFiles.ReadDir("console") // embedded, so it cannot fail
	for _, file := range files {
		if name := file.Name(); name != "index.html" {
			a.route("GET", "/console/"+name, anyone, consoleFile(name))
		}
	}
}

func consoleFile(name string) echo.HandlerFunc {
	return func(c echo.Context) error {
		content, err := consoleFiles.ReadFile("console/" + name)
		if err != nil {
			return err
		}
		c.Response().Header().Set("Content-Security-Policy", consolePolicy)
		c.Response().Header().Set("Referrer-Policy", "no-referrer")
		return c.Blob(http.StatusOK, consoleTypes[path.Ext(name)], content)
	}
}
