package service

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

type explanation struct {
	Visible                  bool
	Reason, Detail, Delivery string
}

func (s *server) explain(post string) explanation {
	s.t.Helper()
	return feedtest.Decode[explanation](s.t, s.get(feedtest.Path("users", "reader", "timeline", "explain", post)))
}

func TestExplainGivesEveryReason(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Follow("reader", "ada", "muted")
	for _, author := range []string{"ada", "stranger", "muted", "blocked", "blocker", "erased"} {
		s.Post(author, author)
		s.repost("ada", "repost-"+author, author)
		s.reply("ada", "reply-"+author, author)
	}
	s.Post("ada", "deleted")
	s.repost("ada", "repost-deleted", "deleted")
	s.Delete("deleted")
	s.erase("erased")
	s.Relate("reader", "mutes", "muted")
	s.Relate("reader", "blocks", "blocked")
	s.Relate("blocker", "blocks", "reader")

	reasons := map[string][]string{
		"visible":       {"ada", "reply-ada", "repost-stranger"},
		"not_followed":  {"stranger"},
		"muted":         {"muted", "repost-muted", "reply-muted"},
		"blocked":       {"blocked", "repost-blocked", "reply-blocked", "blocker", "repost-blocker", "reply-blocker"},
		"reply_rule":    {"reply-stranger", "reply-erased"},
		"repost_window": {"repost-ada"},
		"deleted":       {"deleted", "repost-deleted", "erased", "repost-erased"},
	}
	for reason, posts := range reasons {
		for _, post := range posts {
			x := s.explain(post)
			require.Equal(t, reason, x.Reason, post)
			require.Equal(t, reason == "visible", x.Visible, post)
		}
	}
	require.ElementsMatch(t, reasons["visible"], s.Walk("reader", 5))
	refused(t, s.Do("GET", "/v1/users/reader/timeline/explain/unknown", nil), 404, "not_found", "id")
}

func TestExplainGivesEveryDelivery(t *testing.T) {
	t.Parallel()
	s := start(t, "FEEDLINE_PULL_THRESHOLD=2", "FEEDLINE_TIMELINE_CAP=2")
	s.Follow("reader", "ada", "star")
	s.Follow("fan", "star")
	s.Post("stranger", "s1")
	s.Post("ada", "p1")
	feedtest.Drain(t, s.App)
	require.Equal(t, "postgres", s.explain("p1").Delivery)
	require.Equal(t, "rebuild", s.Page("reader", "", 1).Source, "explain must not warm the timeline")
	require.Equal(t, "cached", s.explain("p1").Delivery)

	s.postAll("ada", []string{"p2", "p3", "p4"})
	s.Post("star", "famous")
	s = s.pauseWorkers()
	s.Post("ada", "p5")
	for post, delivery := range map[string]string{"s1": "none", "p1": "postgres", "p4": "cached", "famous": "pulled", "p5": "awaiting_fanout"} {
		require.Equal(t, delivery, s.explain(post).Delivery, post)
	}
}

func TestFeedctlExplainsAsTheServerDoes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Post("ada", "p1")
	s.Relate("reader", "mutes", "ada")
	text := feedtest.Run(t, s.env, "feedctl", "explain", "reader", "p1")
	require.Zero(t, text.Code, text.Stderr)
	require.Contains(t, text.Stdout, s.explain("p1").Detail)
	require.Regexp(t, `reason +muted`, text.Stdout)
	require.JSONEq(t, string(s.get("/v1/users/reader/timeline/explain/p1").Body),
		feedtest.Run(t, s.env, "feedctl", "explain", "--json", "reader", "p1").Stdout)

	unknown := feedtest.Run(t, s.env, "feedctl", "explain", "reader", "unknown")
	require.Equal(t, 1, unknown.Code)
	require.Contains(t, unknown.Stderr, "no post has this id")
}
