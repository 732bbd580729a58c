package cache

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"
)

const (
	breakerFailures = 3 // at the default timeout, under a second
	breakerRest     = time.Second
)

// breaker fails calls at once while a Redis node is not answering. There is
// one for each node, so a dead shard costs the others nothing.
type breaker struct {
	noHooks
	circuit *gobreaker.CircuitBreaker[struct{}]
}

func newBreaker() breaker {
	return breaker{circuit: gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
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

// guards tells the calls of reads and fan-out from a new connection's greeting,
// which passes through the hooks too, inside the call that needed it.
func guards(cmd redis.Cmder) bool {
	name := cmd.Name()
	return name == "mget" || name == "evalsha" || name == "get" || name == "zcard"
}

func (b breaker) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !guards(cmd) {
			return next(ctx, cmd)
		}
		_, err := b.circuit.Execute(func() (struct{}, error) { return struct{}{}, next(ctx, cmd) })
		if os.IsTimeout(err) {
			// Not wrapped: the cluster client would see the timeout, and wait for it three times more.
			return errors.New("redis is not answering: " + err.Error())
		}
		return err
	}
}

func (b breaker) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if len(cmds) == 0 || !guards(cmds[0]) {
			return next(ctx, cmds)
		}
		_, err := b.circuit.Execute(func() (struct{}, error) { return struct{}{}, next(ctx, cmds) })
		if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
			fail(cmds, err)
		}
		return err
	}
}
