package store_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestGoAndSQLShareTheirWords(t *testing.T) {
	ctx, url := t.Context(), testenv.Database(t)
	s := feedtest.Open(t, feedtest.EnvFor(url, testenv.RedisURL())).Store
	db, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer db.Close(ctx)

	t.Run("every result has a meaning, and only two are successes", func(t *testing.T) {
		var results []string
		require.NoError(t, db.QueryRow(ctx, `SELECT enum_range(NULL::feedline.result)::text[]`).Scan(&results))
		var successes []string
		for _, result := range results {
			var write feed.Write = &feed.Relate{Relation: feed.Follows}
			if strings.HasSuffix(result, "_parent") {
				write = &feed.CreatePost{ReplyTo: "p"}
			}
			outcome, err := s.OutcomeOf(result, write)
			require.NoError(t, err)
			if outcome.Refusal == nil {
				successes = append(successes, result)
			}
		}
		assert.Equal(t, []string{"applied", "unchanged"}, successes)
	})

	t.Run("an unknown result is an error", func(t *testing.T) {
		_, err := s.OutcomeOf("from_a_later_release", &feed.DeletePost{})
		assert.ErrorContains(t, err, "unknown result")
	})

	t.Run("kinds of change have the same numbers", func(t *testing.T) {
		var kinds map[string]feed.ChangeKind
		require.NoError(t, db.QueryRow(ctx, `SELECT json_object_agg(k, feedline.kind(k)) FROM unnest(enum_range(NULL::feedline.change_kind)) k`).Scan(&kinds))
		assert.Equal(t, map[string]feed.ChangeKind{
			"posted": feed.Posted, "posted_pulled": feed.PostedPulled, "edited": feed.Edited, "deleted": feed.Deleted,
			"related": feed.Related, "erased": feed.Erased, "imported_posts": feed.ImportedPosts,
			"imported_relations": feed.ImportedRelations, "new_generation": feed.NewGeneration, "swept": feed.Swept,
		}, kinds)
	})
}
