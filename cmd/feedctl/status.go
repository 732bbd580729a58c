package main

import (
	"context"

	"github.com/feedline/feedline/internal/app"
	"github.com/feedline/feedline/internal/store"
)

type statusCmd struct{ jobOutput }

const statusTable = `generation           %s
workers alive        %d
backlog              %d changes, %.1f s
pulled authors       %d
warm timelines       %d
entries              %d
memory               %s
bytes an entry       %.1f
orphans              %d
old generation keys  %d%s`

func (c *statusCmd) Run(ctx context.Context) error {
	return connected(ctx, store.ReadOnly, func(a *app.App) error {
		s, err := a.Jobs().Status(ctx)
		if err != nil {
			return err
		}
		advice := ""
		if s.Advice != "" {
			advice = "\n\n" + s.Advice
		}
		return c.print(s, statusTable, s.Generation, s.Workers, s.BacklogChanges, s.BacklogSeconds, s.PulledAuthors,
			s.WarmTimelines, s.Entries, byteSize(s.Bytes), s.BytesPerEntry, s.Orphans, s.OldKeys, advice)
	})
}
