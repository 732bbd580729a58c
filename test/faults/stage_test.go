package faults

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/local"
	"github.com/feedline/feedline/internal/metrics"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

const reader = "reader"

// stage is a server with a Redis of its own and no workers, so that a test
// decides the order of every step. Unless a test gives it a reader cache, every read goes to Redis. On it, reader follows ada.
type stage struct {
	*feedtest.Server
	t     *testing.T
	env   feedtest.Env
	db    database
	redis *local.Redis
	keys  *redis.Client
}

func newStage(t *testing.T, settings ...string) *stage {
	t.Helper()
	s := &stage{t: t, db: database{t, testenv.Database(t)}, redis: startRedis(t)}
	s.keys = feedtest.Redis(t, s.redis.URL())
	s.env = feedtest.EnvFor(s.db.url, s.redis.URL()).With("FEEDLINE_WORKERS=0", "FEEDLINE_FANOUT_DELAY=0s", feedtest.NoReaderCache).With(settings...)
	s.Server = feedtest.Start(t, s.env)
	s.Follow(reader, "ada")
	return s
}

// neighbour makes another user in the reader's partition.
func (s *stage) neighbour() string {
	for i := 0; ; i++ {
		if id := fmt.Sprint("neighbour", i); feed.UserID(id).Partition() == feed.UserID(reader).Partition() {
			s.Follow(id, "nobody")
			return id
		}
	}
}

// posts makes n posts, and returns them newest first, followed by older.
func (s *stage) posts(author string, n int, older ...string) []string {
	s.t.Helper()
	for range n {
		id := fmt.Sprintf("%s%d", author, len(older)+1)
		s.Post(author, id)
		older = append([]string{id}, older...)
	}
	return older
}

func (s *stage) warm(user string) {
	s.t.Helper()
	s.Page(user, "", 1)
	warm, err := s.App.Timelines.IsWarm(s.t.Context(), feed.UserID(user))
	require.NoError(s.t, err)
	require.True(s.t, warm)
}

// expect requires the reader's first page to be ids, from the given source.
func (s *stage) expect(source string, ids ...string) {
	s.t.Helper()
	page := s.Page(reader, "", 50)
	require.Equal(s.t, append([]string{}, ids...), page.IDs())
	require.Equal(s.t, source, page.Source)
}

// drain runs a worker until it has applied the whole log.
func (s *stage) drain() {
	s.t.Helper()
	pool := s.App.Fanout()
	pool.Settings.Workers = 1
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { pool.Run(ctx) })
	feedtest.Drain(s.t, s.App)
}

// key names the one Redis key that ends in suffix.
func (s *stage) key(suffix string) string {
	s.t.Helper()
	keys := s.keys.Keys(s.t.Context(), "*:"+suffix).Val()
	require.Len(s.t, keys, 1)
	return keys[0]
}

func (s *stage) evict(suffix string) {
	s.t.Helper()
	require.NoError(s.t, s.keys.Del(s.t.Context(), s.key(suffix)).Err())
}

// snapshot returns what takes Redis back to this moment.
func (s *stage) snapshot() (restore func()) {
	require.NoError(s.t, s.keys.Save(s.t.Context()).Err())
	return func() {
		require.NoError(s.t, s.redis.Kill())
		require.NoError(s.t, s.redis.Restart(s.t.Context()))
	}
}

func (s *stage) head() feed.Point {
	head, err := s.App.Store.Head(s.t.Context())
	require.NoError(s.t, err)
	return head.Point
}

func (s *stage) checkpoint() cache.Checkpoint {
	found, err := s.App.Cache.Checkpoints(s.t.Context(), s.head().Generation, []feed.Partition{feed.UserID(reader).Partition()})
	require.NoError(s.t, err)
	require.Len(s.t, found, 1)
	return found[0]
}

// apply takes the reader's partition from a checkpoint to upto, as a worker would that had read the followers at seen.
func (s *stage) apply(from cache.Checkpoint, upto feed.Position, seen feed.Point, deliveries ...cache.Delivery) error {
	p := &cache.PartitionBatch{Checkpoint: from, Deliveries: deliveries}
	s.App.Cache.Apply(s.t.Context(), cache.Batch{Upto: upto, Seen: seen, Partitions: []*cache.PartitionBatch{p}})
	return p.Err
}

// delivery is of the post at the head of the log, to the reader.
func (s *stage) delivery() cache.Delivery {
	key := s.db.number(`SELECT key FROM feedline.users WHERE id = $1`, reader)
	return cache.Delivery{User: feed.UserKey(key), Ranks: []feed.Rank{feed.Rank(s.head().Position)}}
}

// laggard is a second server that stays at this position until catchUp.
func (s *stage) laggard() (_ *timeline.Service, catchUp func()) {
	a := s.App
	own := metrics.New()
	log, err := recent.Open(s.t.Context(), a.Store, a.LogSettings(), own, a.Logger)
	require.NoError(s.t, err)
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	behind := timeline.New(a.Store, a.Cache, log, a.Activity, a.TimelineSettings(), own)
	s.t.Cleanup(behind.Close)
	return behind, func() { running.Go(func() { log.Run(s.t.Context()) }) }
}

// requireEmptyOnlyOnceCaughtUp requires a laggard to refuse the reader's page, and later to find it empty.
func requireEmptyOnlyOnceCaughtUp(t *testing.T, behind *timeline.Service, catchUp func()) {
	t.Helper()
	page, err := behind.Home(t.Context(), reader, feed.Top, 10)
	require.ErrorContains(t, err, "behind", "it answered %v", ids(page))
	catchUp()
	page, err = behind.Home(t.Context(), reader, feed.Top, 10)
	require.NoError(t, err)
	require.Empty(t, page.Entries)
}

func ids(page timeline.Page) []string {
	listed := []string{}
	for _, e := range page.Entries {
		listed = append(listed, string(e.Post.ID))
	}
	return listed
}

// begin starts a read, and returns what waits for its answer.
func (s *stage) begin(path string) (answer func() feedtest.Response) {
	var response feedtest.Response
	var err error
	var done sync.WaitGroup
	done.Go(func() { response, err = s.Try(s.t.Context(), http.MethodGet, path, nil) })
	return func() feedtest.Response {
		done.Wait()
		require.NoError(s.t, err)
		return response
	}
}

func (d database) exec(sql string) {
	d.t.Helper()
	conn, hangUp := d.connect()
	defer hangUp()
	_, err := conn.Exec(d.t.Context(), sql)
	require.NoError(d.t, err)
}

func (d database) awaitStalled(function string) {
	d.t.Helper()
	feedtest.Eventually(d.t, function+" to stall", func() bool { return d.stalled(function) > 0 })
}

// stallOnce stops the next call of one of Feedline's reading functions, after it has taken its snapshot.
func (d database) stallOnce(function string) (release func()) {
	d.t.Helper()
	release = d.hold(`SELECT pg_advisory_xact_lock(1)`)
	d.exec(`CREATE SEQUENCE public.calls;
		DO $$ BEGIN EXECUTE regexp_replace(pg_get_functiondef('feedline.` + function + `'::regproc), 'BEGIN',
			'BEGIN IF nextval(''public.calls'') = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF;'); END $$`)
	return release
}
