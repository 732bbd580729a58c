// Package config reads Feedline's settings from the environment and checks them.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/dustin/go-humanize"
)

// Config holds every setting. docs/settings.md describes them.
type Config struct {
	DatabaseURL string   `env:"DATABASE_URL"`
	ReplicaURLs []string `env:"FEEDLINE_REPLICA_URLS" envSeparator:" "`
	ReadConns   int      `env:"FEEDLINE_READ_CONNS" envDefault:"8"`
	DataDir     string   `env:"FEEDLINE_DATA_DIR" envDefault:".feedline"`

	RedisURL      string        `env:"REDIS_URL"`
	RedisMode     RedisMode     `env:"FEEDLINE_REDIS_MODE" envDefault:"single"`
	RedisPrefix   string        `env:"FEEDLINE_REDIS_PREFIX" envDefault:"feedline"`
	RedisCAFile   string        `env:"FEEDLINE_REDIS_CA_FILE"`
	RedisCertFile string        `env:"FEEDLINE_REDIS_CERT_FILE"`
	RedisKeyFile  string        `env:"FEEDLINE_REDIS_KEY_FILE"`
	RedisTimeout  time.Duration `env:"FEEDLINE_REDIS_TIMEOUT" envDefault:"300ms"`

	Addr        string        `env:"FEEDLINE_ADDR" envDefault:"127.0.0.1:8080"`
	Drain       time.Duration `env:"FEEDLINE_DRAIN" envDefault:"0s"`
	LogLevel    slog.Level    `env:"FEEDLINE_LOG_LEVEL" envDefault:"info"`
	APIKeys     []string      `env:"FEEDLINE_API_KEY"`
	JWTSecret   string        `env:"FEEDLINE_JWT_SECRET"`
	JWKSURL     string        `env:"FEEDLINE_JWKS_URL"`
	JWTIssuer   string        `env:"FEEDLINE_JWT_ISSUER"`
	JWTAudience string        `env:"FEEDLINE_JWT_AUDIENCE"`
	CORSOrigins []string      `env:"FEEDLINE_CORS_ORIGINS"`
	PublicPosts bool          `env:"FEEDLINE_PUBLIC_POSTS"`

	Workers       int           `env:"FEEDLINE_WORKERS" envDefault:"1"`
	FanoutDelay   time.Duration `env:"FEEDLINE_FANOUT_DELAY" envDefault:"1s"`
	PullThreshold int           `env:"FEEDLINE_PULL_THRESHOLD" envDefault:"1000"`
	TimelineCap   int           `env:"FEEDLINE_TIMELINE_CAP" envDefault:"500"`
	TimelineTTL   time.Duration `env:"FEEDLINE_TIMELINE_TTL" envDefault:"168h"`
	RepostWindow  int           `env:"FEEDLINE_REPOST_WINDOW" envDefault:"40"`
	MaxRelations  int           `env:"FEEDLINE_MAX_RELATIONS" envDefault:"10000"`
	PostCache     Bytes         `env:"FEEDLINE_POST_CACHE"` // the defaults of these two are in memory.go
	ReaderCache   Bytes         `env:"FEEDLINE_READER_CACHE"`
	RecentChanges int           `env:"FEEDLINE_RECENT_CHANGES" envDefault:"65536"`
	LogRetention  time.Duration `env:"FEEDLINE_LOG_RETENTION" envDefault:"1h"`

	MaxStreams     int           `env:"FEEDLINE_MAX_STREAMS" envDefault:"20000"`
	MaxUserStreams int           `env:"FEEDLINE_MAX_USER_STREAMS" envDefault:"10"`
	Heartbeat      time.Duration `env:"FEEDLINE_HEARTBEAT" envDefault:"5s"` // Fastly ends a response that is idle for 10 s

	CDNTTL        time.Duration `env:"FEEDLINE_CDN_TTL" envDefault:"5m"`
	VarnishURLs   []string      `env:"FEEDLINE_VARNISH_URLS" envSeparator:" "`
	FastlyService string        `env:"FEEDLINE_FASTLY_SERVICE"`
	FastlyToken   string        `env:"FEEDLINE_FASTLY_TOKEN"`
	FastlyURL     string        `env:"FEEDLINE_FASTLY_URL" envDefault:"https://api.fastly.com"`
}

// RedisMode is how REDIS_URL is read.
type RedisMode string

// The Redis topologies.
const (
	RedisSingle   RedisMode = "single"
	RedisCluster  RedisMode = "cluster"
	RedisSentinel RedisMode = "sentinel"
)

// Bytes is a size, written as 64MiB or 1GB.
type Bytes uint64

// UnmarshalText parses a size.
func (b *Bytes) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a size such as 256MiB", text)
	}
	*b = Bytes(n)
	return nil
}

// Private reports whether Feedline runs its own stores in DataDir.
func (c Config) Private() bool { return c.DatabaseURL == "" && c.RedisURL == "" }

// UsesCDN reports whether shared caches may keep posts: they are public, and something purges them.
func (c Config) UsesCDN() bool {
	return c.PublicPosts && (c.FastlyService != "" || len(c.VarnishURLs) > 0)
}

// Load reads KEY=value pairs, as os.Environ gives them. Its error names every
// bad setting, and never repeats a secret.
func Load(environ []string) (Config, error) {
	var c Config
	c.PostCache, c.ReaderCache = defaultCaches(usableMemory())
	err := env.ParseWithOptions(&c, env.Options{
		Environment: env.ToMap(environ),
		FuncMap: map[reflect.Type]env.ParserFunc{
			reflect.TypeFor[time.Duration](): func(text string) (any, error) { return ParseDuration(text) },
		},
	})
	if failed, ok := errors.AsType[env.AggregateError](err); ok {
		return c, nameVariables(failed.Errors)
	} else if err != nil {
		return c, err
	}
	c.APIKeys, c.CORSOrigins, c.ReplicaURLs = tidy(c.APIKeys), tidy(c.CORSOrigins), tidy(c.ReplicaURLs)
	c.VarnishURLs = tidy(c.VarnishURLs)
	return c, c.check()
}

// nameVariables rewords errors that name Go fields, which mean nothing to an operator.
func nameVariables(errs []error) error {
	for i, err := range errs {
		if parse, ok := errors.AsType[env.ParseError](err); ok {
			field, _ := reflect.TypeFor[Config]().FieldByName(parse.Name)
			if number, ok := errors.AsType[*strconv.NumError](parse.Err); ok {
				want := "a whole number"
				if field.Type.Kind() == reflect.Bool {
					want = "true or false"
				}
				parse.Err = fmt.Errorf("%q is not %s", number.Num, want)
			}
			errs[i] = fmt.Errorf("%s: %w", field.Tag.Get("env"), parse.Err)
		}
	}
	return errors.Join(errs...)
}

// tidy drops the spaces and empty items that people type in lists.
func tidy(list []string) (items []string) {
	for _, item := range list {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
