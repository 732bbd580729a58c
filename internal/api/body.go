package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/feedline/feedline/internal/feed"
)

const maxBodyBytes = 256 << 10

var (
	errTooLarge = feed.Errorf(feed.CodeTooLarge, "the body is over %d KiB: send less", maxBodyBytes>>10)
	jsonInteger = regexp.MustCompile(`^-?[0-9]+$`)
)

// body is a request's JSON object. Its getters keep the first error in err, and take null for absent.
type body struct {
	fields map[string]json.RawMessage
	err    error
}

// readBody refuses fields that are not known, since a misspelt one would be lost.
func readBody(c echo.Context, known ...string) (*body, error) {
	if c.Request().ContentLength > maxBodyBytes {
		return nil, errTooLarge
	}
	raw, err := io.ReadAll(http.MaxBytesReader(c.Response().Writer, c.Request().Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	} else if err != nil {
		return nil, feed.Invalid("the body did not arrive whole: send it again")
	} else if !utf8.Valid(raw) {
		return nil, feed.Invalid("the body is not valid UTF-8")
	}
	b := new(body)
	err = json.Unmarshal(bytes.TrimPrefix(raw, []byte("\uFEFF")), &b.fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, feed.Invalid("the body is not valid JSON: %v, at byte %d", syntax, syntax.Offset)
	} else if b.fields == nil {
		return nil, feed.Invalid("the body must be a JSON object")
	}
	for name := range b.fields {
		if !slices.Contains(known, name) {
			return nil, feed.Invalid("%.64q is not a field of this request: use %s", name, strings.Join(known, ", "))
		}
	}
	return b, nil
}

func (b *body) has(name string) bool { return b.fields[name] != nil }

// field decodes one field. kind says what it must be.
func field[T any](b *body, name, kind string) (value *T) {
	if b.has(name) && json.Unmarshal(b.fields[name], &value) != nil {
		b.err = cmp.Or(b.err, feed.Invalid("%s must be %s", name, kind))
		return nil
	}
	return value
}

func (b *body) text(name string) *string { return b.exactString(name, "a string") }

func (b *body) exactString(name, kind string) *string {
	value := field[string](b, name, kind)
	if value == nil {
		return nil
	}
	if err := feed.CheckEscapes(name, b.fields[name], *value); err != nil {
		b.err = cmp.Or(b.err, err)
		return nil
	}
	return value
}

func (b *body) flag(name string) bool {
	value := field[bool](b, name, "true or false")
	return value != nil && *value
}

func (b *body) date(name string) *time.Time {
	return field[time.Time](b, name, "an RFC 3339 date with a zone, such as 2027-01-02T10:00:00Z")
}

// bodyID reads an id, taking a JSON integer as its digits. It is "" if absent.
func bodyID[ID feed.UserID | feed.PostID](b *body, name string) ID {
	raw := b.fields[name]
	text := new(string(raw))
	if !jsonInteger.Match(raw) {
		if text = b.exactString(name, "a string or an integer"); text == nil {
			return ""
		}
	}
	id, err := feed.ParseID[ID](name, *text)
	b.err = cmp.Or(b.err, err)
	return id
}
