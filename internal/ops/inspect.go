package ops

import (
	"context"
	"time"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
	"github.com/feedline/feedline/internal/timeline"
)

// TimelineState says whether reads can use what Redis holds of a timeline.
type TimelineState string

// The states. The next read rebuilds a timeline that is not Warm.
const (
	Warm     TimelineState = "warm"
	Outdated TimelineState = "outdated"
	Cold     TimelineState = "cold"
)

// Inspection is what Redis holds of one user's timeline. Pages also have the posts that are
// pulled or await fan-out, and leave out the entries that the user may not see.
type Inspection struct {
	User     feed.UserID   `json:"user"`
	State    TimelineState `json:"state"`
	Built    *time.Time    `json:"built_at"`
	Complete bool          `json:"complete"` // it goes back to the first post, so no page needs Postgres
	Entries  []CachedEntry `json:"entries"`  // newest first
}

// CachedEntry is one rank of a cached timeline.
type CachedEntry struct {
	Rank    feed.Rank   `json:"rank"`
	Post    feed.PostID `json:"post"` // empty if no post has the rank
	Deleted bool        `json:"deleted"`
}

// Inspect lists a user's cached timeline as post ids. It does not count as a read.
func (j *Jobs) Inspect(ctx context.Context, user feed.UserID) (Inspection, error) {
	found := Inspection{User: user, State: Cold, Entries: []CachedEntry{}}
	cached, err := j.Timelines.Peek(ctx, user, cache.Whole)
	if err != nil || !cached.Found {
		return found, err
	}
	if found.State = Outdated; cached.Status == timeline.Hit {
		found.State = Warm
	}
	found.Built, found.Complete = new(time.UnixMicro(int64(cached.Built)).UTC()), cached.Ranks[0] == feed.MinRank
	entries, err := j.Log.Latest().Hydrate(ctx, nil, feed.Top.Span(len(cached.Ranks)).Of(cached.Ranks), recent.Hydration{SkipLargeBodies: true})
	for _, e := range entries {
		entry := CachedEntry{Rank: e.Rank}
		if e.Post != nil {
			entry.Post, entry.Deleted = e.Post.ID, e.Gone()
		}
		found.Entries = append(found.Entries, entry)
	}
	return found, err
}
