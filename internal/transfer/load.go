package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

const chunkBytes = 4 << 20

// row is a line of a file, parsed and checked. A refused one may hold only its
// ids, unchecked. Its fields are exported for the spill.
type row struct {
	Place
	Size    int
	Kind    Kind
	Refusal string

	Pair   store.Pair
	Post   *store.ImportedPost
	Reader *store.ImportedReader

	EmptyText bool // gob makes nil of a pointer to ""
}

type tally struct {
	Summary
	refused func(Refusal)
	causes  map[string]int // each kind's index in Causes
}

func newTally(o Options) tally {
	return tally{Summary: Summary{Causes: []Cause{}}, refused: o.Refused, causes: map[string]int{}}
}

// settled counts a row that needs no database, and reports whether it was one.
func (t *tally) settled(r row) bool {
	switch {
	case r.Refusal != "":
		t.count(r, errors.New(r.Refusal))
	case r.Pair.Actor != "" && r.Pair.Actor == r.Pair.Target:
		t.Self++
		t.count(r, store.ErrPresent)
	default:
		return false
	}
	return true
}

func (t *tally) count(r row, verdict error) {
	t.Read++
	switch {
	case verdict == nil:
		t.Applied++
	case errors.Is(verdict, store.ErrPresent):
		t.Skipped++
	default:
		t.Refused++
		if n := t.countCause(r.Place, verdict.Error()); t.refused != nil {
			t.refused(Refusal{Place: r.Place, IDs: r.ids(), Cause: verdict.Error(), Example: n <= examplesPerCause})
		}
	}
}

// loader gathers rows of one kind into chunks, and keeps on disk the replies
// and reposts that come before their parents.
type loader struct {
	tally
	importer *store.Importer
	chunk    []row
	size     int
	orphans  spill[row]
}

func (l *loader) add(ctx context.Context, r row) error {
	if l.settled(r) {
		return nil
	}
	if len(l.chunk) > 0 && (r.Kind != l.chunk[0].Kind || len(l.chunk) >= l.importer.ChunkRows() || l.size >= chunkBytes) {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	l.chunk, l.size = append(l.chunk, r), l.size+r.Size
	return nil
}

func (l *loader) flush(ctx context.Context) error {
	if len(l.chunk) == 0 {
		return nil
	}
	verdicts, err := l.write(ctx)
	if err != nil {
		return fmt.Errorf("load the rows from %s: %w", l.chunk[0].Place, err)
	}
	for i, r := range l.chunk {
		if !errors.Is(verdicts[i], store.ErrOrphan) {
			l.count(r, verdicts[i])
			continue
		}
		r.EmptyText = r.Post.Draft.Text != nil && *r.Post.Draft.Text == ""
		if err := l.orphans.add(r, r.Size); err != nil {
			return err
		}
	}
	l.chunk, l.size = l.chunk[:0], 0
	return nil
}

func (l *loader) write(ctx context.Context) ([]error, error) {
	switch kind := l.chunk[0].Kind; kind {
	case Posts:
		return l.importer.Posts(ctx, pluck(l.chunk, func(r row) *store.ImportedPost { return r.Post }))
	case readers:
		return l.importer.Readers(ctx, pluck(l.chunk, func(r row) *store.ImportedReader { return r.Reader }))
	default:
		return l.importer.Relations(ctx, feed.Relation(kind), pluck(l.chunk, func(r row) store.Pair { return r.Pair }))
	}
}

func pluck[T any](rows []row, part func(row) T) []T {
	parts := make([]T, len(rows))
	for i, r := range rows {
		parts[i] = part(r)
	}
	return parts
}

// finish loads what is left. Only the whole file can show that a parent is missing.
func (l *loader) finish(ctx context.Context, whole bool) error {
	if err := l.flush(ctx); err != nil || !whole {
		return err
	}
	// The first pass keeps file order. Each later one turns round, so that a
	// thread written newest first takes one pass, however deep it is.
	for before, backward := 0, false; l.orphans.count != before && l.orphans.count > 0; backward = true {
		before = l.orphans.count
		if err := l.retryOrphans(ctx, backward); err != nil {
			return err
		}
	}
	err := l.orphans.each(false, func(r row) error {
		field, id := "reply_to", r.Post.Draft.ReplyTo
		if id == "" {
			field, id = "repost_of", r.Post.Draft.RepostOf
		}
		l.count(r, fmt.Errorf("%s %q names no post that is stored or could be loaded: import that one too, or clear %[1]s", field, id))
		return nil
	})
	return errors.Join(err, l.importer.Analyze(ctx))
}

func (l *loader) retryOrphans(ctx context.Context, backward bool) error {
	orphans := l.orphans
	defer orphans.close()
	l.orphans = spill[row]{}
	err := orphans.each(backward, func(r row) error {
		if r.EmptyText {
			r.Post.Draft.Text = new("")
		}
		return l.add(ctx, r)
	})
	if err != nil {
		return err
	}
	return l.flush(ctx)
}
