package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

const (
	maxTailPosts   = 1000
	maxMarkerMoves = 10_000
	// A commit reads this much of the log. A process that is further behind is left to catch up by polling.
	commitTailChanges = 1000
)

// Tail is Changes for a server's own view of the log, on the connection that is kept for it.
// It also returns the new posts, and whose markers have moved since a snapshot.
func (s *Store) Tail(ctx context.Context, after feed.Point, limit int, markers feed.MarkerSnapshot) (tail feed.Tail, moves feed.MarkerMoves, err error) {
	var moved []int64
	tail.After = after
	tail.Changes, err = changes(ctx, s.log, after, limit, func(batch *pgx.Batch) {
		queueNewPosts(batch, after.Position, func(posts []*feed.Post) { tail.Posts = posts })
		batch.Queue(`SELECT users, upto::text FROM feedline.marker_moves_since($1::text::pg_snapshot, $2)`, string(markers), maxMarkerMoves).
			QueryRow(func(row pgx.Row) error { return row.Scan(&moved, (*string)(&moves.Upto)) })
	})
	moves.Users, moves.TooMany = convert[feed.UserHash](moved), len(moved) == maxMarkerMoves
	return tail, moves, err
}

// queueNewPosts goes by rank, so it leaves out backdated posts. Few readers will ask for those.
func queueNewPosts(batch *pgx.Batch, after feed.Position, found func([]*feed.Post)) {
	batch.Queue(postsSQL(`feedline.posts_above($3, $4)`), true, largeBody, int64(after), maxTailPosts).Query(func(rows pgx.Rows) error {
		posts, err := pgx.CollectRows(rows, newPostScanner())
		found(posts)
		return err
	})
}

// LogReader is a process's view of the change log.
type LogReader interface {
	Point() feed.Point
	Extend(feed.Tail)
}

// ExtendOnCommit makes each call of Apply bring r up to date before it returns, in the commit's own round trip.
// It must be called before any write.
func (s *Store) ExtendOnCommit(r LogReader) { s.logReader = r }

// queueCommitTail reads the end of the log, and passes it to the LogReader if there is one.
func (s *Store) queueCommitTail(batch *pgx.Batch) {
	if s.logReader == nil {
		return
	}
	tail := feed.Tail{After: s.logReader.Point()}
	queueChanges(batch, tail.After.Position, commitTailChanges, &tail.Changes)
	queueNewPosts(batch, tail.After.Position, func(posts []*feed.Post) {
		// If the log no longer has the reader's position, a poll will find out why.
		if len(tail.Changes) > 0 && tail.Changes[0].Position == tail.After.Position {
			s.logReader.Extend(feed.Tail{After: tail.After, Changes: tail.Changes[1:], Posts: posts})
		}
	})
}
