package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const requestTimeout = 30 * time.Second

// source is a page's Feedline-Source header.
type source string

const (
	fromCache   source = "cache"
	fromRebuild source = "rebuild"
	fromOther   source = "other"
)

type reply struct {
	status int
	source source
	body   []byte
}

func (r reply) err() error {
	if r.status/100 != 2 {
		return fmt.Errorf("status %d: %.300s", r.status, r.body)
	}
	return nil
}

func timelinePath(u user) string { return "/v1/users/" + u.String() + "/timeline?limit=50" }

// request is the bytes of one, ready to send.
type request []byte

func (p *process) request(method, path, body string) request {
	r := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n", method, path, p.addr, p.key)
	if body != "" {
		r = fmt.Appendf(r, "Content-Type: application/json\r\nContent-Length: %d\r\n", len(body))
	}
	return append(append(r, "\r\n"...), body...)
}

// conn is a keep-alive connection that does far less than net/http's client,
// because the load generator shares its cores with what it measures.
type conn struct {
	*net.TCPConn
	in      *bufio.Reader
	renewed time.Time
}

func dial(ctx context.Context, addr string) (*conn, error) {
	c, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &conn{TCPConn: c.(*net.TCPConn)}, nil
}

// do sends r and reads the whole reply, whose body is good until the next call.
// It takes only replies that state their length and fit its buffer.
func (c *conn) do(r request) (reply, error) {
	if c.in == nil {
		c.in = bufio.NewReaderSize(c.TCPConn, 64<<10)
	}
	if now := time.Now(); now.Sub(c.renewed) > time.Second {
		c.renewed = now
		if err := c.SetDeadline(now.Add(requestTimeout)); err != nil {
			return reply{}, err
		}
	}
	if _, err := c.Write(r); err != nil {
		return reply{}, err
	}
	answer, length, err := c.readHead()
	if err != nil {
		return answer, err
	}
	if answer.body, err = c.in.Peek(length); err == nil {
		_, err = c.in.Discard(length)
	}
	return answer, err
}

func (c *conn) readHead() (r reply, length int, err error) {
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return r, 0, err
		}
		name, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(" "))
		switch string(name) {
		case "":
			return r, length, nil
		case "HTTP/1.1":
			r.status, err = strconv.Atoi(string(value[:min(3, len(value))]))
		case "Content-Length:":
			length, err = strconv.Atoi(string(value))
		case "Feedline-Source:":
			r.source = sourceOf(value)
		case "Transfer-Encoding:":
			err = fmt.Errorf("a reply with status %d has no Content-Length", r.status)
		}
		if err != nil {
			return r, 0, err
		}
	}
}

func sourceOf(header []byte) source {
	switch source(header) {
	case fromCache:
		return fromCache
	case fromRebuild:
		return fromRebuild
	}
	return fromOther
}

// ordinary makes the calls that are no part of a load.
var ordinary = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{}}

// fetch makes one call, which must succeed.
func (p *process) fetch(ctx context.Context, method, path, body string) (reply, error) {
	r, err := http.NewRequestWithContext(ctx, method, "http://"+p.addr+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	r.Header = http.Header{"Authorization": {"Bearer " + p.key}, "Content-Type": {"application/json"}}
	response, err := ordinary.Do(r)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	answer := reply{status: response.StatusCode, source: source(response.Header.Get("Feedline-Source"))}
	if answer.body, err = io.ReadAll(response.Body); err != nil {
		return answer, err
	}
	return answer, answer.err()
}

func (t *trial) call(p *process, method, path, body string) reply {
	answer, err := p.fetch(t.ctx, method, path, body)
	t.require(err == nil, "%s %s: %v", method, path, err)
	return answer
}
