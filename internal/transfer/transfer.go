// Package transfer imports and exports data. It turns the records that package table
// reads into writes, hands them to package importer, and reports what became of each.
//
// A new kind of file needs its fields in kinds.go and its conversion in rows.go.
package transfer

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/importer"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/table/spill"
)

// Options says how to read a file. Only Kind is required; table.Options describes
// the fields from Columns to TimeFormat.
type Options struct {
	Kind       Kind
	Columns    []string // field=name or field=number
	NoHeader   bool
	Encoding   string
	Timezone   string
	TimeFormat string
	// Refused is called with each refused row, on one goroutine at a time.
	Refused func(Refusal)
}

// Import loads a file. It is safe beside live traffic, and harmless to repeat.
// An error means that it stopped early; refused rows are not an error.
func Import(ctx context.Context, s *store.Store, file io.Reader, o Options) (Summary, error) {
	l := &loader{importer: importer.New(s, importer.OrdinaryWrites), tally: newTally(o)}
	defer l.orphans.Close()
	notes, err := pipe(ctx, file, o, l.add, l.finish)
	if l.Notes = notes; err != nil {
		return l.Summary, err
	}
	head, err := s.Head(ctx)
	l.Position = head.Position
	return l.Summary, err
}

// Check is a dry run: it reads a file as Import would, without a database.
func Check(ctx context.Context, file io.Reader, o Options) (Summary, error) {
	t := newTally(o)
	t.DryRun, t.Valid = true, new(0)
	notes, err := pipe(ctx, file, o, func(_ context.Context, r row) error {
		if r.refusal != nil {
			t.count(r, feed.Outcome{Refusal: r.refusal})
		} else {
			t.Read++
			*t.Valid++
		}
		return nil
	}, func(context.Context, bool) error { return nil })
	t.Notes = notes
	t.Notes = append(t.Notes, "Dry run: nothing was written, and rows were not compared with each other or with what is stored.")
	return t.Summary, err
}

// readAhead is how many blocks of rows the parser may be ahead of the loader.
// Together they hold about as many rows as the largest chunk.
const readAhead = 64

// pipe parses the file on one goroutine while add takes its rows on this one.
// If the file is damaged, the rows before the damage still go to add, and finish still runs.
func pipe(ctx context.Context, file io.Reader, o Options,
	add func(context.Context, row) error, finish func(ctx context.Context, whole bool) error,
) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		parser  errgroup.Group
		notes   = []string{}
		blocks  = make(chan []row, readAhead)
		pending spill.Block[row]
	)
	send := func() error {
		select {
		case blocks <- pending.Take():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	parser.Go(func() error {
		defer close(blocks)
		err := parse(file, o, &notes, func(r row) error {
			if pending.Add(r, r.size) {
				return send()
			}
			return nil
		})
		return errors.Join(err, send())
	})
	// Return without waiting for the parser, which may be blocked reading an idle pipe.
	if err := drain(ctx, blocks, add); err != nil {
		return nil, err
	}
	err := parser.Wait()
	return notes, errors.Join(err, finish(ctx, err == nil))
}

func drain(ctx context.Context, blocks <-chan []row, add func(context.Context, row) error) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case rows, open := <-blocks:
			if !open {
				return ctx.Err()
			}
			for _, r := range rows {
				if err := add(ctx, r); err != nil {
					return err
				}
			}
		}
	}
}
