package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// grid is a Markdown table. Its first row is the header.
type grid [][]string

func (g *grid) add(cells ...string) { *g = append(*g, cells) }

func (g grid) markdown(title string) string {
	if len(g) < 2 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n## %s\n\n", title)
	for i, row := range g {
		fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

// report prints results as they come, and keeps them for the Markdown.
type report struct {
	out   io.Writer
	began time.Time

	setting, data, targets, figures, operations, failures grid
	chart                                                 []panel
	met, missed                                           int
}

func newReport(out io.Writer) *report {
	return &report{
		out: out, began: time.Now(),
		setting:    grid{{"What", "This run"}},
		data:       grid{{"Set", "Authors", "Further readers", "Follows", "Posts", "Shape"}},
		targets:    grid{{"What", "Measured", "Target", "Result"}},
		figures:    grid{{"What", "Measured"}},
		operations: grid{{"Operation", "Size", "Time", "Ten times the size", "Time", "Growth"}},
		failures:   grid{{"Scenario", "Error"}},
	}
}

func (r *report) progress(format string, args ...any) { fmt.Fprintf(r.out, format+"\n", args...) }

// target records a result that has one.
func (r *report) target(what, measured, target string, met bool) {
	verdict := "met"
	if met {
		r.met++
	} else {
		verdict = "MISSED"
		r.missed++
	}
	r.targets.add(what, measured, target, verdict)
	r.progress("%-6s %s: %s; target %s", verdict, what, measured, target)
}

// atLeast and atMost hold the median of ratios to a bound. detail gives the figures behind them.
func (r *report) atLeast(what string, ratios series, bound float64, detail string) {
	r.target(what, ratios.times()+"; "+detail, fmt.Sprintf("at least %gx", bound), ratios.median() >= bound)
}

func (r *report) atMost(what string, ratios series, bound float64, detail string) {
	r.target(what, ratios.times()+"; "+detail, fmt.Sprintf("at most %gx", bound), ratios.median() <= bound)
}

// faster is atLeast for two contenders' rates.
func (r *report) faster(what string, ours, theirs series, bound float64) {
	r.atLeast(what, ours.over(theirs), bound, figure(ours.median())+" against "+figure(theirs.median())+" a second")
}

// slower is atMost for the time that a request takes, given two contenders' rates.
func (r *report) slower(what string, ours, theirs series, bound float64) {
	r.atMost(what, theirs.over(ours), bound, millis(seconds(1/ours.median()))+" against "+millis(seconds(1/theirs.median())))
}

// note records a result that has no target.
func (r *report) note(what, measured string) {
	r.figures.add(what, measured)
	r.progress("       %s: %s", what, measured)
}

// timing is an operation's time at one size.
type timing struct {
	size string
	took time.Duration
}

func (r *report) operation(what string, usual, tenfold timing) {
	growth := figure(tenfold.took.Seconds()/usual.took.Seconds()) + "x"
	r.operations.add(what, usual.size, millis(usual.took), tenfold.size, millis(tenfold.took), growth)
	r.progress("       %s: %s at %s, %s at %s (%s)", what, millis(usual.took), usual.size, millis(tenfold.took), tenfold.size, growth)
}

func (r *report) fail(scenario string, err error) {
	r.failures.add(scenario, strings.NewReplacer("\n", " ", "|", `\|`).Replace(err.Error()))
	r.progress("FAILED %s: %v", scenario, err)
}

const method = `Every figure comes from the real programs over HTTP, with the service key and, unless a row says
otherwise, default settings. The load generator, the servers and both stores share one machine.
A ratio is the median of interleaved rounds, with the lowest and highest round in brackets. Rates come from a
closed loop of 20 connections; an open loop times each request from when it was due.
A cold page is one whose reader was evicted from Redis. Cold and deep pages are read one at a time, with their
rows in Postgres's buffers and their posts in the server's memory. A command's time includes its start.

A repeated page is one whose reader the server has in its reader cache. A visit is a first page, the next two and
the top again, by a reader who is not in it. Pages from Redis, cold and deep pages, the open loop and the flush
are measured with ` + "`FEEDLINE_READER_CACHE=0`" + `, so that every one of them goes to Redis.

The baselines run on Echo in a process of their own, and must return the same posts, byte for byte. They send a
page in one system call, as Feedline does, but check no credentials and filter nothing.

| Baseline | Serves a page by |
|---|---|
| pull | a prepared LATERAL query on every read, joining ready JSON for the final 50 |
| table | timeline rows in Postgres, written in the post's transaction and never trimmed |
| textbook | a ZSET, MGET, then decoding and encoding JSON |
| tuned MGET | the same, joining the stored bytes. In a visit it fans each post out in one pipeline |
| fixed page | sending the same bytes every time: the floor that HTTP sets |
`

// finish prints the totals and, given a path, writes the Markdown there and the chart beside it.
func (r *report) finish(path string) error {
	r.progress("%d met, %d missed, %d failed, in %s", r.met, r.missed, len(r.failures)-1, time.Since(r.began).Round(time.Second))
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	var image string
	var chartErr error
	if len(r.chart) > 0 {
		chart := strings.TrimSuffix(path, ".md") + ".svg"
		image = fmt.Sprintf("![%s](%s)\n", chartTitle, filepath.Base(chart))
		chartErr = os.WriteFile(chart, drawChart(r.chart), 0o644)
	}
	text := image + r.failures.markdown("Failed scenarios") + r.targets.markdown("Targets") + r.figures.markdown("Other figures") +
		r.operations.markdown("Other operations") + r.setting.markdown("How it was measured") + "\n" + method + r.data.markdown("Data")
	return errors.Join(chartErr, os.WriteFile(path, []byte(strings.TrimLeft(text, "\n")), 0o644))
}

func count(n int) string { return humanize.Comma(int64(n)) }

// figure keeps about three digits.
func figure(v float64) string {
	switch {
	case v >= 100:
		return count(int(v + 0.5))
	case v >= 10:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func millis(d time.Duration) string {
	if d < 100*time.Microsecond {
		return figure(d.Seconds()*1e6) + " µs"
	}
	return figure(d.Seconds()*1e3) + " ms"
}

func percent(part, whole int) string { return figure(100*float64(part)/float64(whole)) + "%" }

func tail(all []time.Duration) string {
	return "p99 " + millis(percentile(all, 99)) + ", median " + millis(percentile(all, 50))
}
