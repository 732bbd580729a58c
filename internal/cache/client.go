package cache

import (
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/feedline/feedline/config"
)

const (
	poolSize = 64
	resp2    = 2 // unlike RESP3, it needs no check for pushed messages on every call
	noRetry  = -1
)

// go-redis would print a line for each failed dial. Callers count and log failures.
func init() { logging.Disable() }

// newClient returns a client that tries each call once, with a short timeout.
// Postgres can answer any read, so it is never worth waiting for Redis.
func newClient(cfg config.Config) (redis.UniversalClient, error) {
	timeout := cfg.RedisTimeout
	switch cfg.RedisMode {
	case config.RedisCluster:
		o, err := redis.ParseClusterURL(cfg.RedisURL)
		if err != nil {
			return nil, badURL("redis://:password@host:6379?addr=host2:6379")
		}
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.PoolTimeout = timeout, timeout, timeout, timeout
		o.Protocol, o.PoolSize, o.MaxRetries, o.DialerRetries = resp2, poolSize, noRetry, 1
		o.ClusterStateReloadInterval, o.DisableRoutingPolicies = time.Second, true
		o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
		if err := secure(o.TLSConfig, cfg); err != nil {
			return nil, err
		}
		o.Dialer = nodeDialer(o.TLSConfig, timeout)
		client := redis.NewClusterClient(o)
		client.OnNewNode(func(node *redis.Client) { node.AddHook(slotsOnly{}) })
		return client, nil

	case config.RedisSentinel:
		o, err := redis.ParseFailoverURL(cfg.RedisURL)
		if err != nil || o.MasterName == "" {
			return nil, badURL("redis://:sentinel-password@host:26379?master_name=name&password=password&addr=host2:26379")
		}
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.PoolTimeout = timeout, timeout, timeout, timeout
		o.Protocol, o.PoolSize, o.MaxRetries, o.DialerRetries = resp2, poolSize, noRetry, 1
		if err := secure(o.TLSConfig, cfg); err != nil {
			return nil, err
		}
		o.Dialer = nodeDialer(o.TLSConfig, timeout)
		return redis.NewFailoverClient(o), nil

	default:
		o, err := redis.ParseURL(cfg.RedisURL)
		if err != nil {
			return nil, badURL("redis://:password@host:6379/0")
		}
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout, o.PoolTimeout = timeout, timeout, timeout, timeout
		o.Protocol, o.PoolSize, o.MaxRetries, o.DialerRetries = resp2, poolSize, noRetry, 1
		o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
		if err := secure(o.TLSConfig, cfg); err != nil {
			return nil, err
		}
		return redis.NewClient(o), nil
	}
}

// badURL leaves out the parser's error, which can hold the password.
func badURL(example string) error {
	return fmt.Errorf("REDIS_URL is not a URL for this FEEDLINE_REDIS_MODE, such as %s", example)
}
