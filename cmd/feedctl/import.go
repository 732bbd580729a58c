package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	_ "time/tzdata" // --timezone must work in an image that has no zone files

	"github.com/feedline/feedline/internal/progress"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/transfer"
)

type importCmd struct {
	Kind transfer.Kind `arg:"" enum:"follows,posts,mutes,blocks,all" help:"What the file holds: follows, posts, mutes, blocks, or all for an export."`
	File string        `arg:"" help:"CSV, an edge list, JSON Lines or a JSON array, gzipped or not; - for standard input."`

	Columns    []string `placeholder:"FIELD=COLUMN" help:"Where fields are, by column name or number, as in author=creator,text=7."`
	NoHeader   bool     `help:"The first line is a row."`
	Encoding   string   `help:"The file's encoding, such as windows-1252, if it is not UTF-8 and has no byte-order mark."`
	Timezone   string   `default:"UTC" help:"The zone of dates that have none, such as Europe/Paris."`
	TimeFormat string   `help:"day-first, month-first, seconds, milliseconds, or a pattern such as '%d/%m/%Y %H:%M'."`
	DryRun     bool     `help:"Check the file alone, and write nothing."`
	Refused    string   `placeholder:"FILE" help:"List every refused row in this file, or on standard error if it is -. Otherwise only the first few of each cause are shown."`
	JSON       bool     `help:"Print the summary as JSON."`
}

func (c *importCmd) Run(ctx context.Context) (err error) {
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	summary, err := c.load(ctx, file)
	if err == nil || summary.Read > 0 {
		err = errors.Join(err, c.report(summary))
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted: run the same command again to finish")
	case err == nil && summary.Refused > 0 && c.Refused == "":
		return fmt.Errorf("%d of %d rows refused; --refused FILE lists them all", summary.Refused, summary.Read)
	case err == nil && summary.Refused > 0:
		return fmt.Errorf("%d of %d rows refused", summary.Refused, summary.Read)
	}
	return err
}

func (c *importCmd) load(ctx context.Context, file *os.File) (summary transfer.Summary, err error) {
	info, err := file.Stat()
	if err != nil {
		return summary, err
	}
	var log *transfer.RefusalLog
	if c.Refused != "" && c.Refused != "-" {
		if log, err = transfer.CreateRefusalLog(c.Refused, info); err != nil {
			return summary, err
		}
		defer func() { err = errors.Join(err, log.Close()) }()
	}
	bar := progress.New("importing "+string(c.Kind), info.Size(), true)
	defer func() { _ = bar.Finish() }()
	input := io.TeeReader(file, ignoringErrors{bar})
	options := transfer.Options{
		Kind: c.Kind, Columns: c.Columns, NoHeader: c.NoHeader, Encoding: c.Encoding, Timezone: c.Timezone, TimeFormat: c.TimeFormat,
		Refused: func(r transfer.Refusal) {
			if log != nil {
				log.Add(r)
			}
			if r.Example || c.Refused == "-" {
				_ = bar.Clear()
				fmt.Fprintln(os.Stderr, r)
			}
		},
	}
	if c.DryRun {
		return transfer.Check(ctx, input, options)
	}
	err = withStore(ctx, store.Create, func(s *store.Store) error {
		summary, err = transfer.Import(ctx, s, input, options)
		return err
	})
	return summary, err
}

// ignoringErrors keeps a progress bar, which objects to a file that has grown, from failing the job.
type ignoringErrors struct{ io.Writer }

func (w ignoringErrors) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

func (c *importCmd) report(s transfer.Summary) error {
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(s)
	}
	_, err := fmt.Print(s)
	return err
}
