package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"
	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/onewrite"
)

// Each baseline has Feedline's paths under a prefix of its own. They are spared
// what Feedline has to do besides: credentials, visibility, metrics and text ids.
const (
	pull     = "/pull"     // LATERAL on every read
	table    = "/table"    // timeline rows in Postgres
	textbook = "/textbook" // ZSET, MGET, decode and encode JSON
	tuned    = "/tuned"    // the same, joining stored bytes
	floor    = "/floor"    // one fixed page
)

const (
	baselinesVariable = "FEEDLINE_BENCH_BASELINES"

	// Both find the page's ids in an index alone, and fetch only those posts.
	pullPage = `SELECT id, body FROM baseline.posts WHERE id = ANY (ARRAY(
		SELECT p.id FROM baseline.follows f, LATERAL (
			SELECT id FROM baseline.posts WHERE author = f.followee AND id < $2 ORDER BY id DESC NULLS LAST LIMIT 50) p
		WHERE f.follower = $1 ORDER BY p.id DESC LIMIT 50)) ORDER BY id DESC`
	tablePage = `SELECT id, body FROM baseline.posts WHERE id = ANY (ARRAY(
		SELECT post FROM baseline.timelines WHERE reader = $1 AND post < $2 ORDER BY post DESC LIMIT 50)) ORDER BY id DESC`
	// One statement and one commit. It never trims, which a real one would have to.
	tableFanOut = `WITH written AS (INSERT INTO baseline.posts VALUES ($1, $2, $3))
		INSERT INTO baseline.timelines SELECT follower, $1 FROM baseline.follows WHERE followee = $2`
	storePost = `WITH written AS (INSERT INTO baseline.posts VALUES ($1, $2, $3))
		SELECT ARRAY(SELECT follower FROM baseline.follows WHERE followee = $2)`
)

// serveBaselines starts this program again, so that they share no runtime with the load generator.
func (t *trial) serveBaselines(db database) *process {
	self, err := os.Executable()
	t.must(err)
	return t.start(self, t.environ(db, baselinesVariable+"=1", "REDIS_URL="+t.baselineRedis.URL()))
}

// ServeBaselinesIfAsked does not return if Run started this process to serve
// the baselines. A program that calls Run must call it first.
func ServeBaselinesIfAsked() {
	if os.Getenv(baselinesVariable) == "" {
		return
	}
	if err := runBaselines(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

type baselines struct {
	reads, writes *pgxpool.Pool
	redis         *redis.Client
	lastPost      atomic.Int64
	fixed         atomic.Pointer[[]byte]
}

func runBaselines() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	reads, readsErr := openPool(ctx, 8)
	writes, writesErr := openPool(ctx, connections) // so that all their commits can share a flush
	options, redisErr := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err := errors.Join(readsErr, writesErr, redisErr); err != nil {
		return err
	}
	b := &baselines{reads: reads, writes: writes, redis: redis.NewClient(options)}
	b.lastPost.Store(time.Now().UnixMicro())

	const path = "/v1/users/:user/timeline"
	e := echo.New()
	e.Debug = true // errors show their cause
	e.GET("/readyz", func(c echo.Context) error { return c.NoContent(http.StatusOK) })
	e.GET(pull+path, joined(b.fromPostgres(pullPage)))
	e.GET(table+path, joined(b.fromPostgres(tablePage)))
	e.GET(textbook+path, joined(b.reencoded))
	e.GET(tuned+path, joined(b.stored))
	e.GET(floor+path, b.fixedPage)
	e.POST(table+"/v1/posts", b.creating(b.fanOutToTable))
	e.POST(tuned+"/v1/posts", b.creating(b.fanOutToRedis))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", os.Getenv("FEEDLINE_ADDR"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: e}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := onewrite.Serve(server, listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// openPool's connections prepare each statement and plan it once.
func openPool(ctx context.Context, size int32) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		return nil, err
	}
	cfg.MaxConns = size
	settings := cfg.ConnConfig.RuntimeParams
	settings["plan_cache_mode"] = "force_generic_plan"
	settings["jit"], settings["enable_seqscan"], settings["enable_bitmapscan"] = "off", "off", "off"
	return pgxpool.NewWithConfig(ctx, cfg)
}

// pager appends the JSON array of a user's posts below before, and returns the first and last ids.
type pager func(b []byte, user string, before int64) (_ []byte, newest, oldest string, err error)

var pageBuffers = sync.Pool{New: func() any { return new([]byte) }}

