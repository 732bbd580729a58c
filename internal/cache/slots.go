package cache

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// slotsOnly makes go-redis map a cluster with CLUSTER SLOTS. From CLUSTER SHARDS
// it would learn that a shard has failed, and then refuse whole pipelines that
// touch it and reload the map for each of its reads, which no breaker would stop.
type slotsOnly struct{ noHooks }

var errNoShards = errors.New("the node does not answer CLUSTER SLOTS: check FEEDLINE_REDIS_MODE")

func (slotsOnly) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if _, shards := cmd.(*redis.ClusterShardsCmd); shards {
			// go-redis reports this error even if CLUSTER SLOTS fails too, so it must be the real one.
			return cmp.Or(next(ctx, redis.NewStatusCmd(ctx, "ping")), errNoShards)
		}
		return next(ctx, cmd)
	}
}

// noHooks supplies the parts of a redis.Hook that change nothing.
type noHooks struct{}

func (noHooks) DialHook(next redis.DialHook) redis.DialHook { return next }

func (noHooks) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (noHooks) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }
