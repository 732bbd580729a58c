// Command backfill warms cold timelines, so that their first reads need no rebuild.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/internal/progress"
	"github.com/feedline/feedline/internal/store"
)

const description = `Warms cold timelines. It skips warm ones, and is safe to interrupt and to run beside live traffic.

It takes the server's settings from the environment. With DATABASE_URL and
REDIS_URL unset, it uses the stores of the server running in FEEDLINE_DATA_DIR.`

const (
	maxConcurrency = 64
	maxNamed       = 10 // unknown or failed users; the rest are only counted
)

type cli struct {
	All          bool           `help:"Every user." xor:"user,file"`
	ActiveWithin *time.Duration `help:"Users who read or posted within a period, such as 3d." xor:"user,file" placeholder:"PERIOD"`
	User         []string       `help:"One user; may be repeated." xor:"user" sep:"none" placeholder:"ID"`
	File         *os.File       `help:"A file with one user id a line, or - for standard input." xor:"file" placeholder:"FILE"`

	Concurrency int     `help:"Queries at a time, each on a Postgres connection." default:"8"`
	Rate        float64 `help:"At most this many rebuilds a second. By default there is no limit." placeholder:"N"`
	Depth       int     `help:"Entries in each timeline, up to FEEDLINE_TIMELINE_CAP. By default as many as a first read stores."`
	DryRun      bool    `help:"Count the cold timelines and change nothing."`

	Version kong.VersionFlag `help:"Print the version."`
}

func (c *cli) Validate() error {
	switch {
	case !c.All && c.ActiveWithin == nil && c.User == nil && c.File == nil:
		return errors.New("say whom to warm: --all, --active-within, --user or --file")
	case c.ActiveWithin != nil && *c.ActiveWithin <= 0:
		return errors.New("--active-within must be positive, such as 3d")
	case c.Concurrency < 1 || c.Concurrency > maxConcurrency:
		return fmt.Errorf("--concurrency is %d: use 1 to %d", c.Concurrency, maxConcurrency)
	case !(c.Rate >= 0 && c.Rate <= 1e9):
		return errors.New("--rate must be a number of rebuilds a second, or 0 for no limit")
	}
	return nil
}

func (c *cli) Run(ctx context.Context) error {
	named, err := c.named()
	if err != nil {
		return err
	}
	// Rebuilds may use half of the read connections.
	a, err := app.Connect(ctx, store.ReadOnly, func(cfg *config.Config) { cfg.ReadConns = 2 * c.Concurrency })
	if err != nil {
		return err
	}
	defer a.Close()
	if c.Depth < 0 || c.Depth > a.Config.TimelineCap {
		return fmt.Errorf("--depth is %d: use 1 to %d, which is FEEDLINE_TIMELINE_CAP", c.Depth, a.Config.TimelineCap)
	}
	selection, err := c.selection(ctx, a.Jobs(), named)
	if err != nil {
		return err
	}
	for _, id := range selection.Unknown[:min(len(selection.Unknown), maxNamed)] {
		fmt.Fprintf(os.Stderr, "unknown user %q: nothing to warm\n", id)
	}
	return c.backfill(ctx, a.Jobs(), selection)
}

func (c *cli) named() (ids []feed.UserID, err error) {
	if c.File != nil {
		defer c.File.Close()
		if ids, err = ops.ReadUsers(c.File); err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
	}
	for _, user := range c.User {
		id, err := feed.ParseID[feed.UserID]("--user", user)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (c *cli) selection(ctx context.Context, jobs *ops.Jobs, named []feed.UserID) (ops.Selection, error) {
	switch {
	case c.All:
		return jobs.Cohort(ctx, store.Cohort{})
	case c.ActiveWithin != nil:
		return jobs.Cohort(ctx, store.Cohort{ActiveSince: time.Now().Add(-*c.ActiveWithin)})
	}
	return jobs.Named(ctx, named)
}

func (c *cli) backfill(ctx context.Context, jobs *ops.Jobs, selection ops.Selection) error {
	began, bar := time.Now(), progress.New("warming", selection.Size, false)
	var failures []error
	n, err := jobs.Backfill(ctx, selection, ops.BackfillOptions{
		Concurrency: c.Concurrency, Rate: c.Rate, Depth: c.Depth, DryRun: c.DryRun,
		Done: func(user feed.UserID, err error) {
			_ = bar.Add(1)
			if err != nil && len(failures) < maxNamed {
				failures = append(failures, fmt.Errorf("cannot warm %q: %w", user, err))
			}
		},
	})
	_ = bar.Finish()

	took, verb := time.Since(began), "warmed"
	if c.DryRun {
		verb = "would warm"
	}
	fmt.Printf("%s %d, already warm %d, unknown %d, failed %d, in %s (%.0f users/s)\n", verb, n.Warmed, n.AlreadyWarm,
		len(selection.Unknown), n.Failed, took.Round(time.Millisecond), float64(n.Warmed+n.AlreadyWarm)/took.Seconds())
	if ctx.Err() != nil {
		err = errors.New("interrupted: run it again to warm the rest")
	}
	return errors.Join(append(failures, err)...)
}

func main() { app.Main("feedline-backfill", description, new(cli)) }
