package testenv_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestDatabasesAreSeparateAndDropped(t *testing.T) {
	var urls []string
	t.Run("use", func(t *testing.T) {
		for range 2 {
			url := testenv.Database(t)
			urls = append(urls, url)
			// Left open on purpose: the drop must not wait for it.
			conn, err := pgx.Connect(t.Context(), url)
			require.NoError(t, err)
			_, err = conn.Exec(t.Context(), "CREATE TABLE notes (body text)")
			require.NoError(t, err)
		}
	})
	for _, url := range urls {
		_, err := pgx.Connect(t.Context(), url)
		require.ErrorContains(t, err, "does not exist")
	}
}

func TestRedisAnswers(t *testing.T) {
	opts, err := redis.ParseURL(testenv.RedisURL())
	require.NoError(t, err)
	client := redis.NewClient(opts)
	defer client.Close()
	require.NoError(t, client.Ping(t.Context()).Err())
}
