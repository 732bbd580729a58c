package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// MinKeyBytes is the length of the shortest service key.
const MinKeyBytes = 16

const minSecretBytes = 32 // RFC 7518 requires this much for HS256

var prefixPattern = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

func (c Config) check() error {
	_, _, addrErr := net.SplitHostPort(c.Addr)
	errs := []error{
		require(c.Private() || c.DatabaseURL != "", "DATABASE_URL is not set but REDIS_URL is: set both, or neither for private stores"),
		require(c.Private() || c.RedisURL != "", "REDIS_URL is not set but DATABASE_URL is: set both, or neither for private stores"),
		require(slices.Contains([]RedisMode{RedisSingle, RedisCluster, RedisSentinel}, c.RedisMode),
			"FEEDLINE_REDIS_MODE is %q: use single, cluster or sentinel", c.RedisMode),
		require(!c.Private() || c.RedisMode == RedisSingle, "FEEDLINE_REDIS_MODE=%s needs REDIS_URL", c.RedisMode),
		require(prefixPattern.MatchString(c.RedisPrefix), "FEEDLINE_REDIS_PREFIX must be 1 to 64 letters, digits, dots, dashes or underscores"),
		require((c.RedisCertFile == "") == (c.RedisKeyFile == ""), "set both FEEDLINE_REDIS_CERT_FILE and FEEDLINE_REDIS_KEY_FILE, or neither"),
		require(addrErr == nil, "FEEDLINE_ADDR is %q: use host:port, such as 127.0.0.1:8080", c.Addr),
		require(!slices.ContainsFunc(c.APIKeys, func(key string) bool { return len(key) < MinKeyBytes }),
			"every key in FEEDLINE_API_KEY must be at least %d bytes: make one with `openssl rand -hex 32`", MinKeyBytes),
		require(c.JWTSecret == "" || len(c.JWTSecret) >= minSecretBytes,
			"FEEDLINE_JWT_SECRET must be at least %d bytes: make one with `openssl rand -hex 32`", minSecretBytes),
		require(c.JWKSURL == "" || safeURL(c.JWKSURL), "FEEDLINE_JWKS_URL must be an https URL, or http on loopback"),
		require(c.JWKSURL == "" || c.JWTIssuer != "", "FEEDLINE_JWKS_URL needs FEEDLINE_JWT_ISSUER"),
		require(c.JWKSURL == "" || c.JWTAudience != "", "FEEDLINE_JWKS_URL needs FEEDLINE_JWT_AUDIENCE"),
		require(c.PostCache >= 1<<10, "FEEDLINE_POST_CACHE is %s: give at least 1KiB", humanize.IBytes(uint64(c.PostCache))),
		within("FEEDLINE_READ_CONNS", c.ReadConns, 2, 1000),
		within("FEEDLINE_REDIS_TIMEOUT", c.RedisTimeout, time.Millisecond, time.Minute),
		within("FEEDLINE_DRAIN", c.Drain, 0, 10*time.Minute),
		within("FEEDLINE_WORKERS", c.Workers, 0, 64),
		within("FEEDLINE_FANOUT_DELAY", c.FanoutDelay, 0, time.Minute),
		within("FEEDLINE_PULL_THRESHOLD", c.PullThreshold, 1, 1<<31-1),
		within("FEEDLINE_TIMELINE_CAP", c.TimelineCap, 1, 3000), // Lua's unpack fails near 8,000 values
		within("FEEDLINE_TIMELINE_TTL", c.TimelineTTL, time.Second, 365*24*time.Hour),
		within("FEEDLINE_REPOST_WINDOW", c.RepostWindow, 0, 500),
		within("FEEDLINE_MAX_RELATIONS", c.MaxRelations, 1, 1_000_000),
		within("FEEDLINE_RECENT_CHANGES", c.RecentChanges, 8, 1<<24),
		within("FEEDLINE_LOG_RETENTION", c.LogRetention, 100*time.Millisecond, 30*24*time.Hour),
		within("FEEDLINE_MAX_STREAMS", c.MaxStreams, 1, 10_000_000),
		within("FEEDLINE_MAX_USER_STREAMS", c.MaxUserStreams, 1, 10_000_000),
		within("FEEDLINE_HEARTBEAT", c.Heartbeat, 10*time.Millisecond, 10*time.Minute),
		within("FEEDLINE_CDN_TTL", c.CDNTTL, time.Second, 24*time.Hour),
		require((c.FastlyService == "") == (c.FastlyToken == ""), "set both FEEDLINE_FASTLY_SERVICE and FEEDLINE_FASTLY_TOKEN, or neither"),
		require(safeURL(c.FastlyURL), "FEEDLINE_FASTLY_URL must be an https URL, or http on loopback"),
	}
	for _, address := range c.VarnishURLs {
		u, err := url.Parse(address)
		errs = append(errs, require(err == nil && u.Host != "" && u.User == nil && (u.Scheme == "http" || u.Scheme == "https"),
			"FEEDLINE_VARNISH_URLS must list URLs such as http://varnish:6081, separated by spaces and without passwords"))
	}
	for _, origin := range c.CORSOrigins {
		errs = append(errs, require(isOrigin(origin),
			"FEEDLINE_CORS_ORIGINS has %q: list origins such as https://app.example.com, in lower case, with no wildcard, default port, path or trailing slash", origin))
	}
	return errors.Join(errs...)
}

// isOrigin reports whether a browser could send s as Origin, which is compared exactly.
func isOrigin(s string) bool {
	u, err := url.Parse(s)
	return err == nil && u.Host != "" && s == strings.ToLower(u.Scheme+"://"+u.Host) && !strings.Contains(s, "*") &&
		!slices.Contains([]string{"http:80", "https:443"}, u.Scheme+":"+u.Port())
}

// safeURL reports whether nobody on the network can alter what the URL returns.
func safeURL(raw string) bool {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return false
	}
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || (u.Scheme == "http" && loopback)
}

func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func within[T cmp.Ordered](name string, value, lo, hi T) error {
	return require(lo <= value && value <= hi, "%s is %v: use %v to %v", name, value, lo, hi)
}
