package cache

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// nodeDialer reaches the nodes that a cluster or its sentinels announce. A
// node's certificate may name the node, or the host in REDIS_URL: some
// deployments give each node its own, and others share one and announce bare IP
// addresses. go-redis alone accepts only the second. Without TLS it is nil, the default.
func nodeDialer(conf *tls.Config, timeout time.Duration) dialer {
	if conf == nil {
		return nil
	}
	asURL := &tls.Dialer{NetDialer: &net.Dialer{Timeout: timeout}, Config: conf}
	asNode := &tls.Dialer{NetDialer: asURL.NetDialer, Config: conf.Clone()}
	asNode.Config.ServerName = "" // the dialer then takes it from the address
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := asNode.DialContext(ctx, network, addr)
		if _, misnamed := errors.AsType[x509.HostnameError](err); misnamed {
			return asURL.DialContext(ctx, network, addr)
		}
		return conn, err
	}
}

// slotsOnly makes go-redis map a cluster with CLUSTER SLOTS. From CLUSTER SHARDS
// it would learn that a shard has failed, and then refuse whole pipelines that
// touch it and reload the map for each of its reads, all ahead of the breaker.
type slotsOnly struct{ noHooks }

var errNoShards = errors.New("the node does not answer CLUSTER SLOTS: check FEEDLINE_REDIS_MODE")

func (slotsOnly) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if _, shards := cmd.(*redis.ClusterShardsCmd); shards {
			// go-redis reports this error even if CLUSTER SLOTS fails too, so it must be the real one.
			return cmp.Or(next(ctx, redis.NewStatusCmd(ctx, "ping")), errNoShards)
		}
		return next(ctx, cmd)
	}
}

// noHooks supplies the parts of a redis.Hook that change nothing.
type noHooks struct{}

func (noHooks) DialHook(next redis.DialHook) redis.DialHook { return next }

func (noHooks) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (noHooks) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
