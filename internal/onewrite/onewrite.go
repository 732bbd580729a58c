// Package onewrite sends an HTTP response in one system call. net/http flushes
// its first 4 KB apart from the rest, which costs a second call and packet.
// BenchmarkResponse compares the two.
package onewrite

import (
	"context"
	"net"
	"net/http"
	"sync"
)

const maxJoined = 256 << 10 // beyond this one more call does not matter

var buffers = sync.Pool{New: func() any { return new([]byte) }}

type connKey struct{}

// Serve is server.Serve on connections that Write can use.
func Serve(server *http.Server, l net.Listener) error {
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	return server.Serve(listener{l})
}

// Write sends the header and the whole body of a response whose Content-Length is set.
func Write(w http.ResponseWriter, r *http.Request, body []byte) error {
	c, ok := r.Context().Value(connKey{}).(*conn)
	if !ok || len(body) > maxJoined {
		_, err := w.Write(body)
		return err
	}
	held := buffers.Get().(*[]byte)
	defer buffers.Put(held)
	*held, c.held = (*held)[:0], held
	_, err := w.Write(body)
	if err == nil {
		err = http.NewResponseController(w).Flush()
	}
	if c.held = nil; err == nil {
		_, err = c.Write(*held)
	}
	if err != nil {
		_ = c.Close() // net/http believes that the bytes went out, and would use it again
	}
	return err
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if tcp, ok := c.(*net.TCPConn); ok {
		return &conn{TCPConn: tcp}, nil
	}
	return c, err
}

// conn is written to only by the goroutine that serves it.
type conn struct {
	*net.TCPConn
	held *[]byte // while set, it takes the writes
}

func (c *conn) Write(p []byte) (int, error) {
	if c.held == nil {
		return c.TCPConn.Write(p)
	}
	*c.held = append(*c.held, p...)
	return len(p), nil
}
