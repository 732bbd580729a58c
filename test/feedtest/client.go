package feedtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Client calls one server. Methods that return no error fail the test instead,
// so other goroutines must keep to Try.
type Client struct {
	URL    string
	HTTP   *http.Client
	Header http.Header
	t      testing.TB
}

// NewClient makes a client that holds the service key.
func NewClient(t testing.TB, baseURL string) *Client {
	c := &Client{baseURL, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}, http.Header{}, t}
	t.Cleanup(c.HTTP.CloseIdleConnections)
	return c.With("Authorization", "Bearer "+Key)
}

// With returns a client that also sends a header or, given "", no longer does.
func (c *Client) With(name, value string) *Client {
	other := *c
	if other.Header = c.Header.Clone(); value == "" {
		other.Header.Del(name)
	} else {
		other.Header.Set(name, value)
	}
	return &other
}

// Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Object is a JSON object to send.
type Object = map[string]any

// Path joins segments under /v1, percent-encoding each.
func Path(segments ...string) string {
	var path strings.Builder
	path.WriteString("/v1")
	for _, s := range segments {
		path.WriteString("/" + url.PathEscape(s))
	}
	return path.String()
}

// Try makes a request. A string body goes as it is, nil is none, and anything else goes as JSON.
func (c *Client) Try(ctx context.Context, method, path string, body any) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	read, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, read}, err
}

func (c *Client) send(ctx context.Context, method, path string, body any) (response *http.Response, err error) {
	var encoded []byte
	if text, ok := body.(string); ok {
		encoded = []byte(text)
	} else if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	if request.Header = c.Header.Clone(); body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return c.HTTP.Do(request)
}

// Do makes a request that must get an answer.
func (c *Client) Do(method, path string, body any) Response {
	c.t.Helper()
	response, err := c.Try(c.t.Context(), method, path, body)
	require.NoError(c.t, err)
	return response
}

// Must makes a request that must get the given status.
func (c *Client) Must(status int, method, path string, body any) Response {
	c.t.Helper()
	response := c.Do(method, path, body)
	require.Equal(c.t, status, response.Status, "%s %s: %s", method, path, response.Body)
	return response
}

// Decode reads a response's JSON.
func Decode[T any](t testing.TB, r Response) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal(r.Body, &value), "%s", r.Body)
	return value
}

// Post is a post as a client sees it.
type Post struct {
	ID        string          `json:"id"`
	Author    string          `json:"author"`
	Text      string          `json:"text"`
	Data      json.RawMessage `json:"data"`
	CreatedAt string          `json:"created_at"`
	EditedAt  string          `json:"edited_at"`
	ReplyTo   string          `json:"reply_to"`
	RepostOf  string          `json:"repost_of"`
	Original  *Post           `json:"original"`
}

// Page is a page as a client sees it. Older is "" at the end.
type Page struct {
	Items    []Post `json:"items"`
	Older    string `json:"older"`
	Newer    string `json:"newer"`
	HasNewer bool   `json:"has_newer"`
	Source   string `json:"-"`
}

// IDs lists the page's posts.
func (p Page) IDs() []string {
	ids := make([]string, len(p.Items))
	for i, item := range p.Items {
		ids[i] = item.ID
	}
	return ids
}

// Create makes a new post.
func (c *Client) Create(post Object) Response {
	c.t.Helper()
	return c.Must(http.StatusCreated, http.MethodPost, "/v1/posts", post)
}

// Post makes a plain post.
func (c *Client) Post(author, id string) Response {
	c.t.Helper()
	return c.Create(Object{"id": id, "author": author, "text": "text of " + id})
}

// Delete deletes a post.
func (c *Client) Delete(id string) Response {
	c.t.Helper()
	return c.Must(http.StatusNoContent, http.MethodDelete, Path("posts", id), nil)
}

// Relate adds other to the user's "following", "mutes" or "blocks".
func (c *Client) Relate(user, list, other string) Response {
	c.t.Helper()
	return c.Must(http.StatusNoContent, http.MethodPut, Path("users", user, list, other), nil)
}

// Unrelate undoes Relate.
func (c *Client) Unrelate(user, list, other string) Response {
	c.t.Helper()
	return c.Must(http.StatusNoContent, http.MethodDelete, Path("users", user, list, other), nil)
}

// Follow makes user follow each of the others.
func (c *Client) Follow(user string, others ...string) {
	c.t.Helper()
	for _, other := range others {
		c.Relate(user, "following", other)
	}
}

// TimelinePath is the request for one page. cursor may be "".
func TimelinePath(user, cursor string, limit int) string {
	return fmt.Sprintf("%s?limit=%d&cursor=%s", Path("users", user, "timeline"), limit, cursor)
}

// Page reads one page of a timeline.
func (c *Client) Page(user, cursor string, limit int) Page {
	c.t.Helper()
	response := c.Must(http.StatusOK, http.MethodGet, TimelinePath(user, cursor, limit), nil)
	page := Decode[Page](c.t, response)
	page.Source = response.Header.Get("Feedline-Source")
	return page
}

// Walk follows older to the end, requires every page before the last to be full, and lists the posts.
func (c *Client) Walk(user string, limit int) []string {
	c.t.Helper()
	page := c.Page(user, "", limit)
	ids := page.IDs()
	for page.Older != "" {
		require.Len(c.t, page.Items, limit, "a short page before the end")
		page = c.Page(user, page.Older, limit)
		ids = append(ids, page.IDs()...)
	}
	return ids
}
