//go:build scale

package scale

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

const redisPassword = "data-secret"

// certificate is a self-signed one, which is also its own authority.
type certificate struct{ file, keyFile string }

func newCertificate(t *testing.T, host string) certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return certificate{
		writeReadable(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		writeReadable(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))),
	}
}

// node is a Redis or a sentinel that asks for a password and a certificate, and speaks only TLS on its port.
type node struct {
	*local.Redis
	t     *testing.T
	port  string
	admin *redis.Client // over the socket
}

func startNode(t *testing.T, cert certificate, password string, options local.RedisOptions) *node {
	t.Helper()
	n := &node{t: t, port: strconv.Itoa(testenv.Port(t))}
	options.Args = append(options.Args, "--tls-port", n.port, "--tls-cert-file", cert.file, "--tls-key-file", cert.keyFile,
		"--tls-ca-cert-file", cert.file, "--tls-replication", "yes", "--requirepass", password)
	var err error
	n.Redis, err = local.StartRedis(t.Context(), testenv.Dir(t), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.Kill()) })
	n.admin = feedtest.Redis(t, "unix://:"+password+"@"+n.Socket())
	return n
}

func startDataNode(t *testing.T, cert certificate, args ...string) *node {
	t.Helper()
	return startNode(t, cert, redisPassword, local.RedisOptions{Args: append(args, "--masterauth", redisPassword, "--repl-diskless-sync-delay", "0")})
}

func (n *node) do(args ...any) any {
	n.t.Helper()
	reply, err := n.admin.Do(n.t.Context(), args...).Result()
	require.NoError(n.t, err, "%v", args)
	return reply
}

func (n *node) says(text string, args ...any) bool {
	reply, _ := n.admin.Do(n.t.Context(), args...).Text()
	return strings.Contains(reply, text)
}

func (n *node) await(text string, args ...any) {
	n.t.Helper()
	feedtest.Eventually(n.t, "port "+n.port+" to report "+text, func() bool { return n.says(text, args...) })
}

func (n *node) awaitPrimary() { n.await("role:master", "INFO", "replication") }
func (n *node) awaitInSync()  { n.await("master_link_status:up", "INFO", "replication") }

// cutOff stops a replica from receiving what its primary goes on acknowledging.
func (n *node) cutOff() (reconnect func()) {
	n.do("CONFIG", "SET", "masterauth", "wrong")
	n.do("CLIENT", "KILL", "TYPE", "master")
	return func() { n.do("CONFIG", "SET", "masterauth", redisPassword) }
}

// redisEnv names the first seed as localhost, though the nodes announce 127.0.0.1.
func redisEnv(t *testing.T, mode string, cert certificate, password, query string, seeds ...*node) feedtest.Env {
	t.Helper()
	var params []string
	for _, seed := range seeds[1:] {
		params = append(params, "addr=127.0.0.1:"+seed.port)
	}
	url := "rediss://:" + password + "@localhost:" + seeds[0].port + "?" + strings.Join(params, "&") + query
	return feedtest.EnvFor(testenv.Database(t), url).With(feedtest.NoReaderCache). // so that every read meets Redis
											With("FEEDLINE_REDIS_MODE="+mode, "FEEDLINE_REDIS_TIMEOUT=1s",
			"FEEDLINE_REDIS_CA_FILE="+cert.file, "FEEDLINE_REDIS_CERT_FILE="+cert.file, "FEEDLINE_REDIS_KEY_FILE="+cert.keyFile)
}
