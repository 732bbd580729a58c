package bench

import (
	"bytes"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// jobSets are two networks of the lab's shape, one ten times the other.
func (r *rig) jobSets() (sets [2]*dataset) {
	users := r.scaled(1500, 60)
	for i, n := range []int{users, 10 * users} {
		sets[i] = labShape(fmt.Sprint("users_", n), n)
		sets[i].writeAtRandom(n * postsAnAuthor)
	}
	return sets
}

func (d *dataset) rows() int { return d.links() + d.posts() }

// importInto loads d into an empty database whose schema is in place, and returns how long that took.
func (t *trial) importInto(db database, d *dataset, files []importFile) (took time.Duration) {
	t.command(db, "feedctl", "migrate")
	for _, file := range files {
		took += t.command(db, "feedctl", "import", file.kind, file.path)
	}
	rows := value[int](t, db, `SELECT (SELECT count(*) FROM feedline.follows) + (SELECT count(*) FROM feedline.posts)`)
	t.require(rows == d.rows(), "the import left %d rows, not %d", rows, d.rows())
	return took
}

// bareCopy times COPY of what an import left, into empty tables with the same indexes.
func (t *trial) bareCopy(db database) (took time.Duration) {
	for _, table := range []string{"users", "follows", "posts"} {
		t.sql(db, fmt.Sprintf(`CREATE TABLE public.%s (LIKE feedline.%[1]s INCLUDING ALL)`, table))
		t.must(t.withConn(t.ctx, db, func(conn *pgx.Conn) error {
			var rows bytes.Buffer
			if _, err := conn.PgConn().CopyTo(t.ctx, &rows, "COPY feedline."+table+" TO STDOUT"); err != nil {
				return err
			}
			began := time.Now()
			_, err := conn.PgConn().CopyFrom(t.ctx, &rows, "COPY public."+table+" FROM STDIN")
			took += time.Since(began)
			return err
		}))
	}
	return took
}

func importRate(t *trial) {
	var imports, copies [2]series
	sets := t.jobSets()
	files := [2][]importFile{t.writeFiles(sets[0]), t.writeFiles(sets[1])}
	for range t.slowRounds() {
		for i, d := range sets {
			db := t.scratch("")
			imports[i] = append(imports[i], t.importInto(db, d, files[i]).Seconds())
			copies[i] = append(copies[i], t.bareCopy(db).Seconds())
		}
	}
	var timings [2]timing
	for i, d := range sets {
		timings[i] = timing{count(d.rows()) + " rows", seconds(imports[i].median())}
		t.report.atMost("Time to import "+timings[i].size+" of follows and posts, against bare COPY", imports[i].over(copies[i]), 3,
			millis(timings[i].took)+" against "+millis(seconds(copies[i].median())))
	}
	// A larger network repeats fewer followees, so it has somewhat more than ten times the rows.
	growth := imports[1].over(imports[0])
	for i := range growth {
		growth[i] *= 10 * float64(sets[0].rows()) / float64(sets[1].rows())
	}
	t.report.atMost("Time to import ten times the rows", growth, 12, millis(timings[1].took)+" against "+millis(timings[0].took))
	t.report.operation("Import", timings[0], timings[1])
}

// otherJobs times each command as a whole, with every timeline warm and full.
func otherJobs(t *trial) {
	jobs := []struct {
		what string
		run  func(*trial, database) time.Duration
	}{
		{"Start the server, until ready", func(t *trial, db database) time.Duration {
			var s server
			took := timed(func() { s = t.serve(db) })
			t.must(s.stop())
			return took
		}},
		{"Export", func(t *trial, db database) time.Duration { return t.command(db, "feedctl", "export") }},
		{"Verify all", func(t *trial, db database) time.Duration { return t.command(db, "feedctl", "verify", "--all") }},
		{"Trim to half the cap", func(t *trial, db database) time.Duration {
			took := t.commandWith(t.environ(db, fmt.Sprint("FEEDLINE_TIMELINE_CAP=", timelineCap/2)), "feedctl", "trim")
			timelines, entries := t.cached()
			t.require(timelines > 0 && entries <= timelines*timelineCap/2, "trim left %d entries in %d timelines", entries, timelines)
			return took
		}},
		{"Evict all", func(t *trial, db database) time.Duration {
			took := t.command(db, "feedctl", "evict", "--idle", "1ms")
			timelines, _ := t.cached()
			t.require(timelines == 0, "evict left %d timelines", timelines)
			return took
		}},
	}
	timings := make([][]timing, len(jobs))
	for _, d := range t.jobSets() {
		t.part(d.name, func(t *trial) {
			db := t.scratch("")
			t.importInto(db, d, t.writeFiles(d))
			t.settle(db)
			t.backfill(db, d.everyone(), toTheCap...)
			for i, job := range jobs {
				timings[i] = append(timings[i], timing{count(d.authors) + " users", job.run(t, db)})
			}
		})
	}
	for i, job := range jobs {
		t.report.operation(job.what, timings[i][0], timings[i][1])
	}
}
