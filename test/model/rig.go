package model

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

// ShortMemory makes servers forget the log, and posts, almost at once.
var ShortMemory = []string{"FEEDLINE_RECENT_CHANGES=16", "FEEDLINE_LOG_RETENTION=200ms", "FEEDLINE_POST_CACHE=2KiB"}

// LocalRig is two servers in this process, and every fault that a single Redis
// and the workers can have short of going away.
func LocalRig(t *testing.T, settings ...string) Rig {
	t.Helper()
	env := feedtest.NewEnv(t, Tiny...).With("FEEDLINE_WORKERS=0", "FEEDLINE_FANOUT_DELAY=0s").With(settings...)
	a, b := feedtest.Start(t, env), feedtest.Start(t, env)
	w := &workers{app: feedtest.Open(t, env.With("FEEDLINE_WORKERS=2"))}
	t.Cleanup(w.stop)
	k := &keyspace{t: t, redis: feedtest.Redis(t, testenv.RedisURL()), pattern: a.App.Config.RedisPrefix + ":*"}
	return Rig{Servers: []*feedtest.Client{a.Client, b.Client}, Store: a.App.Store, Faults: map[string]func(Pick){
		"evict a checkpoint": func(pick Pick) { k.evict(pick, ":checkpoint") },
		"evict a warm list":  func(pick Pick) { k.evict(pick, ":warm") },
		"evict a reader":     func(pick Pick) { k.evict(pick, ":r:") },
		"evict a timeline":   func(pick Pick) { k.evict(pick, ":t:") },
		"flush":              func(Pick) { feedtest.Flush(t, a.App) },
		"snapshot":           func(Pick) { k.save() },
		"roll back":          func(Pick) { k.restore() },
		"start workers":      func(Pick) { w.start() },
		"stop workers":       func(Pick) { w.stop() },
		"drain":              func(Pick) { w.start(); feedtest.Drain(t, w.app) },
		"drain and stop":     func(Pick) { w.start(); feedtest.Drain(t, w.app); w.stop() },
	}}
}

type workers struct {
	app     *app.App
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (w *workers) start() {
	if w.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	pool := w.app.Fanout()
	w.cancel = cancel
	w.running.Go(func() { pool.Run(ctx) })
}

func (w *workers) stop() {
	if w.cancel != nil {
		w.cancel()
		w.running.Wait()
		w.cancel = nil
	}
}

// keyspace harms one Feedline's keys. A snapshot and its restoring are each one
// script, because a real Redis goes back to one instant.
type keyspace struct {
	t        *testing.T
	redis    *redis.Client
	pattern  string
	snapshot []any // key, dump, key, dump...
}

func (k *keyspace) evict(pick Pick, kind string) {
	keys, err := k.redis.Keys(k.t.Context(), k.pattern).Result()
	require.NoError(k.t, err)
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.Contains(key, kind) })
	slices.Sort(keys)
	if n := pick(1 << 10); len(keys) > 0 {
		require.NoError(k.t, k.redis.Del(k.t.Context(), keys[n%len(keys)]).Err())
	}
}

func (k *keyspace) save() {
	var err error
	k.snapshot, err = k.redis.Eval(k.t.Context(), `
		local saved = {}
		for _, key in ipairs(redis.call('KEYS', ARGV[1])) do
			table.insert(saved, key)
			table.insert(saved, redis.call('DUMP', key))
		end
		return saved`, nil, k.pattern).Slice()
	require.NoError(k.t, err)
}

func (k *keyspace) restore() {
	require.NoError(k.t, k.redis.Eval(k.t.Context(), `
		for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end
		for i = 2, #ARGV, 2 do redis.call('RESTORE', ARGV[i], 0, ARGV[i + 1]) end
		return 0`, nil, append([]any{k.pattern}, k.snapshot...)...).Err())
}
