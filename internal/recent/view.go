package recent

import (
	"sort"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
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
	log *Log

	mu      sync.RWMutex
	newest  *View
	posts   postCache
	pulled  pulledAuthors
	erased  erasures
	revoked revocations
	imports importIndex
	loading map[feed.Rank]chan struct{} // posts on their way from Postgres
	// What is older than the horizon expires one interval late, so that a view still in use keeps what it needs.
	expiring feed.Position
}

func newView(past store.Past, imports []store.Import, l *Log) *View {
	m := &memory{
		log: l, posts: newPostCache(l.cfg.PostCache), pulled: newPulledAuthors(l.cfg), imports: newImportIndex(),
		erased: erasures{}, revoked: revocations{}, loading: map[feed.Rank]chan struct{}{},
	}
	for _, c := range past.Pulled {
		m.pulled.add(c)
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
func (v *View) advance(changes []feed.Change, imports []store.Import) *View {
	next := *v
	// Older views keep their own length, so sharing the array is safe.
	next.changes, next.superseded = append(v.changes, changes...), make(chan struct{}) //nolint:gocritic // as above
	next.Position = changes[len(changes)-1].Position
	if over := len(next.changes) - v.log.cfg.RecentChanges; over > 0 {
		next.start, next.changes = next.changes[over-1].Position, next.changes[over:]
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	for _, c := range changes {
		switch c.Kind {
		case feed.PostedPulled:
			v.pulled.add(c)
		case feed.Edited, feed.Deleted:
			v.posts.forget(c.Rank)
		case feed.Erased:
			v.revoked.add(c.User.Hash(), c.LoggedAt)
			if c.Key != feed.Nobody {
				v.erased[c.Key] = store.Erasure{Key: c.Key, Position: c.Position, Swept: feed.Forever}
			}
		case feed.Swept:
			v.erased[c.Key] = store.Erasure{Key: c.Key, Position: v.erased[c.Key].Position, Swept: c.Position}
		default:
		}
	}
	next.addImports(imports)
	v.expire(next.horizon())
	v.newest = &next
	return &next
}

// addImports completes a view that has not been published yet.
func (v *View) addImports(imports []store.Import) {
	for _, chunk := range imports {
		v.imports.add(chunk)
		v.lastImport = max(v.lastImport, chunk.Position)
	}
}

// expire drops, about once an hour, what only timelines from before the horizon could need.
func (m *memory) expire(horizon feed.Position) {
	if horizon < m.expiring.Add(min(time.Hour, m.log.cfg.TimelineTTL)) {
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
func (v *View) horizon() feed.Position { return v.Position.Add(-v.log.cfg.TimelineTTL) }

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
	return v.changes[v.firstAfter(position):], position >= v.start || position >= v.Position
}

// Knows reports whether position is one that this history went through.
func (v *View) Knows(position feed.Position) bool {
	i := v.firstAfter(position)
	return position == v.start || (i > 0 && v.changes[i-1].Position == position)
}

func (v *View) firstAfter(position feed.Position) int {
	return sort.Search(len(v.changes), func(i int) bool { return v.changes[i].Position > position })
}

// Basis says how much of the log a stored timeline holds: pulled posts up to
// Built, and everything else up to Through as well.
type Basis struct {
	Built, Through feed.Position
}

func (b Basis) since() feed.Position { return max(b.Built, b.Through) }

// Completes reports whether Merge can bring the user's stored timeline up to this view.
func (v *View) Completes(user feed.UserID, r *feed.Reader, b Basis) bool {
	changes, ok := v.Since(b.since())
	if !ok || b.Built < v.horizon() || v.importOutdates(r, b.Built) {
		return false
	}
	for i := range changes {
		if c := &changes[i]; c.RevisesReader() && c.User == user { // stale-reader
			return false
		}
	}
	return true
}

// Merge is recent-merge: to ranks, a stored timeline's answer to span, it adds
// the posts that the timeline lacks. What it adds is complete from floor up.
func (v *View) Merge(ranks []feed.Rank, span feed.Span, r *feed.Reader, b Basis) (merged []feed.Rank, floor feed.Rank) {
	changes, _ := v.Since(b.since())
	for i := len(changes) - 1; i >= 0; i-- {
		if c := &changes[i]; c.Kind == feed.Posted && r.Follows.Has(c.Key) {
			ranks, _ = span.Add(ranks, c.Rank)
		}
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.pulled.merge(ranks, span, r.Follows, b.Built)
}
