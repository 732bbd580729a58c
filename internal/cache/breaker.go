package cache

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"
)

const (
	breakerFailures = 3 // at the default timeout, under a second
	breakerRest     = time.Second
)

// breaker fails scripts at once while a Redis node is not answering. There is
// one for each node, so a dead shard costs the others nothing.
type breaker struct {
	circuit *gobreaker.CircuitBreaker[struct{}]
}

func newBreaker() breaker {
	return breaker{gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     breakerRest,
		ReadyToTrip: func(c gobreaker.Counts) bool { return c.ConsecutiveFailures >= breakerFailures },
		IsSuccessful: func(err error) bool {
			_, answered := errors.AsType[redis.Error](err)
			return err == nil || answered
		},
		// These say nothing of the node, only of the caller or of this process's load.
		IsExcluded: func(err error) bool { return errors.Is(err, context.Canceled) || errors.Is(err, redis.ErrPoolTimeout) },
	})}
}

func (b breaker) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		// A new connection's greeting passes through here too, inside the call that needed it.
		if cmd.Name() != "evalsha" {
			return next(ctx, cmd)
		}
		_, err := b.circuit.Execute(func() (struct{}, error) { return struct{}{}, next(ctx, cmd) })
		return err
	}
}

func (breaker) DialHook(next redis.DialHook) redis.DialHook { return next }

func (breaker) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
