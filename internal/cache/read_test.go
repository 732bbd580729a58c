package cache

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const generation feed.Generation = "g"

func open(t testing.TB, prefix string, settings ...string) *Cache {
	t.Helper()
	cfg, err := config.Load(append([]string{"DATABASE_URL=unused", "REDIS_URL=" + testenv.RedisURL(),
		"FEEDLINE_REDIS_PREFIX=" + prefix, "FEEDLINE_REDIS_TIMEOUT=30s"}, settings...))
	require.NoError(t, err)
	c, err := Open(cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// publish stores a timeline whose one post has the reader's key as its rank.
func publish(t *testing.T, c *Cache, user feed.UserID, key feed.UserKey) {
	t.Helper()
	w, err := c.Read(t.Context(), generation, user, Whole, false)
	require.NoError(t, err)
	require.NoError(t, c.Publish(t.Context(), feed.Snapshot{
		Viewer: feed.Viewer{ID: user, Key: key, Follows: feed.NewKeySet([]feed.UserKey{key})},
		Built:  feed.Point{Generation: generation, Position: 1000},
		Ranks:  []feed.Rank{feed.MinRank, feed.Rank(key)},
	}, w.Epoch))
}

// splitter lets something happen between two commands of a read.
type splitter struct {
	noHooks
	at      int
	between func()
}

func (s splitter) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() != "mget" {
			return next(ctx, cmds)
		}
		_ = next(ctx, cmds[:s.at])
		s.between()
		return next(ctx, cmds[s.at:])
	}
}

func TestAPublishBetweenAReadsCommandsIsAMiss(t *testing.T) {
	for at := 1; at <= 2; at++ {
		prefix := rand.Text()
		reader, other := open(t, prefix), open(t, prefix)
		publish(t, other, "ada", 1)
		w, err := other.Read(t.Context(), generation, "ada", Whole, false)
		require.NoError(t, err)
		require.True(t, w.Found)

		reader.client.AddHook(splitter{at: at, between: func() { publish(t, other, "ada", 2) }})
		w, err = reader.Read(t.Context(), generation, "ada", Whole, false)
		require.NoError(t, err)
		require.False(t, w.Found, "a publish after command %d", at)
	}
}

func TestCombinedReadsEachGetTheirOwnAnswerOrError(t *testing.T) {
	c := open(t, rand.Text())
	const broken feed.UserID = "broken"
	require.NoError(t, c.client.Set(t.Context(), c.keys(generation, broken.Partition()).timeline(broken), "no ZSET", 0).Err())

	var readers sync.WaitGroup
	for key := feed.UserKey(1); key <= 3*maxCombined; key++ {
		user := feed.UserID(fmt.Sprint(key))
		publish(t, c, user, key)
		readers.Go(func() {
			for range 10 {
				w, err := c.Read(t.Context(), generation, user, Whole, true)
				assert.NoError(t, err)
				assert.True(t, w.Viewer.Key == key && slices.Equal(w.Ranks, []feed.Rank{feed.MinRank, feed.Rank(key)}), "user %s got %+v", user, w)
				_, err = c.Read(t.Context(), generation, broken, Whole, true)
				assert.ErrorContains(t, err, "WRONGTYPE")
			}
		})
	}
	readers.Wait()
}
