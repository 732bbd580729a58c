package timeline

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/feedline/feedline/internal/feed"
)

// RetryOverload repeats a read for as long as it is refused for overload. It is for answers that
// have begun, such as streams: ending those would only bring their clients back, all together.
func RetryOverload[T any](ctx context.Context, read func() (T, error)) (T, error) {
	result, err := read()
	if !feed.IsOverload(err) {
		return result, err
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 1, Multiplier: 2, MaxInterval: time.Second}
	for feed.IsOverload(err) {
		select {
		case <-time.After(pauses.NextBackOff()):
			result, err = read()
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
	return result, err
}
