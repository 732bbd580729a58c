//go:build scale

package scale

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/test/feedtest"
)

func TestSentinelFailover(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cert := newCertificate(t, "localhost") // one for all, which names no node's address
			primary := startDataNode(t, cert)
			replica := startDataNode(t, cert, "--replicaof", "127.0.0.1", primary.port)
			replica.awaitInSync()
			var sentinels []*node
			for range 3 {
				sentinels = append(sentinels, startNode(t, cert, "sentinel-secret", local.RedisOptions{Sentinel: fmt.Sprintf(
					"sentinel monitor feeds 127.0.0.1 %s 2\nsentinel auth-pass feeds %s\n"+
						"sentinel down-after-milliseconds feeds 2000\nsentinel failover-timeout feeds 3000", primary.port, redisPassword)}))
			}
			s := feedtest.Start(t, redisEnv(t, "sentinel", cert, "sentinel-secret", "&master_name=feeds&password="+redisPassword, sentinels...))
			readers := audience(t, s.Client, "ada")
			for _, sentinel := range sentinels {
				sentinel.await("slaves=1,sentinels=3", "INFO", "sentinel")
			}
			s.Post("ada", "p1")
			feedtest.Drain(t, s.App)

			replica.cutOff()
			s.Post("ada", "p2")
			feedtest.Drain(t, s.App)
			require.NoError(t, sentinels[0].Signal(signal))
			require.NoError(t, primary.Signal(signal))
			s.Post("ada", "p3")
			page := s.Page(readers[0], "", 5)
			require.Equal(t, "postgres", page.Source)
			require.Equal(t, []string{"p3", "p2", "p1"}, page.IDs())

			replica.awaitPrimary()
			began := time.Now()
			awaitWarm(t, s.Client, readers[0])
			t.Log("pages came from the new primary after", time.Since(began))
			s.Post("ada", "p4")
			feedtest.Drain(t, s.App)
			for _, reader := range readers {
				require.Equal(t, []string{"p4", "p3", "p2", "p1"}, s.Walk(reader, 3))
			}
		})
	}
}

func TestRedisIsNotUsedUnlessItsCertificateAndPasswordAreRight(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		host, password string
		trusted        bool
		want           string
	}{
		"another name":      {"redis.invalid", redisPassword, true, "certificate is valid for redis.invalid"},
		"another authority": {"localhost", redisPassword, false, "unknown authority"},
		"another password":  {"localhost", "wrong", true, "WRONGPASS"},
	} {
		t.Run(name, func(t *testing.T) {
			cert := newCertificate(t, c.host)
			n := startDataNode(t, cert, "--cluster-enabled", "yes", "--tls-cluster", "yes", "--cluster-port", freePort(t))
			if !c.trusted {
				cert = newCertificate(t, c.host)
			}
			for _, mode := range []string{"single", "cluster"} {
				_, err := feedtest.Open(t, redisEnv(t, mode, cert, c.password, "", n)).Timelines.IsWarm(t.Context(), "ada")
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}
