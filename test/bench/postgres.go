package bench

import (
	"context"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5"
)

// database names one in the run's Postgres.
type database string

const maintenance database = "postgres"

// db is the data set's own database. Scenarios that write take a clone of it.
func (d *dataset) db() database { return database(d.name) }

// withConn holds a connection only while use runs, since a database that has one cannot be cloned.
func (r *rig) withConn(ctx context.Context, db database, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, r.postgres.DatabaseURL(string(db)))
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	return use(conn)
}

func (r *rig) exec(ctx context.Context, db database, sql string, args ...any) error {
	return r.withConn(ctx, db, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql, args...)
		return err
	})
}

func (t *trial) sql(db database, sql string, args ...any) { t.must(t.exec(t.ctx, db, sql, args...)) }

func value[T any](t *trial, db database, sql string, args ...any) (v T) {
	t.must(t.withConn(t.ctx, db, func(conn *pgx.Conn) error { return conn.QueryRow(t.ctx, sql, args...).Scan(&v) }))
	return v
}

func (r *rig) drop(db database) error {
	return r.exec(context.Background(), maintenance, fmt.Sprintf("DROP DATABASE IF EXISTS %s WITH (FORCE)", db))
}

func (t *trial) create(db database, options string) {
	t.must(t.drop(db))
	t.sql(maintenance, fmt.Sprintf("CREATE DATABASE %s %s", db, options))
}

// scratch makes a database that lasts as long as the trial.
func (t *trial) scratch(options string) database {
	const db database = "scratch"
	t.create(db, options)
	t.cleanup(func() error { return t.drop(db) })
	return db
}

// clone copies a data set. The copy keeps its generation, so what is in Redis holds for it too.
func (t *trial) clone(d *dataset) database {
	options := "TEMPLATE " + d.name
	if value[int](t, maintenance, `SELECT current_setting('server_version_num')::int`) >= 150000 {
		options += " STRATEGY file_copy" // the newer default writes it all to the WAL
	}
	db := t.scratch(options)
	t.sql(db, `UPDATE feedline.lineage SET database_identity = feedline.database_identity()`)
	return db
}

// settle leaves Postgres no upkeep to do during a measurement.
func (t *trial) settle(db database) {
	t.sql(db, "VACUUM (ANALYZE)")
	t.sql(db, "CHECKPOINT")
}

// ensureLoaded builds d's database, unless an earlier run finished the same one.
func (t *trial) ensureLoaded(d *dataset) {
	stamp := t.stamp(d)
	if value[bool](t, maintenance, `SELECT EXISTS (SELECT FROM pg_database
		WHERE datname = $1 AND shobj_description(oid, 'pg_database') = $2)`, d.name, stamp) {
		t.command(d.db(), "feedctl", "migrate") // its functions may have changed
		return
	}
	t.report.progress("   loading %s: %s follows, %s posts", d.name, count(d.links()), count(d.posts()))
	took := timed(func() {
		t.create(d.db(), "")
		baselinesLoaded := t.alongside(func() error { return t.loadBaselines(t.ctx, d) })
		for _, file := range t.writeFiles(d) {
			t.command(d.db(), "feedctl", "import", file.kind, file.path)
		}
		baselinesLoaded()
		t.settle(d.db())
	})
	t.sql(maintenance, fmt.Sprintf("COMMENT ON DATABASE %s IS '%s'", d.db(), stamp))
	t.report.progress("   loaded %s in %s", d.name, took.Round(time.Second))
}

// stamp changes with the data and with either schema.
func (t *trial) stamp(d *dataset) string {
	hash := xxhash.New()
	last, err := d.content(post(d.posts())).Encode()
	t.must(err)
	fmt.Fprint(hash, d.authors, d.links(), d.follows[len(d.follows)-1], string(last), baselineTables, baselineIndexes)
	schema := os.DirFS(filepath.Join(t.root, "internal", "store", "migrations"))
	names, err := fs.Glob(schema, "*.sql")
	t.must(err)
	for _, name := range names {
		source, err := fs.ReadFile(schema, name)
		t.must(err)
		_, _ = hash.Write(source)
	}
	return fmt.Sprintf("%x", hash.Sum64())
}

type importFile struct{ kind, path string }

// writeFiles saves d as feedctl import takes it.
func (t *trial) writeFiles(d *dataset) []importFile {
	follows := t.writeCSV(func(row func(...string)) {
		row("follower", "followee")
		for u, followed := range d.follows {
			for _, other := range followed {
				row(user(u).String(), other.String())
			}
		}
	})
	posts := t.writeCSV(func(row func(...string)) {
		row("id", "author", "created_at", "text", "reply_to", "repost_of")
		for p := range post(d.posts()) {
			c, text := d.content(p+1), ""
			if c.Text != nil {
				text = *c.Text
			}
			row(string(c.ID), string(c.Author), c.CreatedAt.Format(time.RFC3339Nano), text, string(c.ReplyTo), string(c.RepostOf))
		}
	})
	return []importFile{{"follows", follows}, {"posts", posts}}
}

// writeCSV returns the path of a file that lasts as long as the trial.
func (t *trial) writeCSV(rows func(row func(...string))) string {
	file, err := os.CreateTemp(t.Dir, "*.csv")
	t.must(err)
	defer file.Close()
	t.cleanup(func() error { return os.Remove(file.Name()) })
	w := csv.NewWriter(file)
	rows(func(fields ...string) { t.must(w.Write(fields)) })
	w.Flush()
	t.must(w.Error())
	return file.Name()
}
