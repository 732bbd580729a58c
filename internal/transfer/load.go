package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/importer"
	"github.com/feedline/feedline/internal/table/spill"
)

const chunkBytes = 4 << 20

// loader gathers rows of one kind into chunks for the importer. It keeps on disk
// the replies and reposts that come before their parents, and tries them again at the end.
type loader struct {
	tally
	importer *importer.Importer
	chunk    []row
	size     int
	orphans  spill.List[orphan]
}

// orphan is a row whose parent is not stored yet, in a form that gob can encode.
type orphan struct {
	Place
	Size      int
	Post      feed.ImportPost
	EmptyText bool // gob makes nil of a pointer to ""
}

func (o orphan) row() row {
	if o.EmptyText {
		o.Post.Text = new("")
	}
	return row{Place: o.Place, size: o.Size, write: &o.Post}
}

func (l *loader) add(ctx context.Context, r row) error {
	if r.refusal != nil {
		l.count(r, feed.Outcome{Refusal: r.refusal})
		return nil
	}
	if len(l.chunk) > 0 && (!importer.SameKind(r.write, l.chunk[0].write) || len(l.chunk) >= l.importer.ChunkRows() || l.size >= chunkBytes) {
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	l.chunk, l.size = append(l.chunk, r), l.size+r.size
	return nil
}

func (l *loader) flush(ctx context.Context) error {
	if len(l.chunk) == 0 {
		return nil
	}
	writes := make([]feed.Write, len(l.chunk))
	for i, r := range l.chunk {
		writes[i] = r.write
	}
	outcomes, err := l.importer.Apply(ctx, writes)
	if err != nil {
		return fmt.Errorf("load the rows from %s: %w", l.chunk[0].Place, err)
	}
	for i, r := range l.chunk {
		post, isPost := r.write.(*feed.ImportPost)
		if !isPost || feed.CodeOf(outcomes[i].Refusal) != feed.CodeNotFound {
			l.count(r, outcomes[i])
		} else if err := l.orphans.Add(orphan{r.Place, r.size, *post, post.Text != nil && *post.Text == ""}, r.size); err != nil {
			return err
		}
	}
	l.chunk, l.size = l.chunk[:0], 0
	return nil
}

// finish loads what is left. Only the whole file can show that a parent is missing.
func (l *loader) finish(ctx context.Context, whole bool) error {
	if err := l.flush(ctx); err != nil || !whole {
		return err
	}
	// The first pass keeps file order. Each later one reverses the order, so that a
	// thread written newest first takes one pass, however deep it is.
	for before, backward := 0, false; l.orphans.Len() != before && l.orphans.Len() > 0; backward = true {
		before = l.orphans.Len()
		if err := l.retryOrphans(ctx, backward); err != nil {
			return err
		}
	}
	err := l.orphans.Each(false, func(o orphan) error {
		id, field := o.Post.Parent()
		l.count(o.row(), feed.Outcome{Refusal: fmt.Errorf("%s %q names no post that is stored or could be loaded: import that one too, or clear %[1]s", field, id)})
		return nil
	})
	return errors.Join(err, l.importer.Finish(ctx))
}

func (l *loader) retryOrphans(ctx context.Context, backward bool) error {
	orphans := l.orphans
	defer orphans.Close()
	l.orphans = spill.List[orphan]{}
	if err := orphans.Each(backward, func(o orphan) error { return l.add(ctx, o.row()) }); err != nil {
		return err
	}
	return l.flush(ctx)
}
