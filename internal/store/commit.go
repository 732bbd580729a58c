package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/feedline/feedline/internal/feed"
)

const (
	maxQueuedWrites = 1024
	// A group's outcomes must fit in the socket's buffer. Otherwise a client
	// that froze would block Postgres before it commits, with the log lock held.
	maxGroupWrites = 256
	maxGroupBytes  = 1 << 20
	commitTimeout  = 10 * time.Second
)

var errWritesFull = feed.Errorf(feed.CodeOverloaded, "too many writes are waiting for Postgres: retry shortly")

// pendingWrites is one call of Apply.
type pendingWrites struct {
	ctx      context.Context
	writes   []feed.Write
	requests []byte // as JSON, separated by commas

	done     chan struct{}
	outcomes []feed.Outcome
	err      error
}

// Apply commits checked writes in order, in one transaction, and returns an outcome for
// each. A refused write does not affect the others. After an error they may or may not have happened.
func (s *Store) Apply(ctx context.Context, writes ...feed.Write) (_ []feed.Outcome, err error) {
	if len(writes) == 0 {
		return nil, nil
	}
	requests := make([]request, len(writes))
	for i, w := range writes {
		if requests[i], err = requestFor(w); err != nil {
			return nil, err
		}
	}
	array, err := json.Marshal(requests)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	p := &pendingWrites{ctx: ctx, writes: writes, requests: array[1 : len(array)-1], done: make(chan struct{})}
	select {
	case s.queued <- p:
	default:
		return nil, errWritesFull
	}
	select {
	case <-p.done:
		return p.outcomes, p.err
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
}

// commitQueued is group commit: the writes that arrive during one transaction go together
// into the next. The log lock lets one transaction through at a time, so this sets the write rate.
func (s *Store) commitQueued(stop <-chan struct{}) {
	for {
		select {
		case first := <-s.queued:
			s.commitGroup(s.takeGroup(first))
		case <-stop:
			return
		}
	}
}

// takeGroup leaves out writes whose callers have gone, since those may have retried.
func (s *Store) takeGroup(p *pendingWrites) (group []*pendingWrites) {
	for writes, size := 0, 0; ; p = <-s.queued {
		if p.ctx.Err() == nil {
			group, writes, size = append(group, p), writes+len(p.writes), size+len(p.requests)
		}
		if len(s.queued) == 0 || writes >= maxGroupWrites || size >= maxGroupBytes {
			return group
		}
	}
}

// commitGroup answers every caller in a group. If Postgres rejects the
// statement, halving the group finds the caller at fault, who then fails alone.
func (s *Store) commitGroup(group []*pendingWrites) {
	if len(group) == 0 {
		return
	}
	outcomes, err := s.callWrite(group)
	if rejected(err) && len(group) > 1 {
		s.commitGroup(group[:len(group)/2])
		s.commitGroup(group[len(group)/2:])
		return
	}
	for _, p := range group {
		if p.err = err; err == nil {
			p.outcomes, outcomes = outcomes[:len(p.writes)], outcomes[len(p.writes):]
		}
		close(p.done)
	}
}

func (s *Store) callWrite(group []*pendingWrites) ([]feed.Outcome, error) {
	var writes []feed.Write
	requests := []byte{'['}
	for _, p := range group {
		writes, requests = append(writes, p.writes...), append(append(requests, p.requests...), ',')
	}
	requests[len(requests)-1] = ']'
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	st := statement{s.commits, `SELECT result::text, head, coalesce(rank, 0), created_at FROM feedline.write($1, $2, $3)`,
		[]any{string(requests), s.pullThreshold, s.maxRelations}}
	return writeThen(ctx, s, st, func(row pgx.CollectableRow) (feed.Outcome, error) {
		var (
			r          string
			head, rank int64
			createdAt  pgtype.Timestamptz
		)
		if err := row.Scan(&r, &head, &rank, &createdAt); err != nil {
			return feed.Outcome{}, err
		}
		o, err := s.outcome(result(r), writes[0])
		o.Position, o.Rank, o.CreatedAt, writes = feed.Position(head), feed.Rank(rank), createdAt.Time, writes[1:]
		return o, err
	}, s.queueCommitTail)
}
