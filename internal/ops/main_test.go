package ops_test

import (
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// site is a server, its jobs, and a way into its Redis.
type site struct {
	*feedtest.Server
	t     *testing.T
	env   feedtest.Env
	jobs  *ops.Jobs
	redis *redis.Client
}

func newSite(t *testing.T, settings ...string) *site {
	t.Helper()
	return siteOn(t, feedtest.NewEnv(t, settings...))
}

func siteOn(t *testing.T, env feedtest.Env) *site {
	t.Helper()
	server := feedtest.Start(t, env)
	return &site{server, t, env, server.App.Jobs(), feedtest.Redis(t, server.App.Config.RedisURL)}
}

func reader(i int) string { return fmt.Sprintf("reader%d", i) }

// each runs n writes side by side, so that they share commits.
func (s *site) each(n int, write func(i int) error) {
	s.t.Helper()
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return write(i) })
	}
	require.NoError(s.t, group.Wait())
}

// crowd makes readers who all follow "author", who has the given number of posts.
func (s *site) crowd(readers, posts int) {
	s.t.Helper()
	s.each(readers, func(i int) error {
		_, err := s.App.Writer.Apply(s.t.Context(), &feed.Relate{Relation: feed.Follows, User: feed.UserID(reader(i)), Target: "author"})
		return err
	})
	s.each(posts, func(i int) error {
		_, err := s.App.Writer.Apply(s.t.Context(), new(feed.CreatePost{ID: feed.PostID(fmt.Sprint("p", i)), Author: "author"}))
		return err
	})
}

func (s *site) warmAll() ops.Backfilled {
	s.t.Helper()
	everyone, err := s.jobs.Cohort(s.t.Context(), store.Cohort{})
	require.NoError(s.t, err)
	n, err := s.jobs.Backfill(s.t.Context(), everyone, ops.BackfillOptions{Concurrency: 4, Depth: s.App.Config.TimelineCap})
	require.NoError(s.t, err)
	require.Zero(s.t, n.Failed)
	return n
}

func (s *site) isWarm(user string) bool {
	s.t.Helper()
	warm, err := s.App.Timelines.IsWarm(s.t.Context(), feed.UserID(user))
	require.NoError(s.t, err)
	return warm
}

func (s *site) entries(user feed.UserID) int {
	s.t.Helper()
	found, err := s.jobs.Inspect(s.t.Context(), user)
	require.NoError(s.t, err)
	return len(found.Entries)
}

// keys lists this site's keys that match a pattern after the hash tag.
func (s *site) keys(pattern string) []string {
	s.t.Helper()
	found, err := s.redis.Keys(s.t.Context(), s.App.Config.RedisPrefix+":*}:"+pattern).Result()
	require.NoError(s.t, err)
	return found
}

func (s *site) key(name string) string {
	s.t.Helper()
	found := s.keys(name)
	require.Len(s.t, found, 1)
	return found[0]
}

// run runs a command that must end with the given code.
func (s *site) run(code int, name string, args ...string) feedtest.Result {
	s.t.Helper()
	result := feedtest.Run(s.t, s.env, name, args...)
	require.Equal(s.t, code, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result
}
