package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

const (
	// An import makes this many ordinary writes before it turns to bulk
	// loading, which makes misses of the timelines that it concerns.
	ordinaryWrites = 200
	// Chunks are sized to hold the log lock, and so delay live writes, this long.
	chunkTime                          = 60 * time.Millisecond
	minChunk, firstChunk, largestChunk = 500, 2_000, 20_000
	rememberedUsers                    = 500_000
	analyzeAfter                       = 10_000
)

// ErrPresent is the verdict on a row that is stored already.
var ErrPresent = errors.New("already present")

// Importer loads one file, a chunk at a time. Its methods return a verdict for
// each row: nil if it was applied, ErrPresent, or why it was refused. It is not
// for concurrent use.
type Importer struct {
	store    *Store
	ordinary int // how many more ordinary writes it may make
	chunk    int
	loaded   map[string]int // rows loaded in bulk, by table

	// What is known of users as of since spares most rows a lookup and a count.
	users     map[feed.UserID]knownUser
	counted   feed.Relation
	since     feed.Position
	now       feed.Position // what a change would have got at since
	committed feed.Position // the last chunk
}

type knownUser struct {
	key  feed.UserKey
	held int64 // of the counted relation, at most
}

// NewImporter begins an import.
func (s *Store) NewImporter() *Importer {
	return &Importer{store: s, ordinary: ordinaryWrites, chunk: firstChunk, loaded: map[string]int{}, users: map[feed.UserID]knownUser{}}
}

// ChunkRows is how many rows the next chunk should have.
func (im *Importer) ChunkRows() int { return im.chunk }

// Analyze renews the planner's statistics of the tables that grew by much.
func (im *Importer) Analyze(ctx context.Context) error {
	for table, rows := range im.loaded {
		if rows >= analyzeAfter {
			if _, err := im.store.jobs.Exec(ctx, `ANALYZE `+pgx.Identifier{"feedline", table}.Sanitize()); err != nil {
				return err
			}
		}
	}
	return nil
}

// wroteChunk notes a bulk write, and sizes the next chunk by how long it took.
func (im *Importer) wroteChunk(table string, at feed.Position, rows int, took time.Duration) {
	im.ordinary, im.committed = 0, at
	im.loaded[table] += rows
	im.loaded["users"] += rows
	im.chunk = max(minChunk, min(int(time.Duration(rows)*chunkTime/max(took, 1)), 2*im.chunk, largestChunk))
}

// cast is the distinct users of a chunk, as the SQL takes them.
type cast struct {
	places     map[feed.UserID]int32
	ids        []string
	keys       []int64
	partitions []int32
}

// place returns the user's subscript in SQL, which counts from 1; for no user it is 0.
func (c *cast) place(user feed.UserID) int32 {
	if user != "" && c.places[user] == 0 {
		if c.places == nil {
			c.places = map[feed.UserID]int32{}
		}
		c.ids, c.partitions = append(c.ids, string(user)), append(c.partitions, int32(user.Partition()))
		c.places[user] = int32(len(c.ids))
	}
	return c.places[user]
}

// resolve fills in the keys of those in the cast who exist. The caller has just caught up.
func (im *Importer) resolve(ctx context.Context, c *cast) error {
	var unknown []string
	for _, id := range c.ids {
		if _, ok := im.users[feed.UserID(id)]; !ok {
			unknown = append(unknown, id)
		}
	}
	var (
		id   string
		user knownUser
	)
	rows, _ := im.store.jobs.Query(ctx, `SELECT * FROM feedline.import_find_users($1, $2)`, unknown, im.counted)
	_, err := pgx.ForEachRow(rows, []any{&id, (*int64)(&user.key), &user.held}, func() error {
		im.users[feed.UserID(id)] = user
		return nil
	})
	c.keys = make([]int64, len(c.ids))
	for i, id := range c.ids {
		c.keys[i] = int64(im.users[feed.UserID(id)].key)
	}
	return err
}

// catchUp forgets the users whom others have changed since the last chunk.
func (im *Importer) catchUp(ctx context.Context, counted feed.Relation) error {
	var (
		changed  []feed.UserID
		everyone bool
	)
	err := im.store.jobs.QueryRow(ctx, `
		SELECT head, feedline.after(head), pruned > $1::bigint OR others, ids FROM feedline.log_state, feedline.head() head, LATERAL (
			SELECT count(*) FILTER (WHERE kind IN (8, 9)) > 0 AS others, array_agg(user_id) FILTER (WHERE kind IN (5, 6)) AS ids
			FROM feedline.changes WHERE position > greatest($1, pruned) AND position <> $2 AND $1 > 0) c`,
		im.since, im.committed).Scan(&im.since, &im.now, &everyone, &changed)
	if everyone || counted != im.counted || len(im.users) > rememberedUsers {
		clear(im.users)
	}
	for _, id := range changed {
		delete(im.users, id)
	}
	im.counted = counted
	return err
}

// refusal reports whether an ordinary write's error concerns only its own row.
func refusal(err error) bool {
	code := feed.CodeOf(err)
	return code != "" && code != feed.CodeUnavailable && code != feed.CodeOverloaded
}
