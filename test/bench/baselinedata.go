package bench

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
)

// Posts are kept as ready JSON, and users follow themselves, so that reads have the least to do.
// NULLS LAST keeps the planner from seeking an author's posts in the primary key.
const (
	baselineTables = `
		CREATE SCHEMA baseline;
		CREATE TABLE baseline.posts (id bigint NOT NULL, author bigint NOT NULL, body text NOT NULL);
		CREATE TABLE baseline.follows (follower bigint NOT NULL, followee bigint NOT NULL);
		CREATE TABLE baseline.timelines (reader bigint NOT NULL, post bigint NOT NULL)`
	baselineIndexes = `
		ALTER TABLE baseline.posts ADD PRIMARY KEY (id);
		ALTER TABLE baseline.follows ADD PRIMARY KEY (follower, followee);
		ALTER TABLE baseline.timelines ADD PRIMARY KEY (reader, post);
		CREATE INDEX ON baseline.posts (author, id DESC NULLS LAST);
		CREATE INDEX ON baseline.follows (followee, follower)`
)

// loadBaselines fills their tables from the data set itself, not from Feedline's.
func (r *rig) loadBaselines(ctx context.Context, d *dataset) error {
	if d.repostOf != nil {
		return nil // they know no visibility rule
	}
	return r.withConn(ctx, d.db(), func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, baselineTables); err != nil {
			return err
		}
		if err := copyRows(ctx, conn, "posts", []string{"id", "author", "body"}, d.postRows); err != nil {
			return err
		}
		if err := copyRows(ctx, conn, "follows", []string{"follower", "followee"}, d.followRows); err != nil {
			return err
		}
		if err := copyRows(ctx, conn, "timelines", []string{"reader", "post"}, d.timelineRows); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, "SET maintenance_work_mem = '512MB';"+baselineIndexes)
		return err
	})
}

func copyRows(ctx context.Context, conn *pgx.Conn, name string, columns []string, rows iter.Seq2[[]any, error]) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"baseline", name}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		row, err, _ := next()
		return row, err
	}))
	return err
}

func (d *dataset) postRows(yield func([]any, error) bool) {
	for p := post(1); int(p) <= d.posts(); p++ {
		body, err := d.content(p).Encode()
		if !yield([]any{int64(p), int64(d.author[p]), body}, err) {
			return
		}
	}
}

func (d *dataset) followRows(yield func([]any, error) bool) {
	for u := user(1); int(u) < len(d.follows); u++ {
		for _, other := range d.sources(u) {
			if !yield([]any{int64(u), int64(other)}, nil) {
				return
			}
		}
	}
}

// timelineRows covers only the usual readers, which keeps the table small enough to stay in memory.
func (d *dataset) timelineRows(yield func([]any, error) bool) {
	for _, u := range d.readers[usualFollows] {
		for _, p := range d.timeline(u, timelineCap) {
			if !yield([]any{int64(u), int64(p)}, nil) {
				return
			}
		}
	}
}

// fillZSETs gives the users baseline timelines in a Redis. It returns their
// entries in all, and the posts among the first read of each.
func (t *trial) fillZSETs(r redisServer, d *dataset, users []user, depth, read int) (entries int, posts map[post]bool) {
	batch, posts := r.client.Pipeline(), map[post]bool{}
	for _, u := range users {
		var members []redis.Z
		for i, p := range d.timeline(u, depth) {
			members = append(members, redis.Z{Score: float64(p), Member: p.String()})
			if i < read {
				posts[p] = true
			}
		}
		if entries += len(members); len(members) > 0 {
			batch.ZAdd(t.ctx, baselineTimelineKey(u.String()), members...)
		}
		t.send(batch, 100)
	}
	t.send(batch, 0)
	return entries, posts
}

// fillRedis gives the baselines timelines, and the posts that will be read. It returns how many those are, and their bytes.
func (t *trial) fillRedis(d *dataset, users []user, depth, read int) (posts, size int) {
	_, wanted := t.fillZSETs(t.baselineRedis, d, users, depth, read)
	batch := t.baselineRedis.client.Pipeline()
	for p := range wanted {
		body, err := d.content(p).Encode()
		t.must(err)
		size += len(body)
		batch.Set(t.ctx, baselinePostKey(p.String()), body, 0)
		t.send(batch, 1000)
	}
	t.send(batch, 0)
	return len(wanted), size
}

// send runs the batch if it holds at least so many commands.
func (t *trial) send(batch redis.Pipeliner, least int) {
	if batch.Len() >= least {
		_, err := batch.Exec(t.ctx)
		t.must(err)
	}
}
