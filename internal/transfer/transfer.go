// Package transfer moves data in and out: it reads files as people save them,
// loads them beside live traffic, and writes exports.
package transfer

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

// Kind is what a file holds.
type Kind string

// The kinds of file.
const (
	Follows = Kind(feed.Follows)
	Mutes   = Kind(feed.Mutes)
	Blocks  = Kind(feed.Blocks)
	Posts   = Kind("posts")
	All     = Kind("all") // what Export wrote

	readers = Kind("readers") // only within All
)

// Options says how to read a file. Only Kind is required.
type Options struct {
	Kind       Kind
	Columns    []string // field=name or field=number
	NoHeader   bool
	Encoding   string
	Timezone   string
	TimeFormat string
	// Refused is told of each refused row, on one goroutine at a time.
	Refused func(Refusal)
}

// Import loads a file. It is safe beside live traffic, and harmless to repeat.
// An error means that it stopped early; refused rows are no error.
func Import(ctx context.Context, s *store.Store, file io.Reader, o Options) (Summary, error) {
	l := &loader{importer: s.NewImporter(), tally: newTally(o)}
	defer l.orphans.close()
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
		if !t.settled(r) {
			t.Read++
			*t.Valid++
		}
		return nil
	}, func(context.Context, bool) error { return nil })
	t.Notes = notes
	t.Notes = append(t.Notes, "Dry run: nothing was written, and rows were not compared with each other or with what is stored.")
	return t.Summary, err
}

// readAhead is how many blocks may wait, which is about the largest chunk.
const readAhead = 64

// pipe parses the file on one goroutine while add takes its rows on this one.
// The rows before a fault in the file are still passed on and finished.
func pipe(ctx context.Context, file io.Reader, o Options,
	add func(context.Context, row) error, finish func(ctx context.Context, whole bool) error,
) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		parser  errgroup.Group
		notes   = []string{}
		blocks  = make(chan []row, readAhead)
		pending block[row]
	)
	send := func() error {
		select {
		case blocks <- pending.take():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	parser.Go(func() error {
		defer close(blocks)
		err := parse(file, o, &notes, func(r row) error {
			if pending.add(r, r.Size) {
				return send()
			}
			return nil
		})
		return errors.Join(err, send())
	})
	// A failure does not wait for the parser: nothing can interrupt its read of a silent pipe.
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
