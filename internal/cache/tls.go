package cache

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/feedline/feedline/config"
)

// secure adds the authorities to accept, and the certificate to show, to a rediss:// URL's settings.
func secure(conf *tls.Config, cfg config.Config) error {
	if conf == nil && cfg.RedisCAFile+cfg.RedisCertFile != "" {
		return errors.New("FEEDLINE_REDIS_CA_FILE or FEEDLINE_REDIS_CERT_FILE is set, but REDIS_URL does not use TLS: start it with rediss://")
	}
	if cfg.RedisCAFile != "" {
		pem, err := os.ReadFile(cfg.RedisCAFile)
		if err != nil {
			return fmt.Errorf("FEEDLINE_REDIS_CA_FILE: %w", err)
		}
		if conf.RootCAs = x509.NewCertPool(); !conf.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New("FEEDLINE_REDIS_CA_FILE holds no PEM certificate")
		}
	}
	if cfg.RedisCertFile != "" {
		pair, err := tls.LoadX509KeyPair(cfg.RedisCertFile, cfg.RedisKeyFile)
		if err != nil {
			return fmt.Errorf("FEEDLINE_REDIS_CERT_FILE and FEEDLINE_REDIS_KEY_FILE: %w", err)
		}
		conf.Certificates = []tls.Certificate{pair}
	}
	return nil
}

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
