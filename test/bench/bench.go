// Package bench measures Feedline's real programs against its targets, and
// against baselines that serve the same pages in the usual other ways.
//
// A missed target is a result. A wrong page or status fails the run.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/feedline/feedline/internal/local"
)

// Options are the command's flags.
type Options struct {
	Only    []string `help:"Run only these scenarios." placeholder:"NAME"`
	Scale   float64  `help:"Fraction of the data. Below 0.1, times and rates shrink too." default:"1"`
	Rounds  int      `help:"Interleaved rounds for each ratio. Slow comparisons stop at 3." default:"7"`
	Dir     string   `help:"Keep the data here and reuse it, until the schema or the scale changes." type:"path"`
	Graph   string   `help:"An edge list of followers and followees, gzipped if named .gz, as one more data set." type:"existingfile"`
	Out     string   `help:"Write the results to this Markdown file, and a chart beside it." type:"path" placeholder:"FILE"`
	Profile string   `help:"Write CPU profiles of the server into this folder." type:"path" placeholder:"DIR"`
}

type scenario struct {
	name string
	run  func(*trial)
}

var scenarios = []scenario{
	{"warm", warmPages},
	{"live", livePages},
	{"visit", visitPages},
	{"token", tokenPages},
	{"unread", unreadCounts},
	{"backlog", backlogPages},
	{"follows", manyFollows},
	{"mixed", mixedPages},
	{"cold", coldPages},
	{"deep", deepPages},
	{"memory", redisMemory},
	{"sizing", postgresSizes},
	{"backfill", backfillRate},
	{"overflow", overflowPages},
	{"peak", peakLoad},
	{"flush", redisFlush},
	{"sustained", sustainedPosts},
	{"distant", distantStores},
	{"ceiling", writeCeiling},
	{"visible", postVisible},
	{"streams", openStreams},
	{"import", importRate},
	{"requests", otherRequests},
	{"jobs", otherJobs},
}

// Scenarios lists the names that Options.Only takes, in the order they run.
func Scenarios() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// rig is what the scenarios of one run share.
type rig struct {
	Options
	root     string // of the checkout
	key      string
	postgres *local.Postgres
	// Feedline's Redis has the stock settings. The baselines' is tuned for them.
	redis, baselineRedis redisServer
	sets                 map[string]*dataset
	report               *report

	snapshotChecked bool
}

// Run runs the scenarios and prints each result as it comes. One that fails does not stop the rest.
func Run(ctx context.Context, opts Options, out io.Writer) (err error) {
	if err := opts.check(); err != nil {
		return err
	}
	if opts.Dir == "" {
		if opts.Dir, err = os.MkdirTemp("", "feedline-bench-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(opts.Dir)) }()
		if err := os.Chmod(opts.Dir, 0o711); err != nil { // under root, Postgres runs as another user
			return err
		}
	}
	r := &rig{Options: opts, key: rand.Text(), sets: map[string]*dataset{}, report: newReport(out)}
	return r.try(ctx, "bench", func(t *trial) {
		t.setUp()
		var failures []error
		for _, s := range scenarios {
			if ctx.Err() == nil && (len(opts.Only) == 0 || slices.Contains(opts.Only, s.name)) {
				failures = append(failures, r.runScenario(ctx, s))
			}
		}
		t.must(errors.Join(append(failures, ctx.Err(), r.report.finish(opts.Out))...))
	})
}

func (o Options) check() error {
	for _, name := range o.Only {
		if !slices.Contains(Scenarios(), name) {
			return fmt.Errorf("--only has %q: choose from %s", name, strings.Join(Scenarios(), ", "))
		}
	}
	switch {
	case !(o.Scale > 0 && o.Scale <= 10):
		return fmt.Errorf("--scale is %v: use more than 0 and at most 10", o.Scale)
	case o.Rounds < 1:
		return fmt.Errorf("--rounds is %d: use 1 or more", o.Rounds)
	case o.Out != "" && filepath.Ext(o.Out) != ".md":
		return fmt.Errorf("--out is %s: name a file that ends in .md", o.Out)
	}
	return nil
}

func (r *rig) runScenario(ctx context.Context, s scenario) error {
	began := time.Now()
	r.report.progress("== %s", s.name)
	err := r.try(ctx, s.name, func(t *trial) {
		t.flushRedis()
		s.run(t)
	})
	if err != nil {
		r.report.fail(s.name, err)
		return fmt.Errorf("%s: %w", s.name, err)
	}
	r.report.progress("   (%s took %s)", s.name, time.Since(began).Round(time.Second))
	return nil
}

// setUp builds the programs and starts the stores, for as long as t lasts.
func (t *trial) setUp() {
	t.must(os.MkdirAll(t.Dir, 0o755))
	lock := flock.New(filepath.Join(t.Dir, "lock"))
	locked, err := lock.TryLock()
	t.must(err)
	t.require(locked, "another run is using %s: wait for it, or give another --dir", t.Dir)
	t.cleanup(lock.Unlock)
	t.buildPrograms()

	t.postgres, err = local.StartPostgres(t.ctx, t.Dir, local.PostgresOptions{})
	t.must(err)
	t.cleanup(t.postgres.Stop)
	t.redis = t.startRedis(t.Dir)
	// This older name of zset-max-listpack-entries is the one that every version knows.
	t.baselineRedis = t.startRedis(filepath.Join(t.Dir, "baselines"), "--zset-max-ziplist-entries", "1024")
	t.describeRun()
}

// scaled is n at the run's scale, but no less than least.
func (r *rig) scaled(n, least int) int {
	return max(int(math.Round(float64(n)*r.Scale)), least)
}

// effort shrinks times, rates and sample counts for a run that is only a try.
func (r *rig) effort() float64 { return min(1, 10*r.Scale) }

func (r *rig) lasting(d time.Duration) time.Duration {
	return max(time.Duration(float64(d)*r.effort()), 50*time.Millisecond)
}

func (r *rig) some(n int) int { return max(int(float64(n)*r.effort()), min(n, 5)) }

func (r *rig) slowRounds() int { return min(r.Rounds, 3) }
