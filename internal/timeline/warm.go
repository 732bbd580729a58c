package timeline

import (
	"context"
	"sync"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

// newestOnly is enough of a timeline to tell whether it is warm.
var newestOnly = cache.Range{Before: feed.MaxRank, Limit: 1}

// IsWarm reports whether a read would be served from Redis. It does not count as a read.
func (s *Service) IsWarm(ctx context.Context, user feed.UserID) (bool, error) {
	cached, err := s.Peek(ctx, user, newestOnly)
	return cached.Status == Hit, err
}

// Warmed is what Warm did for one user.
type Warmed struct {
	Rebuilt bool // false if the timeline was warm already, or the id has no user
	Err     error
}

// Warm rebuilds the users' cold timelines to the given depth, in one query, and returns a result for each user.
func (s *Service) Warm(ctx context.Context, users []feed.UserID, depth int) []Warmed {
	results, found := make([]Warmed, len(users)), make([]Cached, len(users))
	var peeks sync.WaitGroup // side by side, so that they share round trips
	for i, user := range users {
		peeks.Go(func() { found[i], results[i].Err = s.Peek(ctx, user, newestOnly) })
	}
	peeks.Wait()

	var cold []feed.UserID
	var places []int // of those in users
	for i, user := range users {
		if found[i].Status != Hit && results[i].Err == nil {
			cold, places = append(cold, user), append(places, i)
		}
	}
	if len(cold) == 0 {
		return results
	}
	snapshots, err := s.store.RebuildEach(ctx, s.log.Latest().Point, cold, min(depth, s.settings.Cap))
	for n, i := range places {
		if results[i].Err = err; err == nil && snapshots[n].Viewer.Key != feed.Nobody {
			results[i].Err = s.publish(ctx, snapshots[n], found[i].checkedEpoch)
			results[i].Rebuilt = results[i].Err == nil
		}
	}
	return results
}
