package api

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

// The causes that only HTTP has.
const (
	codeNoRoute  feed.Code = "no_route"
	codeMethod   feed.Code = "method_not_allowed"
	codeInternal feed.Code = "internal"
	codeHungUp   feed.Code = "client_closed"
)

var statuses = map[feed.Code]int{
	feed.CodeInvalid:         http.StatusBadRequest,
	feed.CodeUnauthorized:    http.StatusUnauthorized,
	feed.CodeForbidden:       http.StatusForbidden,
	feed.CodeNotFound:        http.StatusNotFound,
	codeNoRoute:              http.StatusNotFound,
	codeMethod:               http.StatusMethodNotAllowed,
	feed.CodeConflict:        http.StatusConflict,
	feed.CodeBlocked:         http.StatusConflict,
	feed.CodeLimit:           http.StatusConflict,
	feed.CodeGone:            http.StatusGone,
	feed.CodeTooLarge:        http.StatusRequestEntityTooLarge,
	feed.CodeTooManyRequests: http.StatusTooManyRequests,
	codeHungUp:               499, // for the metrics: nobody is left to read it
	codeInternal:             http.StatusInternalServerError,
	feed.CodeOverloaded:      http.StatusServiceUnavailable,
	feed.CodeStreamLimit:     http.StatusServiceUnavailable,
	feed.CodeBehind:          http.StatusServiceUnavailable,
	feed.CodeUnavailable:     http.StatusServiceUnavailable,
}

// problem is an RFC 9457 problem document.
type problem struct {
	Title  string    `json:"title"`
	Status int       `json:"status"`
	Code   feed.Code `json:"code"`
	Detail string    `json:"detail"`
}

// fail is the one place where an error becomes a response.
func (a *API) fail(c echo.Context, err error) {
	if c.Response().Committed {
		return
	}
	cause := classify(c, err)
	status, header := statuses[cause.Code], c.Response().Header()
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
		a.outage.Do(func() { a.logger.Warn("answering 503", "route", c.Path(), "error", err) })
	case http.StatusInternalServerError:
		a.logger.Error("request failed", "route", c.Path(), "error", err)
	}
	if cause.Code == feed.CodeOverloaded && c.Request().Method == http.MethodGet {
		a.metrics.ShedReads.Inc()
	}
	body, _ := json.Marshal(problem{http.StatusText(status), status, cause.Code, cause.Detail})
	_ = c.Blob(status, "application/problem+json", append(body, '\n'))
}

func classify(c echo.Context, err error) *feed.Error {
	known, ok := errors.AsType[*feed.Error](err)
	switch {
	case ok:
		return known
	case errors.Is(err, echo.ErrNotFound):
		return &feed.Error{Code: codeNoRoute, Detail: "no route has this path: see /openapi.yaml, and percent-encode ids"}
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return &feed.Error{Code: codeMethod, Detail: "this path does not take that method: see the Allow header"}
	case c.Request().Context().Err() != nil:
		return &feed.Error{Code: codeHungUp, Detail: "the client closed the connection"}
	}
	return &feed.Error{Code: codeInternal, Detail: "something went wrong: see the server's log"}
}
