package memstore

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// Relation is what one user can do to another.
type Relation int

// The relations.
const (
	Follows Relation = iota
	Mutes
	Blocks
)

type relationChange struct {
	position      feed.Position
	relation      Relation
	actor, target feed.UserKey
	on            bool
}

// log appends a change. Some positions are adjacent and some are not, as in the real log.
func (p *Postgres) log(kind feed.ChangeKind, user feed.UserKey, rank feed.Rank) *feed.Change {
	p.head += 1 + feed.Position(len(p.changes)%3/2)
	p.changes = append(p.changes, feed.Change{Position: p.head, Kind: kind, Key: user, User: ID(user), Rank: rank})
	return &p.changes[len(p.changes)-1]
}

// Add stores a post and returns its rank. To backdate the post, give it an unused rank below the head.
func (p *Postgres) Add(post feed.Post) feed.Rank {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.log(feed.Posted, post.Author, post.Rank)
	if post.Pulled {
		c.Kind = feed.PostedPulled
	}
	if c.Rank == 0 {
		c.Rank = feed.Rank(c.Position)
	}
	post.Rank, post.Position, post.ID = c.Rank, c.Position, feed.PostID(fmt.Sprint(c.Rank))
	post.JSON = fmt.Sprintf(`{"id":%q}`, post.ID)
	i, _ := slices.BinarySearch(p.ranks, post.Rank)
	p.ranks, p.versions[post.Rank] = slices.Insert(p.ranks, i, post.Rank), []Version{{p.head, &post}}
	return post.Rank
}

// Edit gives a live post new content.
func (p *Postgres) Edit(rank feed.Rank) {
	p.mu.Lock()
	defer p.mu.Unlock()
	post := *p.PostAt(rank, p.head)
	p.log(feed.Edited, post.Author, rank)
	post.JSON = fmt.Sprintf(`{"id":%q,"edited":%d}`, post.ID, p.head)
	p.versions[rank] = append(p.versions[rank], Version{p.head, &post})
}

// Delete replaces a live post with its tombstone.
func (p *Postgres) Delete(rank feed.Rank) {
	p.mu.Lock()
	defer p.mu.Unlock()
	post := p.PostAt(rank, p.head)
	p.log(feed.Deleted, post.Author, rank)
	p.versions[rank] = append(p.versions[rank], Version{p.head, &feed.Post{Rank: rank, ID: post.ID, Deleted: p.head}})
}

// Relate begins or ends a relation between two users. A block ends their follows, and prevents new ones.
func (p *Postgres) Relate(actor feed.UserKey, relation Relation, target feed.UserKey, on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if actor == target || (relation == Follows && p.ViewerAt(actor, p.head).Blocked.Has(target)) {
		return
	}
	p.log(feed.Related, actor, 0)
	if relation == Blocks {
		p.log(feed.Related, target, 0)
		p.relations = append(p.relations, relationChange{p.head, Follows, actor, target, false}, relationChange{p.head, Follows, target, actor, false})
	}
	p.relations = append(p.relations, relationChange{p.head, relation, actor, target, on})
}

// Erase logs a user's erasure. Their rows are never swept.
func (p *Postgres) Erase(user feed.UserKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log(feed.Erased, user, 0)
}

// Prune takes every change so far out of the log.
func (p *Postgres) Prune() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pruned = p.head
}

// Users is how many users WriteAtRandom chooses from. Their keys start at 1.
const Users = 6

// AnyUser picks one of those users.
func AnyUser(random *rand.Rand) feed.UserKey { return feed.UserKey(1 + random.IntN(Users)) }

// WriteAtRandom makes n posts, replies, reposts, edits, deletions and changes of relations.
func (p *Postgres) WriteAtRandom(random *rand.Rand, n int) {
	for range n {
		user := AnyUser(random)
		// User 1 is always pulled. User 2 is now and then, like an author near the threshold.
		post := feed.Post{Author: user, Pulled: user == 1 || (user == 2 && random.IntN(2) == 0)}
		if rank := feed.Rank(1 + random.Int64N(int64(p.head))); random.IntN(5) == 0 && p.versions[rank] == nil {
			post.Rank = rank
		}
		switch roll, other := random.IntN(100), p.anyLivePost(random); {
		case roll < 4:
			p.Relate(user, Follows, AnyUser(random), random.IntN(4) > 0)
		case roll < 8:
			p.Relate(user, []Relation{Mutes, Blocks}[roll%2], AnyUser(random), random.IntN(2) > 0)
		case roll < 40 || other == nil:
			p.Add(post)
		case roll < 48:
			p.Delete(other.Rank)
		case roll < 55:
			p.Edit(other.Rank)
		case roll < 70:
			post.ReplyAuthor = other.Author
			p.Add(post)
		default:
			if post.Original = other.Rank; other.Original != 0 {
				post.Original = other.Original
			}
			p.Add(post)
		}
	}
}

// anyLivePost favours new posts, so that reposts often fall within the repost window. It may find none.
func (p *Postgres) anyLivePost(random *rand.Rand) *feed.Post {
	if len(p.ranks) == 0 {
		return nil
	}
	age := random.IntN(min(len(p.ranks), 4<<random.IntN(6)))
	if post := p.PostAt(p.ranks[len(p.ranks)-1-age], p.head); post.Deleted == 0 {
		return post
	}
	return nil
}
