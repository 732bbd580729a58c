// Package memstore has in-memory fakes of Postgres and Redis, for the property
// tests and benchmarks of the read path. They have one generation and no imports.
package memstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// Start is the position of an empty log. The ranks below it are free for backdated posts.
const Start feed.Position = 100

const generation feed.Generation = "only"

// ID returns the id of the user with the given key. Every positive key has a user.
func ID(key feed.UserKey) feed.UserID { return feed.UserID(strconv.Itoa(int(key))) }

func keyOf(id feed.UserID) feed.UserKey {
	key, _ := strconv.Atoi(string(id))
	return feed.UserKey(key)
}

// Postgres implements recent.Store and timeline.Store. Like the real one it answers them from
// its latest state. It also keeps every earlier state, so that tests can work out what to expect.
//
// One goroutine may write while others use those interfaces.
type Postgres struct {
	// ManyBlockers, if set, is the number of blockers from which a rebuild leaves them out.
	ManyBlockers int

	mu        sync.RWMutex
	head      feed.Position
	pruned    feed.Position
	changes   []feed.Change
	ranks     []feed.Rank // ascending
	versions  map[feed.Rank][]Version
	relations []relationChange
}

// Version is a post as one change left it. The last version of a deleted post is its tombstone.
type Version struct {
	From feed.Position
	Post *feed.Post
}

// NewPostgres returns an empty database.
func NewPostgres() *Postgres {
	return &Postgres{head: Start, pruned: Start, versions: map[feed.Rank][]Version{}}
}

// Head returns the position of the last change.
func (p *Postgres) Head() feed.Position { return p.head }

// Changes returns the changes after one position and up to another, pruned or not.
func (p *Postgres) Changes(after, upto feed.Position) []feed.Change {
	firstAfter := func(position feed.Position) int {
		i, _ := slices.BinarySearchFunc(p.changes, position+1, func(c feed.Change, at feed.Position) int { return cmp.Compare(c.Position, at) })
		return i
	}
	return slices.Clone(p.changes[firstAfter(min(after, upto)):firstAfter(upto)])
}

// Versions returns the history of the post at rank, oldest first.
func (p *Postgres) Versions(rank feed.Rank) []Version { return p.versions[rank] }

// PostAt returns a post or its tombstone as it was at a position, or nil if it had not arrived.
func (p *Postgres) PostAt(rank feed.Rank, at feed.Position) *feed.Post {
	for _, v := range slices.Backward(p.versions[rank]) {
		if v.From <= at {
			return v.Post
		}
	}
	return nil
}

// AllRanks returns the rank of every post there has been, in ascending order.
func (p *Postgres) AllRanks() []feed.Rank { return slices.Clone(p.ranks) }

// ViewerAt returns a user's relations as they were at a position.
func (p *Postgres) ViewerAt(user feed.UserKey, at feed.Position) feed.Viewer {
	follows, _ := p.related(Follows, user, at)
	muted, _ := p.related(Mutes, user, at)
	blocked, blockers := p.related(Blocks, user, at)
	return feed.Viewer{
		ID: ID(user), Key: user, Follows: feed.NewKeySet(append(follows, user)),
		Muted: feed.NewKeySet(muted), Blocked: feed.NewKeySet(append(blocked, blockers...)),
	}
}

// related returns those to whom the user had a relation at a position, and those who had it to the user.
func (p *Postgres) related(relation Relation, user feed.UserKey, at feed.Position) (targets, actors []feed.UserKey) {
	to, from := map[feed.UserKey]bool{}, map[feed.UserKey]bool{}
	for _, c := range p.relations {
		switch {
		case c.relation != relation || c.position > at:
		case c.actor == user:
			to[c.target] = c.on
		case c.target == user:
			from[c.actor] = c.on
		}
	}
	ended := func(_ feed.UserKey, on bool) bool { return !on }
	maps.DeleteFunc(to, ended)
	maps.DeleteFunc(from, ended)
	return slices.Collect(maps.Keys(to)), slices.Collect(maps.Keys(from))
}

// FirstIn answers a span from a list of ranks in any order, by sorting it. It does not use the product's merge.
func FirstIn(span feed.Span, ranks []feed.Rank) (first []feed.Rank) {
	for _, rank := range ranks {
		if span.After < rank && rank < span.Before {
			first = append(first, rank)
		}
	}
	slices.Sort(first)
	if first = slices.Compact(first); span.Direction == feed.Older {
		slices.Reverse(first)
	}
	return first[:min(len(first), span.Limit)]
}

// scan answers a span from the posts of sources, leaving out those deleted by a position.
func (p *Postgres) scan(sources []feed.SourceKey, span feed.Span, deletedBy feed.Position) []feed.Rank {
	return FirstIn(span, slices.DeleteFunc(p.AllRanks(), func(rank feed.Rank) bool {
		versions := p.versions[rank]
		deleted := versions[len(versions)-1].Post.Deleted
		return !slices.Contains(sources, versions[0].Post.Author.Source()) || (deleted != 0 && deleted <= deletedBy)
	}))
}

