package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/internal/store"
)

// jobOutput prints a job's counts, also those of one that failed part of the way.
type jobOutput struct {
	JSON bool `help:"Print JSON."`
}

func (o jobOutput) print(counts any, format string, args ...any) error {
	if o.JSON {
		return json.NewEncoder(os.Stdout).Encode(counts)
	}
	_, err := fmt.Printf(format+"\n", args...)
	return err
}

type removalFlags struct {
	jobOutput
	DryRun bool `help:"Count, and change nothing."`
}

func (r removalFlags) print(counts any, format string, args ...any) error {
	if r.DryRun {
		format = "dry run: " + format
	}
	return r.jobOutput.print(counts, format, args...)
}

func parseUsers(given []string) ([]feed.UserID, error) {
	users := make([]feed.UserID, len(given))
	for i, id := range given {
		var err error
		if users[i], err = feed.ParseID[feed.UserID]("--user", id); err != nil {
			return nil, err
		}
	}
	return users, nil
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }

type trimCmd struct{ removalFlags }

func (c *trimCmd) Run(ctx context.Context) error {
	return connected(ctx, store.ReadOnly, func(a *app.App) error {
		n, err := a.Jobs().Trim(ctx, c.DryRun)
		return errors.Join(err, c.print(n, "scanned %d, trimmed %d, entries removed %d", n.Scanned, n.Trimmed, n.EntriesRemoved))
	})
}

type evictCmd struct {
	Idle   *time.Duration `help:"Timelines unread for this long, such as 3d." xor:"idle" placeholder:"PERIOD"`
	Budget *config.Bytes  `help:"The least recently read, until the rest fit in this size, such as 4GiB." xor:"budget" placeholder:"SIZE"`
	User   []string       `help:"Only this user's timeline; may be repeated." xor:"idle,budget" sep:"none" placeholder:"ID"`
	removalFlags
}

func (c *evictCmd) Run(ctx context.Context) error {
	if c.Idle != nil && *c.Idle < 0 {
		return errors.New("--idle cannot be negative: give a period such as 3d")
	}
	users, err := parseUsers(c.User)
	if err != nil {
		return err
	}
	return connected(ctx, store.ReadOnly, func(a *app.App) (err error) {
		var n ops.Evicted
		if len(users) > 0 {
			n, err = a.Jobs().EvictUsers(ctx, users, c.DryRun)
		} else {
			n, err = a.Jobs().Evict(ctx, ops.EvictOptions{Idle: c.Idle, Budget: c.Budget, DryRun: c.DryRun})
		}
		return errors.Join(err, c.print(n, "evicted %d, orphans %d, freed %s, keys of old generations %d", n.Timelines, n.Orphans, byteSize(n.Bytes), n.OldKeys))
	})
}

type resetCmd struct{ removalFlags }

func (c *resetCmd) Run(ctx context.Context) error {
	access := store.ReadWrite
	if c.DryRun {
		access = store.ReadOnly
	}
	return connected(ctx, access, func(a *app.App) error {
		keys, err := a.Jobs().Reset(ctx, c.DryRun)
		return errors.Join(err, c.print(map[string]int64{"keys": keys}, "keys removed %d", keys))
	})
}

const defaultSample = 1000

type verifyCmd struct {
	All    bool     `help:"Every warm timeline." xor:"which"`
	Sample *int     `help:"This many, at random. The default is 1000." xor:"which" placeholder:"N"`
	User   []string `help:"This user's; may be repeated." xor:"which" sep:"none" placeholder:"ID"`
	Repair bool     `help:"Rebuild those that have drifted, and exit 0."`
	jobOutput
}

func (c *verifyCmd) Run(ctx context.Context) (err error) {
	o := ops.VerifyOptions{Repair: c.Repair, Found: func(user feed.UserID, drift string) { fmt.Fprintf(os.Stderr, "%q: %s\n", user, drift) }}
	if c.Sample != nil {
		if o.Sample = *c.Sample; o.Sample < 1 {
			return errors.New("--sample must be at least 1")
		}
	} else if !c.All {
		o.Sample = defaultSample
	}
	if o.Users, err = parseUsers(c.User); err != nil {
		return err
	}
	return connected(ctx, store.ReadOnly, func(a *app.App) error {
		n, err := a.Jobs().Verify(ctx, o)
		if err == nil && n.Drifted > n.Repaired {
			err = errors.New("the cache has drifted: repair it with feedctl verify --all --repair")
		}
		return errors.Join(err, c.print(n, "checked %d, cold %d, drifted %d, repaired %d", n.Checked, n.Cold, n.Drifted, n.Repaired))
	})
}
