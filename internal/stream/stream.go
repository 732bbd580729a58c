package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

// errErased ends a stream whose user has been erased: the id may now be somebody else's.
var errErased = errors.New("the user has been erased")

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
	timeline   feed.Timeline
	viewer     feed.Viewer
	viewerAt   feed.Position // when those two were read
	resyncedAt feed.Position // the last resync covers the erasures up to here
	erasedAt   time.Time     // the id's last erasure when the stream began
	postponed  []revision    // oldest first

	woken       chan struct{}
	skipThrough feed.Position // guarded by Hub.mu
	key         feed.UserKey  // viewer.Key, guarded by Hub.mu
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
	s := &Stream{hub: h, user: user, cursor: *from, erasedAt: h.log.ErasedAt(user.Hash()), woken: make(chan struct{}, 1), skipThrough: from.Seen}
	return s, h.join(s)
}

// Close gives up the stream's place under the caps.
func (s *Stream) Close() { s.hub.leave(s) }

// Run sends events until ctx or the hub ends, or the user is erased. After an
// error the client can resume from its last event, and loses nothing.
func (s *Stream) Run(ctx context.Context, sink Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.hub.running, cancel)()
	s.sink = sink
	if err := s.run(ctx); !errors.Is(err, errErased) && (ctx.Err() == nil || errors.Is(err, os.ErrDeadlineExceeded)) {
		return err
	}
	return nil
}

