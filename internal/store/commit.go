package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/feed"
)

const (
	writeQueue = 1024
	// A group's outcomes must fit in the socket's buffer, or a frozen client
	// would block Postgres before it commits.
	groupWrites   = 256
	groupBytes    = 1 << 20
	commitTimeout = 10 * time.Second
)

var errWritesFull = feed.Errorf(feed.CodeOverloaded, "too many writes are waiting for Postgres: retry shortly")

// request is the SQL type feedline.request.
type request struct {
	Op              string           `json:"op"`
	Relation        feed.Relation    `json:"relation,omitempty"`
	ID              feed.PostID      `json:"id,omitempty"`
	Actor           feed.UserID      `json:"actor,omitempty"`
	ActorPartition  feed.Partition   `json:"actor_partition"`
	Target          feed.UserID      `json:"target,omitempty"`
	TargetPartition feed.Partition   `json:"target_partition"`
	SetText         bool             `json:"set_text"`
	Text            *string          `json:"text,omitempty"`
	SetData         bool             `json:"set_data"`
	Data            string           `json:"data,omitempty"`
	CreatedAt       *time.Time       `json:"created_at,omitempty"`
	History         bool             `json:"history,omitempty"`
	ReplyTo         feed.PostID      `json:"reply_to,omitempty"`
	RepostOf        feed.PostID      `json:"repost_of,omitempty"`
	Fingerprint     feed.Fingerprint `json:"fingerprint,omitempty"`
}

// outcome is the SQL type feedline.outcome.
type outcome struct {
	Position  feed.Position
	Refusal   string
	Rank      feed.Rank
	CreatedAt *time.Time // set if a post was made
}

type pendingWrite struct {
	ctx     context.Context
	request json.RawMessage
	done    chan struct{}
	outcome outcome
	err     error
}

// committer gathers the writes that arrive during one commit into the next.
// The log lock lets one transaction through at a time, so this sets the write rate.
type committer struct {
	store   *Store
	cfg     config.Config
	queue   chan *pendingWrite
	quit    chan struct{}
	stopped chan struct{}
}

func startCommitter(s *Store, cfg config.Config) *committer {
	c := &committer{s, cfg, make(chan *pendingWrite, writeQueue), make(chan struct{}), make(chan struct{})}
	go c.run()
	return c
}

func (c *committer) stop() {
	close(c.quit)
	<-c.stopped
}

// write commits r. After an error it may or may not have happened.
func (c *committer) write(ctx context.Context, r request) (outcome, error) {
	r.ActorPartition, r.TargetPartition = r.Actor.Partition(), r.Target.Partition()
	encoded, err := json.Marshal(r)
	if err != nil {
		return outcome{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	w := &pendingWrite{ctx: ctx, request: encoded, done: make(chan struct{})}
	select {
	case c.queue <- w:
	default:
		return outcome{}, errWritesFull
	}
	select {
	case <-w.done:
		return w.outcome, w.err
	case <-ctx.Done():
		return outcome{}, unavailable(ctx.Err())
	}
}

func (c *committer) run() {
	defer close(c.stopped)
	for {
		select {
		case first := <-c.queue:
			c.settle(c.gather(first))
		case <-c.quit:
			return
		}
	}
}

// gather leaves out writes whose callers have gone, and may have retried.
func (c *committer) gather(w *pendingWrite) (group []*pendingWrite) {
	for size := 0; ; w = <-c.queue {
		if w.ctx.Err() == nil {
			group, size = append(group, w), size+len(w.request)
		}
		if len(c.queue) == 0 || len(group) == groupWrites || size >= groupBytes {
			return group
		}
	}
}

// settle commits a group. If Postgres rejects it, halving finds the write at
// fault, which then fails alone.
func (c *committer) settle(group []*pendingWrite) {
	if len(group) == 0 {
		return
	}
	outcomes, err := c.commit(group)
	if rejected(err) && len(group) > 1 {
		c.settle(group[:len(group)/2])
		c.settle(group[len(group)/2:])
		return
	}
	for i, w := range group {
		if w.err = err; err == nil {
			w.outcome = outcomes[i]
		}
		close(w.done)
	}
}

func (c *committer) commit(group []*pendingWrite) ([]outcome, error) {
	requests := []byte{'['}
	for _, w := range group {
		requests = append(append(requests, w.request...), ',')
	}
	requests[len(requests)-1] = ']'
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	return write(ctx, c.store, statement{c.store.commits, `
		SELECT head, coalesce(refusal, ''), coalesce(rank, 0), created_at FROM feedline.write($1, $2, $3)`,
		[]any{string(requests), c.cfg.PullThreshold, c.cfg.MaxRelations}}, func(row pgx.CollectableRow) (o outcome, err error) {
		err = row.Scan((*int64)(&o.Position), &o.Refusal, (*int64)(&o.Rank), &o.CreatedAt)
		return o, err
	})
}
