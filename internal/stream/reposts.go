package stream

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/maypok86/otter/v2"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

const (
	// Up to this many reposts of a post are looked up on the spot, and more in the background.
	fewReposts = 1000
	// The cache is weighed in reposts. No list counts for more than a share, so that the longest still fits.
	repostCacheWeight = 1 << 20
	maxListWeight     = repostCacheWeight / 8
	repostCacheLife   = time.Minute
	lookupTimeout     = time.Minute
)

// repostList is the reposts of one post, which an edit or a delete of it also changes.
type repostList struct {
	original feed.Rank
	long     bool          // it is looked up in the background
	ready    chan struct{} // closed once reposts is set
	reposts  []feed.Repost // by source
}

func (l *repostList) set(reposts []feed.Repost) {
	slices.SortFunc(reposts, func(a, b feed.Repost) int { return cmp.Compare(a.Source, b.Source) })
	l.reposts = reposts
}

func (l *repostList) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// in returns the reposts in the given sources. Its cost depends on how many those are, not on the list.
func (l *repostList) in(sources []feed.SourceKey) (ranks []feed.Rank) {
	for _, source := range sources {
		i, _ := slices.BinarySearchFunc(l.reposts, source, func(r feed.Repost, key feed.SourceKey) int { return cmp.Compare(r.Source, key) })
		for ; i < len(l.reposts) && l.reposts[i].Source == source; i++ {
			ranks = append(ranks, l.reposts[i].Rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}

// repostFinder looks each list up once for all streams. Long lists are looked up
// one at a time, so that they hold up neither new posts nor anybody's reads.
type repostFinder struct {
	store  Store
	logger *slog.Logger
	lists  *otter.Cache[feed.Position, *repostList] // by the change that needs them

	mu      sync.Mutex
	waiting []*repostList // long lists whose lookup has not begun
	queued  chan struct{}
}

func newRepostFinder(s Store, logger *slog.Logger) *repostFinder {
	return &repostFinder{store: s, logger: logger, queued: make(chan struct{}, 1), lists: otter.Must(&otter.Options[feed.Position, *repostList]{
		MaximumWeight:    repostCacheWeight,
		ExpiryCalculator: otter.ExpiryWriting[feed.Position, *repostList](repostCacheLife),
		Weigher: func(_ feed.Position, l *repostList) uint32 {
			if !l.isReady() {
				return fewReposts
			}
			return uint32(min(len(l.reposts)+8, maxListWeight))
		},
	})}
}

// find returns the reposts of the post that c revised. A long list may not be ready yet.
func (f *repostFinder) find(ctx context.Context, view *recent.View, c *feed.Change) (*repostList, error) {
	load := func(ctx context.Context, _ feed.Position) (*repostList, error) {
		reposts, err := f.store.SomeReposts(ctx, view.Point, c.Rank, fewReposts+1)
		if err != nil {
			return nil, err
		} else if len(reposts) > fewReposts {
			return f.enqueue(c.Rank), nil
		}
		list := &repostList{original: c.Rank, ready: make(chan struct{})}
		list.set(reposts)
		close(list.ready)
		return list, nil
	}
	return f.lists.Get(context.WithoutCancel(ctx), c.Position, otter.LoaderFunc[feed.Position, *repostList](load))
}

// enqueue lets a run of edits to one post share a lookup, as long as that has not begun.
func (f *repostFinder) enqueue(original feed.Rank) *repostList {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.waiting, func(l *repostList) bool { return l.original == original }); i >= 0 {
		return f.waiting[i]
	}
	list := &repostList{original: original, long: true, ready: make(chan struct{})}
	f.waiting = append(f.waiting, list)
	signal(f.queued)
	return list
}

func (f *repostFinder) dequeue() (list *repostList, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.waiting) == 0 {
		return nil, false
	}
	list, f.waiting = f.waiting[0], slices.Clone(f.waiting[1:])
	return list, true
}

// run looks up the long lists until ctx ends. It passes each to prepare before any stream can use it.
func (f *repostFinder) run(ctx context.Context, prepare func(context.Context, []feed.Repost)) {
	for {
		list, ok := f.dequeue()
		if !ok {
			select {
			case <-f.queued:
				continue
			case <-ctx.Done():
				return
			}
		}
		reposts, err := backoff.Retry(ctx, func() ([]feed.Repost, error) {
			ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
			defer cancel()
			return f.store.AllReposts(ctx, list.original)
		}, backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
			f.logger.Warn("cannot list a post's reposts for streams, and will keep trying", "error", err)
		}))
		if err != nil {
			return // ctx has ended
		}
		list.set(reposts)
		prepare(ctx, reposts)
		close(list.ready)
		for position, cached := range f.lists.All() {
			if cached == list {
				f.lists.Set(position, list) // weighs it again, now that its length is known
			}
		}
	}
}

// revision is an edit or a delete whose reposts a stream has yet to report.
type revision struct {
	position feed.Position
	kind     feed.ChangeKind
	list     *repostList
}

// revised reports an edit or a delete, for the post and for each followed repost of it.
// If the reposts are still being looked up, the stream goes on and reports them later.
func (s *Stream) revised(ctx context.Context, view *recent.View, c *feed.Change, followed bool) error {
	if s.viewer.Hides(c.Key) {
		return nil
	}
	if followed {
		if err := s.sendRevised(ctx, view, c.Kind, []feed.Rank{c.Rank}); err != nil {
			return err
		}
	}
	if !c.Reposted {
		return nil
	}
	list, err := timeline.RetryOverload(ctx, func() (*repostList, error) { return s.hub.reposts.find(ctx, view, c) })
	if err != nil {
		return err
	}
	if list.isReady() {
		return s.sendRevised(ctx, view, c.Kind, list.in(s.timeline.SourcesFor(&s.viewer)))
	}
	if i := slices.IndexFunc(s.postponed, func(r revision) bool { return r.list == list }); i >= 0 {
		s.postponed[i].kind = c.Kind
	} else {
		s.postponed = append(s.postponed, revision{c.Position, c.Kind, list})
	}
	return nil
}

// sendPostponed reports the revisions whose reposts have been looked up since.
func (s *Stream) sendPostponed(ctx context.Context, view *recent.View) error {
	for len(s.postponed) > 0 && s.postponed[0].list.isReady() {
		if err := s.sendRevised(ctx, view, s.postponed[0].kind, s.postponed[0].list.in(s.timeline.SourcesFor(&s.viewer))); err != nil {
			return err
		}
		s.postponed = slices.Delete(s.postponed, 0, 1)
	}
	return nil
}

// nextLookup is closed when sendPostponed has work. It is nil if nothing is postponed.
func (s *Stream) nextLookup() <-chan struct{} {
	if len(s.postponed) == 0 {
		return nil
	}
	return s.postponed[0].list.ready
}
