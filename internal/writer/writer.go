// Package writer takes a server's writes: it checks each, commits it, and makes the next read show it.
// It does not touch Redis. Fan-out learns of a write from the change log.
package writer

import (
	"context"
	"time"
	"uuid"

	"github.com/feedline/feedline/internal/feed"
)

// Store is what writes need of Postgres.
type Store interface {
	Apply(ctx context.Context, writes ...feed.Write) ([]feed.Outcome, error)
	ReadBack(ctx context.Context, rank feed.Rank) (feed.Entry, error)
}

// Log is this process's view of the change log.
type Log interface {
	// NoteWrite makes every later read see the write at position.
	NoteWrite(position feed.Position)
}

// Activity is told who is active.
type Activity interface {
	NoteWrite(user feed.UserID)
}

// Service applies writes.
type Service struct {
	store    Store
	log      Log
	activity Activity
}

// New makes a Service.
func New(s Store, log Log, activity Activity) *Service { return &Service{s, log, activity} }

// Result is what a write did.
type Result struct {
	feed.Outcome
	Post []byte // after a create or an edit, the post as JSON
}

// Apply commits one write. A refusal is returned as the error.
func (s *Service) Apply(ctx context.Context, w feed.Write) (Result, error) {
	if err := w.Check(time.Now()); err != nil {
		return Result{}, err
	}
	if create, ok := w.(*feed.CreatePost); ok && create.ID == "" {
		create.ID = feed.PostID(uuid.NewV7().String())
	}
	outcomes, err := s.store.Apply(ctx, w)
	if err != nil {
		return Result{}, err
	}
	result := Result{Outcome: outcomes[0]}
	s.log.NoteWrite(result.Position)
	if relate, ok := w.(*feed.Relate); ok && !relate.Undo { // a new follower will soon read; a post is a sign of activity in itself
		s.activity.NoteWrite(relate.User)
	}
	if result.Refusal != nil || result.Rank == 0 {
		return result, result.Refusal
	}
	result.Post, err = s.encodePost(ctx, w, result.Outcome)
	return result, err
}

// encodePost returns the post as the write left it. A new post that is no repost is known without asking Postgres.
func (s *Service) encodePost(ctx context.Context, w feed.Write, outcome feed.Outcome) ([]byte, error) {
	if p, ok := w.(*feed.CreatePost); ok && outcome.Changed && p.RepostOf == "" {
		return feed.Content{ID: p.ID, Author: p.Author, Text: p.Text, Data: p.Data, CreatedAt: outcome.CreatedAt, ReplyTo: p.ReplyTo}.Encode()
	}
	entry, err := s.store.ReadBack(ctx, outcome.Rank)
	if err != nil {
		return nil, err
	} else if entry.Gone() {
		return nil, feed.ErrPostGone
	}
	return entry.AppendJSON(nil), nil
}
