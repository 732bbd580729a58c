package stream

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

const overloadPause = 2 * time.Second

var errShutDown = errors.New("the server is shutting down")

// Kind is an event's name.
type Kind string

// The kinds of event.
const (
	Heartbeat Kind = ""
	Post      Kind = "post"
	Edit      Kind = "edit"
	Delete    Kind = "delete"
	Resync    Kind = "resync" // edits or deletes may have been missed
)

// Event is one message to the client.
type Event struct {
	Kind Kind
	ID   *feed.Cursor // where to resume, if this event moves it
	Data []byte       // one line of JSON
}

// Sink carries events to a client. It fails rather than buffer for a slow one.
type Sink interface {
	Send(Event) error
	Flush() error
}

// Stream is one open connection's place in one timeline.
type Stream struct {
	hub  *Hub
	user feed.UserID
	sink Sink

	// Posts up to cursor.Rank, and other changes up to cursor.Seen, are dealt with.
	cursor     feed.Cursor
	generation feed.Generation
	reader     feed.Reader
	readerAt   feed.Position
	resyncedAt feed.Position // the last resync covers the erasures up to here

	woken        chan struct{}
	quietThrough feed.Position // guarded by Hub.mu
}

// Open starts a stream after from, or from now if that is nil. The caller must Close it.
func (h *Hub) Open(ctx context.Context, user feed.UserID, from *feed.Cursor) (*Stream, error) {
	view, err := h.log.Current(ctx)
	if err != nil {
		return nil, err
	}
	if from == nil {
		from = &feed.Cursor{Direction: feed.Newer, Rank: feed.Rank(view.Position), Seen: view.Position}
	} else if from.Direction != feed.Newer {
		return nil, feed.Invalid("cursor is not a newer cursor: send a page's newer cursor, or an event's id")
	}
	s := &Stream{hub: h, user: user, cursor: *from, woken: make(chan struct{}, 1), quietThrough: from.Seen}
	return s, h.join(s)
}

// Close gives up the stream's place under the caps.
func (s *Stream) Close() { s.hub.leave(s) }

