// Package api is Feedline's HTTP interface: routes, credentials, and the
// translation of requests, results and errors. Echo stays inside it.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/stream"
	"github.com/feedline/feedline/internal/timeline"
	"github.com/feedline/feedline/internal/users"
	"github.com/feedline/feedline/internal/writer"
	"github.com/feedline/feedline/openapi"
)

// Services are what the routes call.
type Services struct {
	Timelines *timeline.Service
	Users     *users.Service
	Writer    *writer.Service
	Streams   *stream.Hub
	Log       *recent.Log
}

// API serves one process's routes.
type API struct {
	Services
	cfg     config.Config
	metrics *metrics.Metrics
	logger  *slog.Logger

	echo           *echo.Echo
	tokens         *tokens
	draining       atomic.Bool
	outage         rate.Sometimes // so that a storm of 503s is logged once
	streamFailures rate.Sometimes // likewise for streams that end together
}

// New builds the routes. ctx bounds the refreshing of the app's JWKS.
func New(ctx context.Context, services Services, cfg config.Config, m *metrics.Metrics, logger *slog.Logger) *API {
	a := &API{
		Services: services, cfg: cfg, metrics: m, logger: logger,
		echo: echo.New(), tokens: newTokens(ctx, cfg, logger),
		outage: rate.Sometimes{Interval: 5 * time.Second}, streamFailures: rate.Sometimes{Interval: 5 * time.Second},
	}
	a.echo.Use(a.observe)
	if len(cfg.CORSOrigins) > 0 {
		a.echo.Use(cors(cfg.CORSOrigins))
	}
	a.routes()
	return a
}

func (a *API) routes() {
	posts := serviceKey
	if a.cfg.PublicPosts {
		posts = anyone
	}
	a.route("GET", "/healthz", anyone, a.health)
	a.route("GET", "/readyz", anyone, a.ready)
	a.route("GET", "/openapi.yaml", anyone, reference)
	a.route("GET", "/metrics", serviceKey, echo.WrapHandler(promhttp.HandlerFor(a.metrics.Registry, promhttp.HandlerOpts{})))
	a.profileRoutes()
	a.consoleRoutes()

	a.route("POST", "/v1/posts", serviceKey, a.write(createPost))
	a.route("GET", "/v1/posts/:id", posts, a.getPost)
	a.route("PATCH", "/v1/posts/:id", serviceKey, a.write(editPost))
	a.route("DELETE", "/v1/posts/:id", serviceKey, a.write(deletePost))

	paged := []string{"limit", "cursor"}
	const user = "/v1/users/:user"
	a.route("DELETE", user, serviceKey, a.write(eraseUser))
	a.route("GET", user+"/posts", posts, a.getPostsBy, paged...)
	a.route("GET", user+"/followers", serviceKey, a.list(feed.Follows, true), paged...)
	for path, rel := range map[string]feed.Relation{"/following": feed.Follows, "/mutes": feed.Mutes, "/blocks": feed.Blocks} {
		a.route("GET", user+path, serviceKey, a.list(rel, false), paged...)
		a.route("PUT", user+path+"/:other", serviceKey, a.write(relate(rel)))
		a.route("DELETE", user+path+"/:other", serviceKey, a.write(relate(rel)))
	}

	a.route("GET", user+"/timeline", ownReader, a.getTimeline, paged...)
	a.route("GET", user+"/timeline/stream", ownReaderInQuery, a.stream, "cursor", "access_token")
	a.route("GET", user+"/timeline/marker", ownReader, a.getMarker)
	a.route("PUT", user+"/timeline/marker", ownReader, a.putMarker)
	a.route("GET", user+"/timeline/unread", ownReader, a.getUnread)
	a.route("GET", user+"/timeline/explain/:post", serviceKey, a.explain)
}

// route is the only way to add one, so none can lack an access rule. Under /v1 it takes only the named query parameters.
func (a *API) route(method, path string, who access, handle echo.HandlerFunc, parameters ...string) {
	strict := strings.HasPrefix(path, "/v1/")
	methods := []string{method}
	if method == http.MethodGet {
		methods = append(methods, http.MethodHead) // net/http leaves the body out
	}
	a.echo.Match(methods, path, func(c echo.Context) error {
		if err := a.authorize(c, who); err != nil {
			return err
		}
		if strict {
			if err := checkQuery(c.Request().URL.RawQuery, parameters); err != nil {
				return err
			}
		}
		if method == http.MethodGet {
			if err := a.waitForMinPosition(c); err != nil {
				return err
			}
		}
		if err := a.checkRevoked(c); err != nil {
			return err
		}
		return handle(c)
	})
}

// Routes lists every route as "METHOD /path/:param". HEAD goes with GET, unlisted.
func (a *API) Routes() (routes []string) {
	for _, r := range a.echo.Routes() {
		if r.Method != http.MethodHead {
			routes = append(routes, r.Method+" "+r.Path)
		}
	}
	slices.Sort(routes)
	return routes
}

// Server returns an HTTP server for the routes, with timeouts for slow clients.
func (a *API) Server() *http.Server {
	return &http.Server{
		Handler:           a.echo,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
	}
}

// Drain fails /readyz and closes connections after their next answer, so that
// a load balancer moves on while requests still succeed.
func (a *API) Drain() { a.draining.Store(true) }

func cors(origins []string) echo.MiddlewareFunc {
	return middleware.CORSWithConfig(middleware.CORSConfig{
		AllowOriginFunc: func(origin string) (bool, error) { return slices.Contains(origins, origin), nil },
		AllowMethods:    []string{http.MethodGet, http.MethodPut},
		AllowHeaders:    []string{"Authorization", "Content-Type", "If-None-Match", "Last-Event-ID", headerMinPosition},
		ExposeHeaders:   []string{"ETag", "Link", "Retry-After", headerSource},
		MaxAge:          7200,
	})
}

func reference(c echo.Context) error {
	return c.Blob(http.StatusOK, "application/yaml", openapi.YAML)
}

func (a *API) health(c echo.Context) error {
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

func (a *API) ready(c echo.Context) error {
	if a.draining.Load() {
		return feed.Errorf(feed.CodeUnavailable, "the server is shutting down")
	}
	if err := a.Log.Ready(); err != nil {
		return err
	}
	return a.health(c)
}
