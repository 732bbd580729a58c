package onewrite

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBodiesOfEverySizeArriveWholeOnOneConnection(t *testing.T) {
	body := func(size int) []byte { return bytes.Repeat([]byte("0123456789"), size/10+1)[:size] }
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", r.URL.RawQuery)
		w.Header().Set("Peer", r.RemoteAddr)
		assert.NoError(t, Write(w, r, body(size)))
	})}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = Serve(server, l) }()
	defer server.Close()

	peers := map[string]bool{}
	for _, size := range []int{1, 4096, 12_000, maxJoined, maxJoined + 1, 5} {
		response, err := http.Get("http://" + l.Addr().String() + "?" + strconv.Itoa(size))
		require.NoError(t, err)
		got, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, body(size), got)
		peers[response.Header.Get("Peer")] = true
	}
	require.Len(t, peers, 1)
}

// BenchmarkResponse fetches a body the size of a usual page over loopback. The time includes the client's.
func BenchmarkResponse(b *testing.B) {
	body := bytes.Repeat([]byte("j"), 12_000)
	for _, c := range []struct {
		name  string
		serve func(*http.Server, net.Listener) error
	}{{"onewrite", Serve}, {"plain", (*http.Server).Serve}} {
		b.Run(c.name, func(b *testing.B) {
			server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.Header().Set("Content-Length", strconv.Itoa(len(body)))
				_ = Write(w, r, body) // without Serve this is w.Write; the client notices a failure
			})}
			l, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(b, err)
			go func() { _ = c.serve(server, l) }()
			defer server.Close()
			client, err := net.Dial("tcp", l.Addr().String())
			require.NoError(b, err)
			defer client.Close()

			responses := bufio.NewReaderSize(client, 64<<10)
			b.ReportAllocs()
			for b.Loop() {
				_, err := io.WriteString(client, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
				require.NoError(b, err)
				response, err := http.ReadResponse(responses, nil)
				require.NoError(b, err)
				_, err = io.CopyN(io.Discard, response.Body, int64(len(body)))
				require.NoError(b, err)
			}
		})
	}
}