// Run sends events until ctx or the hub ends. After an error the client can
// resume from its last event, and loses nothing.
func (s *Stream) Run(ctx context.Context, sink Sink) error {
	s.sink = sink
	// The first event gives the client a place to resume from.
	if err := s.sink.Send(Event{Kind: Heartbeat, ID: &s.cursor}); err != nil {
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	ticker := time.NewTicker(s.hub.cfg.Heartbeat)
	defer ticker.Stop()
	for beat := false; ; {
		err := s.advance(ctx)
		if err == nil && beat {
			err = s.sink.Send(Event{Kind: Heartbeat, ID: &s.cursor})
		}
		if err == nil {
			err = s.sink.Flush()
		}
		if err != nil {
			return err
		}
		select {
		case <-s.woken:
			beat = false
		case <-ticker.C:
			if beat = true; !s.hub.log.Ready() {
				return nil // another server may be better off
			}
		case <-ctx.Done():
			return nil
		case <-s.hub.closed:
			return nil
		}
	}
}

// catchUp sends the posts beyond the cursor as pages give them, and takes the
// reader's relations from the last page.
func (s *Stream) catchUp(ctx context.Context) error {
	for {
		page, err := s.hub.timelines.Home(ctx, s.user, s.cursor, timeline.DefaultLimit)
		select {
		case <-s.hub.closed:
			return errShutDown
		default:
		}
		if feed.CodeOf(err) == feed.CodeOverloaded && ctx.Err() == nil {
			// Many streams can need a rebuild at once. Ending them would bring them all back together.
			time.Sleep(rand.N(overloadPause))
			continue
		} else if err != nil {
			return err
		}
		for _, e := range slices.Backward(page.Entries) {
			if err := s.sendPost(e); err != nil {
				return err
			}
		}
		if s.cursor.Rank = page.Newer.Rank; !page.HasNewer {
			s.cursor.Rank, s.readerAt = max(s.cursor.Rank, feed.Rank(page.At)), page.At
			s.hub.follow(s, page.Reader)
			return nil
		}
	}
}

// advance deals with the changes that the hub has dispatched since the last call.
func (s *Stream) advance(ctx context.Context) error {
	view, quietThrough := s.hub.collect(s)
	changes, complete := view.Since(max(quietThrough, s.cursor.Seen))
	if !complete || view.Generation != s.generation {
		changes, s.generation = nil, view.Generation
		if err := s.resync(); err != nil {
			return err
		}
		s.cursor.Seen = view.Position
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	for i := range changes {
		s.pass(changes[i].Position - 1)
		if err := s.handle(ctx, view, &changes[i]); err != nil {
			return err
		}
	}
	s.pass(view.Position)
	return nil
}

func (s *Stream) pass(position feed.Position) {
	s.cursor.Rank, s.cursor.Seen = max(s.cursor.Rank, feed.Rank(position)), max(s.cursor.Seen, position)
}

func (s *Stream) handle(ctx context.Context, view *recent.View, c *feed.Change) error {
	followed := s.reader.Follows.Has(c.Key)
	// Relations read after an erasure may no longer show that the user was followed.
	if c.Kind == feed.Erased && c.Position > s.resyncedAt && (followed || c.Position <= s.readerAt) {
		s.resyncedAt = s.readerAt
		if err := s.resync(); err != nil {
			return err
		}
	}
	switch {
	case c.RevisesPost():
		return s.revised(ctx, view, c, followed)
	case c.IsPost() && followed && c.Rank > s.cursor.Rank: // history ranks lower, and floods no stream
		return s.posted(ctx, view, c)
	case c.Position > s.readerAt && (c.Kind == feed.ImportedRelations || (c.RevisesReader() && c.User == s.user)):
		return s.catchUp(ctx)
	}
	return nil
}

func (s *Stream) posted(ctx context.Context, view *recent.View, c *feed.Change) error {
	found, err := view.Hydrate(ctx, nil, []feed.Rank{c.Rank})
	switch {
	case err != nil || feed.Judge(&s.reader, found[0], nil) != feed.Visible:
		return err
	case found[0].Original != nil:
		return s.catchUp(ctx) // a page knows the repost window
	}
	s.cursor.Seen = c.Position
	return s.sendPost(found[0])
}

// revised tells of an edit or a delete, for the post and for each followed repost of it.
func (s *Stream) revised(ctx context.Context, view *recent.View, c *feed.Change, followed bool) error {
	if s.reader.Hidden.Has(c.Key) {
		return nil
	}
	reposts, err := s.hub.repostsOf(ctx, view, c)
	if err != nil {
		return err
	}
	var ranks []feed.Rank
	if followed {
		ranks = append(ranks, c.Rank)
	}
	for _, r := range reposts {
		if s.reader.Follows.Has(r.Author) && !s.reader.Hidden.Has(r.Author) {
			ranks = append(ranks, r.Rank)
		}
	}
	entries, err := view.Hydrate(ctx, nil, ranks)
	for _, e := range entries {
		if err == nil && e.Post != nil && c.Kind == feed.Deleted {
			data, _ := json.Marshal(map[string]feed.PostID{"id": e.Post.ID})
			err = s.sink.Send(Event{Kind: Delete, Data: data})
		} else if err == nil && feed.Judge(&s.reader, e, nil) == feed.Visible {
			err = s.sink.Send(Event{Kind: Edit, Data: e.AppendJSON(nil)})
		}
	}
	return err
}

func (s *Stream) sendPost(e feed.Entry) error {
	s.cursor.Rank = e.Rank
	return s.sink.Send(Event{Kind: Post, ID: &s.cursor, Data: e.AppendJSON(nil)})
}

func (s *Stream) resync() error { return s.sink.Send(Event{Kind: Resync, Data: []byte("{}")}) }
