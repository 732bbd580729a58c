package onewrite

import (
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