func (s *Stream) run(ctx context.Context) error {
	// The first event gives the client a place to resume from.
	if err := s.sendHeartbeat(); err != nil {
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	ticker := time.NewTicker(s.hub.settings.Heartbeat)
	defer ticker.Stop()
	for beat := false; ; {
		err := s.advance(ctx)
		if err == nil && beat {
			err = s.sendHeartbeat()
		}
		if err == nil {
			err = s.sink.Flush()
		}
		if err != nil {
			return err
		}
		beat = false
		select {
		case <-s.woken:
		case <-s.nextLookup():
		case <-ticker.C:
			if err := s.hub.log.Ready(); err != nil {
				return err // another server may be better off
			}
			beat = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp sends the posts beyond the cursor as pages give them, and takes the
// viewer's relations from the last page.
func (s *Stream) catchUp(ctx context.Context) error {
	for ctx.Err() == nil {
		page, err := s.hub.timelines.AwaitHome(ctx, s.user, s.cursor, timeline.DefaultLimit)
		if err != nil {
			return err
		}
		// After the read, since a page may be of a later position than the stream has reached.
		if s.isErased() {
			return errErased
		}
		slices.Reverse(page.Entries)
		if err := s.hub.timelines.Send(ctx, &page, s.sendPost); err != nil {
			return err
		}
		if s.cursor.Rank = page.Newer.Rank; !page.HasNewer {
			s.cursor.Rank, s.viewerAt = max(s.cursor.Rank, feed.Rank(page.At.Position)), page.At.Position
			s.hub.subscribe(s, page.Timeline, page.Viewer)
			return nil
		}
		// Pages may be all hidden posts. This keeps the connection alive, and a resume from doing them again.
		if err := cmp.Or(s.sendHeartbeat(), s.sink.Flush()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// isErased reports whether the user has been erased since the stream began.
func (s *Stream) isErased() bool { return s.hub.log.ErasedAt(s.user.Hash()).After(s.erasedAt) }

// advance deals with the changes that the hub has dispatched since the last call.
func (s *Stream) advance(ctx context.Context) error {
	view, skipThrough := s.hub.pending(s)
	changes, complete := view.Since(max(skipThrough, s.cursor.Seen))
	if !complete || view.Generation != s.generation {
		changes, s.postponed, s.generation = nil, nil, view.Generation
		if err := s.resync(); err != nil {
			return err
		}
		s.cursor.Seen = view.Position
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	for i := range changes {
		s.moveTo(changes[i].Position - 1)
		if err := s.handle(ctx, view, &changes[i]); err != nil {
			return err
		}
	}
	s.moveTo(view.Position)
	return s.sendPostponed(ctx, view)
}

func (s *Stream) moveTo(position feed.Position) {
	s.cursor.Rank, s.cursor.Seen = max(s.cursor.Rank, feed.Rank(position)), max(s.cursor.Seen, position)
}

func (s *Stream) handle(ctx context.Context, view *recent.View, c *feed.Change) error {
	if c.Kind == feed.Erased && c.User == s.user && s.isErased() {
		return errErased
	}
	followed := s.timeline.Sources.Has(c.Source())
	// Relations read after an erasure may no longer show that the user was followed.
	if c.Kind == feed.Erased && c.Position > s.resyncedAt && (followed || c.Position <= s.viewerAt) {
		s.resyncedAt = s.viewerAt
		if err := s.resync(); err != nil {
			return err
		}
	}
	switch {
	case c.RevisesPost():
		return s.revised(ctx, view, c, followed)
	case c.IsPost() && followed && c.Rank > s.cursor.Rank: // a backdated post has a lower rank, and is not sent
		return s.posted(ctx, view, c)
	case c.Position > s.viewerAt && s.outdatesViewer(view, c):
		return s.catchUp(ctx)
	}
	return nil
}

func (s *Stream) outdatesViewer(view *recent.View, c *feed.Change) bool {
	if c.IsImport() {
		return s.viewer.Key == feed.Nobody || view.ImportedRelations(s.viewer.Key, s.viewerAt)
	}
	return c.RevisesViewer() && c.User == s.user
}

func (s *Stream) posted(ctx context.Context, view *recent.View, c *feed.Change) error {
	found, err := s.visible(ctx, view, []feed.Rank{c.Rank})
	switch {
	case len(found) == 0:
		return err
	case found[0].Original != nil:
		return s.catchUp(ctx) // only a page applies the repost window
	}
	s.cursor.Seen = c.Position
	return s.sendPost(found[0])
}

// visible returns the entries at ranks that the viewer may see, the repost window aside.
func (s *Stream) visible(ctx context.Context, view *recent.View, ranks []feed.Rank) ([]feed.Entry, error) {
	return timeline.RetryOverload(ctx, func() ([]feed.Entry, error) {
		return s.hub.timelines.Visible(ctx, view, s.timeline, s.viewer, ranks)
	})
}

// sendRevised sends an edit or a delete for each of ranks. It takes a few at a time, since a slow client keeps them in memory.
func (s *Stream) sendRevised(ctx context.Context, view *recent.View, kind feed.ChangeKind, ranks []feed.Rank) error {
	send := s.sendEdits
	if kind == feed.Deleted {
		send = s.sendDeletes
	}
	for some := range slices.Chunk(ranks, timeline.DefaultLimit) {
		if err := send(ctx, view, some); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) sendEdits(ctx context.Context, view *recent.View, ranks []feed.Rank) error {
	entries, err := s.visible(ctx, view, ranks)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = s.sink.Send(Event{Kind: Edit, Data: entries[i].AppendJSON(nil)})
	}
	return err
}

func (s *Stream) sendDeletes(ctx context.Context, view *recent.View, ranks []feed.Rank) error {
	entries, err := timeline.RetryOverload(ctx, func() ([]feed.Entry, error) {
		return view.Hydrate(ctx, nil, ranks, recent.Hydration{Viewer: s.user, SkipLargeBodies: true})
	})
	for _, e := range entries {
		if err == nil && e.Post != nil {
			data, _ := json.Marshal(map[string]feed.PostID{"id": e.Post.ID})
			err = s.sink.Send(Event{Kind: Delete, Data: data})
		}
	}
	return err
}

func (s *Stream) sendPost(e feed.Entry) error {
	s.cursor.Rank = e.Rank
	return s.sink.Send(Event{Kind: Post, ID: s.resumePoint(), Data: e.AppendJSON(nil)})
}

func (s *Stream) sendHeartbeat() error {
	return s.sink.Send(Event{Kind: Heartbeat, ID: s.resumePoint()})
}

// resumePoint stays before any postponed revision, so that a resumed stream still reports it.
func (s *Stream) resumePoint() *feed.Cursor {
	point := s.cursor
	if len(s.postponed) > 0 {
		point.Seen = min(point.Seen, s.postponed[0].position-1)
	}
	return &point
}

func (s *Stream) resync() error { return s.sink.Send(Event{Kind: Resync, Data: []byte("{}")}) }
