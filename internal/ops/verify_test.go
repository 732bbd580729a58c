package ops_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/test/feedtest"
)

func TestVerifyFindsAndRepairsEachKindOfDrift(t *testing.T) {
	s := newSite(t, feedtest.NoReaderCache)
	ctx := t.Context()
	s.crowd(8, 10)
	want := s.Walk(reader(0), 50)
	s.Post("stranger", "unfollowed")
	s.Post("author", "deleted")
	s.warmAll()
	s.Delete("deleted")
	feedtest.Drain(t, s.App)
	require.Equal(t, "checked 10, cold 0, drifted 0, repaired 0\n", s.run(0, "feedctl", "verify").Stdout)

	line := func(user string) string { return s.key("t:" + user) }
	var unfollowed feed.Rank
	feedtest.EditRanks(t, s.App, "stranger", func(ranks []feed.Rank) []feed.Rank { unfollowed = ranks[1]; return ranks })
	for user, edit := range map[feed.UserID]func([]feed.Rank) []feed.Rank{
		"reader0": func(ranks []feed.Rank) []feed.Rank { return slices.Delete(ranks, 3, 4) },
		"reader1": func(ranks []feed.Rank) []feed.Rank { return append(ranks, 12345) },
		// These two are harmless.
		"reader5": func(ranks []feed.Rank) []feed.Rank { return append(ranks, unfollowed) },
		"reader6": func(ranks []feed.Rank) []feed.Rank { return ranks[5:] },
	} {
		feedtest.EditRanks(t, s.App, user, edit)
	}
	newest := s.redis.ZRangeWithScores(ctx, line("reader2"), -1, -1).Val()[0]
	database, err := pgx.Connect(ctx, s.App.Config.DatabaseURL)
	require.NoError(t, err)
	defer database.Close(ctx)
	_, err = database.Exec(ctx, `INSERT INTO feedline.follows SELECT a.key, b.key FROM feedline.users a, feedline.users b
		WHERE a.id = 'reader4' AND b.id = 'reader5'`)
	require.NoError(t, err)
	for _, harm := range []*redis.IntCmd{
		s.redis.ZAdd(ctx, line("reader2"), redis.Z{Score: newest.Score + 1, Member: newest.Member}),
		s.redis.ZAdd(ctx, line("reader3"), redis.Z{Score: 5, Member: "junk"}),
		s.redis.Del(ctx, s.key("r:reader7")), // harmless too
	} {
		require.NoError(t, harm.Err())
	}

	result := s.run(1, "feedctl", "verify", "--all")
	require.Equal(t, "checked 9, cold 1, drifted 5, repaired 0\n", result.Stdout)
	for _, finding := range []string{
		`"reader0": post "p`, `"reader1": entries that are no post: 1`, `"reader2": malformed members`,
		`"reader3": malformed members`, `"reader4": it is wrong about following or hiding "reader5"`,
	} {
		require.Contains(t, result.Stderr, finding)
	}
	s.run(1, "feedctl", "verify", "--user", "reader0")
	s.run(0, "feedctl", "verify", "--user", "reader5")
	require.Contains(t, s.run(0, "feedctl", "verify", "--all", "--repair").Stdout, "drifted 5, repaired 5")
	require.Contains(t, s.run(0, "feedctl", "verify", "--all").Stdout, "checked 9, cold 1, drifted 0")
	require.Equal(t, want, s.Walk(reader(0), 50))

	n, err := s.jobs.Verify(ctx, ops.VerifyOptions{Sample: 3})
	require.NoError(t, err)
	require.EqualValues(t, 3, n.Checked+n.Cold)
}

func TestVerifyRaisesNoFalseAlarmUnderLiveWrites(t *testing.T) {
	s := newSite(t, "FEEDLINE_TIMELINE_CAP=30", "FEEDLINE_PULL_THRESHOLD=6")
	const users, writes = 20, 500
	var writers errgroup.Group
	for seed := range uint64(3) {
		writers.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range writes {
				if err := churn(t.Context(), s.App, random, users, fmt.Sprint(seed, "-"), i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	done := make(chan error, 1)
	go func() { done <- writers.Wait() }()

	jobs, checked := feedtest.Open(t, s.env).Jobs(), int64(0) // with its own view of the log, as feedctl has
	for len(done) == 0 || checked < 100 {
		n, err := jobs.Verify(t.Context(), ops.VerifyOptions{Found: func(user feed.UserID, drift string) { t.Errorf("%s: %s", user, drift) }})
		require.NoError(t, err)
		checked += n.Checked
	}
	require.NoError(t, <-done)
}

// churn makes one random write, and reads one timeline to keep it warm.
func churn(ctx context.Context, a *app.App, random *rand.Rand, users int, prefix string, i int) error {
	user, other := feed.UserID(reader(random.IntN(users))), feed.UserID(reader(random.IntN(users)))
	post := &feed.CreatePost{ID: feed.PostID(fmt.Sprint(prefix, i)), Author: user}
	var write feed.Write = post
	switch n := random.IntN(100); {
	case n < 24 && user != other:
		write = &feed.Relate{Relation: feed.Follows, User: user, Target: other, Undo: n >= 20}
	case n < 26 && user != other:
		write = &feed.Relate{Relation: feed.Mutes, User: user, Target: other}
	case n == 26:
		write = &feed.EraseUser{User: user}
	case n < 37:
		write = &feed.DeletePost{ID: feed.PostID(fmt.Sprint(prefix, i-random.IntN(20)))}
	case n < 47:
		post.History, post.CreatedAt = true, new(time.Now().Add(-time.Duration(random.IntN(2000))*time.Millisecond))
	}
	_, err := a.Writer.Apply(ctx, write)
	if err == nil {
		_, err = a.Timelines.Home(ctx, other, feed.Top, 5)
	}
	return err
}
