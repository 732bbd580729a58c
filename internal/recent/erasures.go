package recent

import (
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// erasures hides erased users by key, which spares an erasure from naming each of their posts.
type erasures map[feed.UserKey]feed.Erasure

// mask returns p as a view at position should see it.
func (e erasures) mask(p *feed.Post, position feed.Position) *feed.Post {
	if author, erased := e[p.Author]; erased && author.Position <= position {
		return &feed.Post{Rank: p.Rank, ID: p.ID, Deleted: author.Position}
	}
	if answered, erased := e[p.ReplyAuthor]; erased && answered.Position <= position {
		orphan := *p
		orphan.ReplyAuthor = feed.ErasedUser
		return &orphan
	}
	return p
}

// expire forgets the users who were swept before horizon, since no usable timeline
// follows them. Their cached posts go first: nothing else would hide those.
func (e erasures) expire(horizon feed.Position, posts *postCache) {
	expired := map[feed.UserKey]bool{}
	for key, erasure := range e {
		if erasure.Swept < horizon {
			expired[key] = true
			delete(e, key)
		}
	}
	if len(expired) > 0 {
		posts.forgetAuthors(expired)
	}
}

// revocations holds when each id was last erased, in microseconds since 1970.
type revocations map[feed.UserHash]int64

func (r revocations) add(user feed.UserHash, erasedAt time.Time) {
	r[user] = max(r[user], erasedAt.UnixMicro())
}

// expire does in memory what feedline.prune_records does in Postgres.
func (r revocations) expire(now time.Time) {
	oldest := now.Add(-feed.RevocationLife).UnixMicro()
	for user, erasedAt := range r {
		if erasedAt < oldest && user != feed.EveryUser {
			r[feed.EveryUser] = max(r[feed.EveryUser], erasedAt)
			delete(r, user)
		}
	}
}

// ErasedAt returns when an id was last erased, as far as this process has read the log, or the zero time.
func (l *Log) ErasedAt(user feed.UserHash) time.Time {
	m := l.Latest().memory
	m.mu.RLock()
	defer m.mu.RUnlock()
	if micros, erased := m.revoked[user]; erased {
		return time.UnixMicro(micros)
	}
	return time.Time{}
}
