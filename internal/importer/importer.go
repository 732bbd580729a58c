// Package importer applies a long run of writes beside live traffic. The first few
// new ones go as ordinary writes, and the rest in bulk, a chunk at a time. It orders
// and sizes the work, and finds ranks for posts; the store decides what is refused.
package importer

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

const (
	// OrdinaryWrites is how many writes are worth sending one by one. An ordinary write
	// is fanned out, whereas a chunk outdates the cached timelines that it concerns.
	OrdinaryWrites = 200
	// Chunks are sized to hold the log lock, and so delay live writes, for about this long.
	chunkTime                          = 60 * time.Millisecond
	minChunk, firstChunk, largestChunk = 500, 2_000, 10_000
	analyzeAfter                       = 10_000 // rows
)

// Importer loads one file. It is not for concurrent use.
type Importer struct {
	store        *store.Store
	ordinaryLeft int
	chunkRows    int
	loaded       map[string]int // rows loaded in bulk, by table
	users        userCache
}

// New begins an import, which turns to bulk once it has more than ordinaryWrites new rows.
func New(s *store.Store, ordinaryWrites int) *Importer {
	return &Importer{store: s, ordinaryLeft: ordinaryWrites, chunkRows: firstChunk, loaded: map[string]int{}}
}

// ChunkRows is how many writes the next call of Apply should have.
func (im *Importer) ChunkRows() int { return im.chunkRows }

// SameKind reports whether two writes may go in one call of Apply.
func SameKind(a, b feed.Write) bool {
	if a, ok := a.(*feed.Relate); ok {
		b, ok := b.(*feed.Relate)
		return ok && a.Relation == b.Relation && a.Undo == b.Undo
	}
	return reflect.TypeOf(a) == reflect.TypeOf(b)
}

// Apply applies checked writes, which must all be of the same kind, and returns an outcome for each.
// A post's parent may be anywhere among them. A kind that has no bulk form goes as ordinary writes.
func (im *Importer) Apply(ctx context.Context, writes []feed.Write) ([]feed.Outcome, error) {
	switch first := writes[0].(type) {
	case *feed.ImportPost:
		return im.posts(ctx, all[*feed.ImportPost](writes))
	case *feed.Relate:
		if !first.Undo {
			return im.relations(ctx, all[*feed.Relate](writes))
		}
	case *feed.ImportReader:
		return im.readers(ctx, all[*feed.ImportReader](writes))
	}
	var outcomes []feed.Outcome
	for some := range slices.Chunk(writes, OrdinaryWrites) {
		more, err := im.store.Apply(ctx, some...)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, more...)
	}
	return outcomes, nil
}

// Finish renews the planner's statistics of the tables that grew by much.
func (im *Importer) Finish(ctx context.Context) error {
	for table, rows := range im.loaded {
		if rows >= analyzeAfter {
			if err := im.store.Analyze(ctx, table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (im *Importer) ordinary(ctx context.Context, writes []feed.Write) ([]feed.Outcome, error) {
	im.ordinaryLeft -= len(writes)
	return im.store.Apply(ctx, writes...)
}

// bulk writes a chunk, and sizes the next one by how long that took.
func (im *Importer) bulk(table string, write func() ([]feed.Outcome, error)) ([]feed.Outcome, error) {
	began := time.Now()
	outcomes, err := write()
	if rows := len(outcomes); err == nil {
		im.ordinaryLeft = 0
		im.loaded[table] += rows
		im.loaded["users"] += rows
		im.chunkRows = max(minChunk, min(int(time.Duration(rows)*chunkTime/max(time.Since(began), 1)), 2*im.chunkRows, largestChunk))
	}
	return outcomes, err
}

func (im *Importer) readers(ctx context.Context, readers []*feed.ImportReader) ([]feed.Outcome, error) {
	users, err := im.store.ImportReaders(ctx, readers)
	changed, outcomes := setOf(users), make([]feed.Outcome, len(readers))
	for i, r := range readers {
		outcomes[i].Changed, changed[r.User] = changed[r.User], false
	}
	return outcomes, err
}

func all[W feed.Write](writes []feed.Write) []W {
	typed := make([]W, len(writes))
	for i, w := range writes {
		typed[i] = w.(W)
	}
	return typed
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// applyRows calls apply for the given rows of writes, if there are any, and puts what it returns in their places in outcomes.
func applyRows[W any](outcomes []feed.Outcome, writes []W, rows []int, apply func([]W) ([]feed.Outcome, error)) error {
	if len(rows) == 0 {
		return nil
	}
	chosen := make([]W, len(rows))
	for i, row := range rows {
		chosen[i] = writes[row]
	}
	results, err := apply(chosen)
	for i, outcome := range results {
		outcomes[rows[i]] = outcome
	}
	return err
}
