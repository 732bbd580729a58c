package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/ops"
	"github.com/feedline/feedline/internal/store"
)

type inspectCmd struct {
	User string `arg:"" help:"The reader's id."`
	JSON bool   `help:"Print JSON, with each entry's rank."`
}

func (c *inspectCmd) Run(ctx context.Context) error {
	user, err := feed.ParseID[feed.UserID]("user", c.User)
	if err != nil {
		return err
	}
	return connected(ctx, store.ReadOnly, func(a *app.App) error {
		found, err := a.Jobs().Inspect(ctx, user)
		if err != nil {
			return err
		}
		if c.JSON {
			return json.NewEncoder(os.Stdout).Encode(found)
		}
		fmt.Fprintln(os.Stderr, summarize(found))
		_, err = fmt.Print(listEntries(found.Entries))
		return err
	})
}

func summarize(found ops.Inspection) string {
	if found.State == ops.Cold {
		return fmt.Sprintf("cold: Redis has no usable timeline for %q, and their next read builds one", found.User)
	}
	rest := "older posts are read from Postgres"
	if found.Complete {
		rest = "there are no older posts"
	}
	return fmt.Sprintf("%s: %d entries, newest first; built at %s; %s", found.State, len(found.Entries), found.Built.Format(time.RFC3339), rest)
}

// listEntries gives each a line. An id has no control characters, so a tab sets a remark apart.
func listEntries(entries []ops.CachedEntry) string {
	var lines strings.Builder
	for _, e := range entries {
		lines.WriteString(string(e.Post))
		if e.Post == "" {
			fmt.Fprintf(&lines, "\tno post has rank %d", e.Rank)
		} else if e.Deleted {
			lines.WriteString("\tdeleted")
		}
		lines.WriteString("\n")
	}
	return lines.String()
}
