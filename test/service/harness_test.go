package service

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
)

type object = feedtest.Object

const (
	secret     = "a-secret-of-thirty-two-bytes-or-more"
	withTokens = "FEEDLINE_JWT_SECRET=" + secret
	noWorkers  = "FEEDLINE_WORKERS=0"
)

// server is a running Feedline whose every answer is held to the OpenAPI file.
type server struct {
	*feedtest.Server
	t        *testing.T
	env      feedtest.Env
	contract *contract
}

func start(t *testing.T, settings ...string) *server {
	t.Helper()
	return startOn(t, feedtest.NewEnv(t, settings...))
}

func startOn(t *testing.T, env feedtest.Env) *server {
	t.Helper()
	return checked(t, env, feedtest.Start(t, env))
}

func checked(t *testing.T, env feedtest.Env, s *feedtest.Server) *server {
	c := &contract{Transport: s.HTTP.Transport.(*http.Transport), t: t}
	s.HTTP.Transport = c
	return &server{s, t, env, c}
}

// as returns a client with another credential.
func (s *server) as(credential string) *feedtest.Client {
	return s.With("Authorization", "Bearer "+credential)
}

func (s *server) anonymous() *feedtest.Client { return s.With("Authorization", "") }

func (s *server) get(path string) feedtest.Response {
	s.t.Helper()
	return s.Must(http.StatusOK, "GET", path, nil)
}

func (s *server) getPost(id string) feedtest.Post {
	s.t.Helper()
	return feedtest.Decode[feedtest.Post](s.t, s.get(feedtest.Path("posts", id)))
}

func (s *server) edit(id string, fields any) feedtest.Response {
	s.t.Helper()
	return s.Must(http.StatusOK, "PATCH", feedtest.Path("posts", id), fields)
}

func (s *server) repost(author, id, original string) {
	s.t.Helper()
	s.Create(object{"id": id, "author": author, "repost_of": original})
}

func (s *server) reply(author, id, parent string) {
	s.t.Helper()
	s.Create(object{"id": id, "author": author, "reply_to": parent, "text": "a reply"})
}

func (s *server) erase(user string) feedtest.Response {
	s.t.Helper()
	return s.Must(http.StatusNoContent, "DELETE", feedtest.Path("users", user), nil)
}

// series returns the ids prefix0 to prefix(n-1).
func series(prefix string, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = prefix + strconv.Itoa(i)
	}
	return ids
}

// postAll makes the posts in order, and returns their ids as a timeline lists them.
func (s *server) postAll(author string, ids []string) []string {
	s.t.Helper()
	for _, id := range ids {
		s.Post(author, id)
	}
	return reversed(ids)
}

func reversed(ids []string) []string {
	ids = slices.Clone(ids)
	slices.Reverse(ids)
	return ids
}

// walkNewer follows newer to its end, and lists the posts as Walk does.
func (s *server) walkNewer(user, cursor string, limit int) []string {
	s.t.Helper()
	ids := []string{}
	for {
		page := s.Page(user, cursor, limit)
		if ids, cursor = append(page.IDs(), ids...), page.Newer; !page.HasNewer {
			return ids
		}
		require.Len(s.t, page.Items, limit, "a short page before the end")
	}
}

// shows requires the user's whole timeline to be ids, on the very next read, from Redis and from a cold cache.
func (s *server) shows(user string, ids ...string) {
	s.t.Helper()
	ids = append([]string{}, ids...)
	require.Equal(s.t, ids, s.Walk(user, 3), "the next read")
	s.App.Timelines.EmptyReaderCache()
	require.Equal(s.t, ids, s.Walk(user, 3), "from Redis")
	s.flush()
	require.Equal(s.t, ids, s.Walk(user, 50), "after a flush")
}

// flush makes every timeline cold.
func (s *server) flush() {
	feedtest.Flush(s.t, s.App)
	s.App.Timelines.EmptyReaderCache()
}

func (s *server) metric(name string) int {
	s.t.Helper()
	found := regexp.MustCompile(`(?m)^feedline_` + name + ` (\d+)$`).FindSubmatch(s.get("/metrics").Body)
	require.NotNil(s.t, found, name)
	value, err := strconv.Atoi(string(found[1]))
	require.NoError(s.t, err)
	return value
}

func position(t *testing.T, r feedtest.Response) int64 {
	t.Helper()
	p, err := strconv.ParseInt(r.Header.Get("Feedline-Position"), 10, 64)
	require.NoError(t, err)
	return p
}

// refused requires a problem document whose detail mentions something.
func refused(t *testing.T, r feedtest.Response, status int, code, mention string) {
	t.Helper()
	require.Equal(t, status, r.Status, "%.300s", r.Body)
	problem := feedtest.Decode[object](t, r)
	require.EqualValues(t, status, problem["status"])
	require.Equal(t, code, problem["code"])
	require.Contains(t, problem["detail"], mention)
}

func sign(t *testing.T, claims jwt.MapClaims) string {
	t.Helper()
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	require.NoError(t, err)
	return signed
}

func inAnHour() int64 { return time.Now().Add(time.Hour).Unix() }

func tokenFor(t *testing.T, user string) string {
	t.Helper()
	return sign(t, jwt.MapClaims{"sub": user, "exp": inAnHour()})
}

// database looks at a server's Postgres from outside.
type database struct {
	*pgxpool.Pool
	t *testing.T
}

func (s *server) database() database {
	s.t.Helper()
	pool, err := pgxpool.New(s.t.Context(), s.App.Config.DatabaseURL)
	require.NoError(s.t, err)
	s.t.Cleanup(pool.Close)
	return database{pool, s.t}
}

func (d database) count(from string) (n int) {
	d.t.Helper()
	require.NoError(d.t, d.QueryRow(d.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// hold keeps the locks that a statement takes until release is called.
func (d database) hold(statement string) (release func()) {
	d.t.Helper()
	tx, err := d.Begin(d.t.Context())
	require.NoError(d.t, err)
	release = func() { _ = tx.Rollback(d.t.Context()) }
	d.t.Cleanup(release)
	_, err = tx.Exec(d.t.Context(), statement)
	require.NoError(d.t, err)
	return release
}

// awaitBlocked waits until a call of one of Feedline's SQL functions is waiting for a lock.
func (d database) awaitBlocked(function string) {
	d.t.Helper()
	feedtest.Eventually(d.t, function+" to wait for a lock", func() bool {
		return d.count(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'
			AND query LIKE '%feedline.`+function+`(%'`) > 0
	})
}

// onInsert runs a PL/pgSQL statement inside the write that creates the post with this id.
func (d database) onInsert(id, statement string) {
	d.t.Helper()
	_, err := d.Exec(d.t.Context(), fmt.Sprintf(`
		CREATE FUNCTION public.meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NEW; END $$;
		CREATE TRIGGER meddle BEFORE INSERT ON feedline.posts FOR EACH ROW WHEN (NEW.id = '%s') EXECUTE FUNCTION public.meddle()`,
		statement, id))
	require.NoError(d.t, err)
}
