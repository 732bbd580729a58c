package recent

import (
	"sort"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// View is the log as of one position. It never changes, so a read that keeps
// to one View is consistent without holding a lock.
type View struct {
	feed.Point
	start      feed.Position // changes holds every change after it
	lastImport feed.Position // none lies between here and Position
	changes    []feed.Change
	superseded chan struct{}
	*memory
}

// memory is shared by the views that follow from one load. It may be ahead of
// a view, so everything in it carries a position.
type memory struct {
	log     *Log
	markers markerCache

	mu      sync.RWMutex
	newest  *View
	posts   postCache
	pulled  sourceIndex                   // back to the horizon
	pushed  sourceIndex                   // the other posts, among the newest view's changes
	revised map[feed.UserID]feed.Position // the last of those changes that revises each viewer
	erased  erasures
	revoked revocations
	imports importIndex
	loading map[feed.Rank]chan struct{} // posts on their way from Postgres
	// What is older than the horizon expires one interval late, so that a view still in use keeps what it needs.
	expiring feed.Position
}

func newView(past feed.LogSnapshot, imports []feed.ImportChunk, began time.Time, l *Log) *View {
	m := &memory{
		log: l, posts: newPostCache(l.settings.PostCacheBytes), imports: newImportIndex(),
		pulled: newSourceIndex(feed.PostedPulled, l.settings.TimelineCap), pushed: newSourceIndex(feed.Posted, l.settings.TimelineCap),
		revised: map[feed.UserID]feed.Position{}, markers: markerCache{size: int(l.settings.PostCacheBytes / postBytesPerMarker), upto: past.Markers, uptoAt: began},
		erased: erasures{}, revoked: revocations{}, loading: map[feed.Rank]chan struct{}{},
	}
	m.markers.reset()
	for i := range past.Pulled {
		m.pulled.add(&past.Pulled[i])
	}
	for i := range past.Changes {
		m.index(&past.Changes[i])
	}
	for _, erasure := range past.Erasures {
		m.erased[erasure.Key] = erasure
	}
	for _, revocation := range past.Revocations {
		m.revoked.add(revocation.User, revocation.ErasedAt)
	}
	m.newest = &View{Point: past.Point, start: past.Start, changes: past.Changes, superseded: make(chan struct{}), memory: m}
	m.newest.addImports(imports)
	return m.newest
}

// advance applies the changes that follow the newest view, and returns the next one.
// posts are those that arrived after the view, as they were at the last of changes or later.
func (v *View) advance(changes []feed.Change, posts []*feed.Post, imports []feed.ImportChunk) *View {
	next := *v
	// Older views keep their own length, so sharing the array is safe.
	next.changes, next.superseded = append(v.changes, changes...), make(chan struct{}) //nolint:gocritic // as above
	next.Position = changes[len(changes)-1].Position
	leaving := next.changes[:max(len(next.changes)-v.log.settings.RecentChanges, 0)]
	if len(leaving) > 0 {
		next.start, next.changes = leaving[len(leaving)-1].Position, next.changes[len(leaving):]
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	for _, p := range posts {
		v.posts.putArrived(p) // if it has been revised since, that change is still to come
	}
	for i := range changes {
		c := &changes[i]
		v.index(c)
		switch c.Kind {
		case feed.PostedPulled:
			v.pulled.add(c)
		case feed.Edited, feed.Deleted:
			v.posts.forget(c.Rank)
		case feed.Erased:
			v.revoked.add(c.User.Hash(), c.LoggedAt)
			v.markers.forget(c.User.Hash())
			if c.Key != feed.Nobody {
				v.erased[c.Key] = feed.Erasure{Key: c.Key, Position: c.Position, Swept: feed.Forever}
			}
		case feed.Swept:
			v.erased[c.Key] = feed.Erasure{Key: c.Key, Position: v.erased[c.Key].Position, Swept: c.Position}
		default:
		}
	}
	for i := range leaving {
		v.unindex(&leaving[i])
	}
	next.addImports(imports)
	v.expire(next.horizon())
	v.newest = &next
	return &next
}

// index and unindex keep pushed and revised in step with the newest view's changes.
func (m *memory) index(c *feed.Change) {
	if m.pushed.add(c); c.RevisesViewer() {
		m.revised[c.User] = c.Position
	}
}

func (m *memory) unindex(c *feed.Change) {
	if m.pushed.remove(c); c.RevisesViewer() && m.revised[c.User] == c.Position {
		delete(m.revised, c.User)
	}
}

// addImports completes a view that has not been published yet.
func (v *View) addImports(imports []feed.ImportChunk) {
	for _, chunk := range imports {
		v.imports.add(chunk)
		v.lastImport = max(v.lastImport, chunk.Position)
	}
}

// expire drops, about once an hour, what only timelines from before the horizon could need.
func (m *memory) expire(horizon feed.Position) {
	if horizon < m.expiring.Add(min(time.Hour, m.log.settings.TimelineTTL)) {
		return
	}
	m.pulled.expire(m.expiring)
	m.imports.expire(m.expiring)
	m.erased.expire(m.expiring, &m.posts)
	m.revoked.expire(time.Now())
	m.expiring = horizon
}

// horizon is the oldest position that a usable timeline can have been built
// at. Pulled posts from before it are not kept, and erasures not loaded.
func (v *View) horizon() feed.Position { return v.Position.Add(-v.log.settings.TimelineTTL) }

// Superseded is closed when there is a newer view.
func (v *View) Superseded() <-chan struct{} { return v.superseded }

// At returns the view as it was at an earlier position.
func (v *View) At(position feed.Position) *View {
	if position >= v.Position {
		return v
	}
	earlier := *v
	earlier.Position, earlier.changes = position, v.changes[:v.firstAfter(position)]
	earlier.lastImport = min(v.lastImport, position)
	return &earlier
}

// Since returns the changes after position. ok is false if the view no longer has them all.
func (v *View) Since(position feed.Position) (changes []feed.Change, ok bool) {
	return v.changes[v.firstAfter(position):], v.leadsOnFrom(position)
}

func (v *View) leadsOnFrom(position feed.Position) bool {
	return position >= v.start || position >= v.Position
}

// Contains reports whether position is one of those that the view has in memory.
func (v *View) Contains(position feed.Position) bool {
	i := v.firstAfter(position)
	return position == v.start || (i > 0 && v.changes[i-1].Position == position)
}

func (v *View) firstAfter(position feed.Position) int {
	return sort.Search(len(v.changes), func(i int) bool { return v.changes[i].Position > position })
}
