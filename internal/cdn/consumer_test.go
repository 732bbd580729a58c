package cdn_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/test/feedtest"
)

// awaitCheckpoint waits until every change so far has been purged twice, and that is saved.
func awaitCheckpoint(t *testing.T, a *app.App) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), a.Config.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	feedtest.Eventually(t, "the checkpoint to reach the head", func() (reached bool) {
		require.NoError(t, conn.QueryRow(t.Context(),
			`SELECT EXISTS (SELECT FROM feedline.consumers JOIN feedline.log_state USING (generation) WHERE position = feedline.head())`).Scan(&reached))
		return reached
	})
}

func TestEachChangePurgesWhatItOutdatesTwice(t *testing.T) {
	t.Parallel()
	f := newFastly(t)
	env := feedtest.NewEnv(t, f.settings()...)
	s := feedtest.Start(t, env)
	feedtest.Start(t, env) // a second server must not add purges
	// Each case has an author, their post, and somebody's repost of it.
	for _, name := range []string{"create", "edit", "delete", "erase", "follow"} {
		s.Post(name, name)
		s.Create(feedtest.Object{"id": name + "-fan", "author": name + "-fan", "repost_of": name})
	}
	awaitCheckpoint(t, s.App)

	want, answers := map[string]int{}, map[string]cached{}
	expect := func(name string, post, page, repost, fanPage int) {
		want["/v1/posts/"+name], want["/v1/users/"+name+"/posts"] = post, page
		want["/v1/posts/"+name+"-fan"], want["/v1/users/"+name+"-fan/posts"] = repost, fanPage
	}
	expect("create", 0, 2, 0, 0)
	expect("edit", 2, 2, 2, 2)
	expect("delete", 2, 2, 2, 2)
	expect("erase", 2, 2, 2, 2)
	expect("follow", 0, 0, 0, 0)
	want["/v1/users/newcomer/posts"] = 2
	for path := range want {
		answers[path] = f.cache(s.Client, path)
	}

	s.Post("create", "another")
	s.Post("newcomer", "first")
	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/edit", feedtest.Object{"text": "edited"})
	s.Delete("delete")
	s.Must(http.StatusNoContent, http.MethodDelete, "/v1/users/erase", nil)
	s.Follow("follow", "follow-fan")
	awaitCheckpoint(t, s.App)
	got := map[string]int{}
	for path, answer := range answers {
		got[path] = answer.purges()
	}
	require.Equal(t, want, got)
}

func TestABacklogGoesOutInFullBatchesOnceTheCDNRecovers(t *testing.T) {
	t.Parallel()
	f := newFastly(t)
	s := feedtest.Start(t, feedtest.NewEnv(t, f.settings()...))
	f.settle()
	f.refuse(http.StatusTemporaryRedirect)
	s.Post("ada", "p1")
	f.await("a retry", func() bool { return f.refused >= 2 })

	f.refuse(http.StatusTooManyRequests)
	var pages []cached
	for i := range 300 {
		author := fmt.Sprint("author-", i)
		pages = append(pages, f.cache(s.Client, feedtest.Path("users", author, "posts")))
		s.Post(author, author)
	}
	f.refuse(0)
	for _, page := range pages {
		page.awaitPurges(2)
	}
	f.await("a full batch", func() bool { return f.largest == 256 })
}

func TestAnotherServerResumesAfterACrash(t *testing.T) {
	t.Parallel()
	f := newFastly(t)
	env := feedtest.NewEnv(t, f.settings()...)
	doomed := feedtest.StartProcess(t, env)
	doomed.Post("ada", "edited")
	doomed.Post("bob", "untouched")
	f.settle()
	s := feedtest.Start(t, env)
	awaitCheckpoint(t, s.App)
	edited, untouched := f.cache(s.Client, "/v1/posts/edited"), f.cache(s.Client, "/v1/posts/untouched")

	f.refuse(http.StatusServiceUnavailable)
	s.Must(http.StatusOK, http.MethodPatch, "/v1/posts/edited", feedtest.Object{"text": "new"})
	f.await("a failed purge", func() bool { return f.refused > 0 })
	doomed.Kill()
	f.refuse(0)
	edited.awaitPurges(2)
	require.Zero(t, untouched.purges(), "it resumes from the checkpoint")
}

func TestAServerThatCannotReachTheCDNLetsAnotherTakeOver(t *testing.T) {
	t.Parallel()
	broken, working, env := newFastly(t), newFastly(t), feedtest.NewEnv(t)
	broken.refuse(http.StatusBadGateway)
	feedtest.Start(t, env.With(broken.settings()...))
	broken.await("a failed purge", func() bool { return broken.refused > 0 })
	feedtest.Start(t, env.With(working.settings()...))
	working.settle()
}

func TestEverythingIsPurgedWhenTheLogCannotSayWhatChanged(t *testing.T) {
	t.Parallel()
	for name, happen := range map[string]func(*testing.T, *feedtest.Server){
		"pruned": func(t *testing.T, s *feedtest.Server) {
			s.Post("bob", "p2")
			_, err := s.App.Store.Prune(t.Context(), 0)
			require.NoError(t, err)
		},
		"new generation": func(t *testing.T, s *feedtest.Server) {
			require.NoError(t, s.App.Store.StartGeneration(t.Context(), s.App.Log.Latest().Generation))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, env := newFastly(t), feedtest.NewEnv(t)
			purging, plain := feedtest.Start(t, env.With(f.settings()...)), feedtest.Start(t, env)
			plain.Post("ada", "p1")
			awaitCheckpoint(t, plain.App)
			post := f.cache(purging.Client, "/v1/posts/p1")
			purging.Stop()
			happen(t, plain)
			feedtest.Start(t, env.With(f.settings()...))
			post.awaitPurges(2)
		})
	}
}