// LogSnapshot implements recent.Store.
func (p *Postgres) LogSnapshot(_ context.Context, n int, horizon time.Duration) (feed.LogSnapshot, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	past := feed.LogSnapshot{
		Generation: generation, Position: p.head, Pruned: p.pruned,
		Start: p.pruned, Changes: p.Changes(p.pruned, p.head),
	}
	if over := len(past.Changes) - n; over > 0 {
		past.Start, past.Changes = past.Changes[over-1].Position, past.Changes[over:]
	}
	for _, c := range p.changes {
		if c.Kind == feed.PostedPulled && c.Position > p.head.Add(-horizon) {
			past.Pulled = append(past.Pulled, c)
		} else if c.Kind == feed.Erased {
			past.Erasures = append(past.Erasures, feed.Erasure{Key: c.Key, Position: c.Position, Swept: feed.Forever})
		}
	}
	slices.SortFunc(past.Pulled, func(a, b feed.Change) int { return cmp.Compare(a.Rank, b.Rank) })
	return past, nil
}

// Tail implements recent.Store. It brings every other new post, as if the rest were past a limit.
func (p *Postgres) Tail(_ context.Context, after feed.Point, limit int, _ feed.MarkerSnapshot) (feed.Tail, feed.MarkerMoves, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if after.Position < p.pruned {
		return feed.Tail{}, feed.MarkerMoves{}, feed.ErrPruned
	}
	changes := p.Changes(after.Position, p.head)
	tail := feed.Tail{After: after, Changes: changes[:min(len(changes), limit)]}
	for _, c := range changes {
		if c.IsPost() && c.Rank%2 == 0 {
			tail.Posts = append(tail.Posts, p.PostAt(c.Rank, p.head))
		}
	}
	return tail, feed.MarkerMoves{}, nil
}

// Imports implements recent.Store.
func (p *Postgres) Imports(context.Context, feed.Position, feed.Position, int) ([]feed.ImportChunk, error) {
	return nil, nil
}

// StartGeneration implements recent.Store.
func (p *Postgres) StartGeneration(context.Context, feed.Generation) error {
	return errors.ErrUnsupported
}

// Posts implements recent.Store. About a third of the posts count as large.
func (p *Postgres) Posts(_ context.Context, _ feed.Point, ranks []feed.Rank, skipLargeBodies bool) (posts []*feed.Post, _ error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, rank := range ranks {
		if post := p.PostAt(rank, p.head); post != nil {
			if skipLargeBodies && rank%3 == 0 {
				post = new(*post)
				post.JSON = ""
			}
			posts = append(posts, post)
		}
	}
	return posts, nil
}

// Rebuild implements timeline.Store.
func (p *Postgres) Rebuild(_ context.Context, _ feed.Point, user feed.UserID, depth int) (feed.Snapshot, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	viewer := p.ViewerAt(keyOf(user), p.head)
	if blocked, blockers := p.related(Blocks, viewer.Key, p.head); p.ManyBlockers > 0 && len(blockers) >= p.ManyBlockers {
		viewer.Blocked, viewer.ManyBlockers = feed.NewKeySet(blocked), true
	}
	sources := slices.DeleteFunc(viewer.HomeSources().Keys(), func(s feed.SourceKey) bool { return viewer.Muted.Has(feed.UserKey(s)) })
	ranks := p.scan(sources, feed.Top.Span(depth), p.head)
	if len(ranks) < depth {
		ranks = append(ranks, feed.MinRank)
	}
	slices.Reverse(ranks)
	return feed.Snapshot{Viewer: viewer, Built: feed.Point{Generation: generation, Position: p.head}, Depth: depth, Ranks: ranks}, nil
}

// RebuildEach implements timeline.Store.
func (p *Postgres) RebuildEach(ctx context.Context, at feed.Point, users []feed.UserID, depth int) (snapshots []feed.Snapshot, _ error) {
	for _, user := range users {
		snapshot, _ := p.Rebuild(ctx, at, user, depth)
		snapshots = append(snapshots, snapshot)
	}
	return snapshots, nil
}

// Ranks implements timeline.Store.
func (p *Postgres) Ranks(_ context.Context, at feed.Point, _ feed.UserID, sources []feed.SourceKey, span feed.Span) (feed.Answer[feed.Rank], error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return feed.Answer[feed.Rank]{Items: p.scan(sources, span, at.Position)}, nil
}

// BlockersAmong implements timeline.Store.
func (p *Postgres) BlockersAmong(_ context.Context, at feed.Point, viewer feed.User, users []feed.UserKey) (answer feed.Answer[feed.UserKey], _ error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	_, blockers := p.related(Blocks, viewer.Key, p.head)
	answer.Items = slices.DeleteFunc(blockers, func(user feed.UserKey) bool { return !slices.Contains(users, user) })
	for _, c := range p.Changes(at.Position, p.head) {
		if c.Kind == feed.Related && c.Key == viewer.Key {
			answer.ExactFrom = c.Position
		}
	}
	return answer, nil
}

// KeyOf implements timeline.Store.
func (p *Postgres) KeyOf(_ context.Context, _ feed.Point, user feed.UserID) (feed.UserKey, error) {
	return keyOf(user), nil
}

// Locate implements timeline.Store. No page needs it.
func (p *Postgres) Locate(context.Context, feed.Point, feed.PostID) (feed.Rank, feed.Position, error) {
	return 0, 0, errors.ErrUnsupported
}

// IsLogged implements timeline.Store.
func (p *Postgres) IsLogged(_ context.Context, position feed.Position) (bool, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return position <= p.head, nil
}