func appendPage(b []byte, c echo.Context, items pager) ([]byte, error) {
	before := int64(math.MaxInt64)
	if cursor := c.QueryParam("cursor"); cursor != "" {
		var err error
		if before, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return b, echo.ErrBadRequest
		}
	}
	b, newest, oldest, err := items(append(b, `{"items":`...), c.Param("user"), before)
	b = append(append(b, `,"older":"`...), oldest...)
	b = append(append(b, `","has_newer":false,"newer":"`...), newest...)
	return append(b, "\"}\n"...), err
}

func joined(items pager) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		buffer := pageBuffers.Get().(*[]byte)
		defer pageBuffers.Put(buffer)
		if *buffer, err = appendPage((*buffer)[:0], c, items); err != nil {
			return err
		}
		return sendJSON(c, http.StatusOK, *buffer)
	}
}

var jsonType = []string{"application/json"}

// sendJSON writes as Feedline does, so that a ratio compares designs and the floor stays a floor.
func sendJSON(c echo.Context, status int, body []byte) error {
	response := c.Response()
	header := response.Header()
	header["Content-Type"], header["Content-Length"] = jsonType, []string{strconv.Itoa(len(body))}
	response.WriteHeader(status)
	return onewrite.Write(response, c.Request(), body)
}

func (s *baselines) fromPostgres(query string) pager {
	return func(b []byte, user string, before int64) (_ []byte, _, _ string, err error) {
		reader, err := strconv.ParseInt(user, 10, 64)
		if err != nil {
			return b, "", "", echo.ErrBadRequest
		}
		rows, _ := s.reads.Query(context.Background(), query, reader, before)
		defer rows.Close()
		var newest, id int64
		for b = append(b, '['); rows.Next() && rows.Scan(&id, nil) == nil; {
			if newest == 0 {
				newest = id
			} else {
				b = append(b, ',')
			}
			b = append(b, rows.RawValues()[1]...)
		}
		return append(b, ']'), strconv.FormatInt(newest, 10), strconv.FormatInt(id, 10), rows.Err()
	}
}

func baselineTimelineKey(user string) string { return "baseline:t:" + user }
func baselinePostKey(id string) string       { return "baseline:p:" + id }

// fromRedis is the two round trips: a page of ids, then their posts.
func (s *baselines) fromRedis(user string, before int64) (posts []any, newest, oldest string, err error) {
	ctx := context.Background()
	ids, err := s.redis.ZRevRangeByScore(ctx, baselineTimelineKey(user), //nolint:staticcheck // the command that Feedline uses too
		&redis.ZRangeBy{Min: "-inf", Max: "(" + strconv.FormatInt(before, 10), Count: pageSize}).Result()
	if len(ids) == 0 {
		return nil, "", "", err
	}
	newest, oldest = ids[0], ids[len(ids)-1]
	for i, id := range ids {
		ids[i] = baselinePostKey(id)
	}
	posts, err = s.redis.MGet(ctx, ids...).Result()
	return posts, newest, oldest, err
}

var errNotStored = errors.New("a post is not in Redis")

func (s *baselines) stored(b []byte, user string, before int64) (_ []byte, newest, oldest string, err error) {
	posts, newest, oldest, err := s.fromRedis(user, before)
	b = append(b, '[')
	for i, p := range posts {
		encoded, ok := p.(string)
		if !ok {
			return b, "", "", errNotStored
		}
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, encoded...)
	}
	return append(b, ']'), newest, oldest, err
}

func (s *baselines) reencoded(b []byte, user string, before int64) (_ []byte, newest, oldest string, err error) {
	posts, newest, oldest, err := s.fromRedis(user, before)
	if err != nil {
		return b, "", "", err
	}
	items := make([]feed.Content, len(posts))
	for i, p := range posts {
		encoded, _ := p.(string)
		if err := json.Unmarshal([]byte(encoded), &items[i]); err != nil {
			return b, "", "", errors.Join(errNotStored, err)
		}
	}
	array, err := json.Marshal(items)
	return append(b, array...), newest, oldest, err
}

// fixedPage sends everybody the first page that was asked of it.
func (s *baselines) fixedPage(c echo.Context) error {
	if s.fixed.Load() == nil {
		page, err := appendPage(nil, c, s.stored)
		if err != nil {
			return err
		}
		s.fixed.Store(&page)
	}
	return sendJSON(c, http.StatusOK, *s.fixed.Load())
}
