package cache

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// node is one Redis master. Each has its own breaker and its own queue
// of reads, so a dead or slow shard of a cluster does not affect the others.
type node struct {
	client *redis.Client
	*nodeState
}

type nodeState struct {
	breaker breaker
	reads   combiner
}

// nodeFor returns the master that holds key.
func (c *Cache) nodeFor(ctx context.Context, key string) (n node, err error) {
	switch client := c.client.(type) {
	case *redis.ClusterClient:
		if n.client, err = client.MasterForKey(ctx, key); err != nil {
			return n, err
		}
	case *redis.Client:
		n.client = client
	}
	address := n.client.Options().Addr
	state, ok := c.nodes.Load(address)
	if !ok {
		state, _ = c.nodes.LoadOrStore(address, &nodeState{breaker: newBreaker(), reads: combiner{maxWait: c.timeout}})
	}
	n.nodeState = state.(*nodeState)
	return n, nil
}

// read sends one read's commands in order, together with any other reads that
// are waiting for the node. Each command gets its own reply or error.
//
// It does not follow a cluster's redirections, because go-redis would resend the
// commands one at a time and out of order. Postgres answers while a slot moves.
func (n node) read(cmds []redis.Cmder) {
	n.reads.do(cmds, func(batch []redis.Cmder) {
		// No one reader may cancel a shared batch. The client's timeouts bound it.
		ctx := context.Background()
		err := n.breaker.do(func() error {
			pipe := n.client.Pipeline()
			_ = pipe.BatchProcess(ctx, batch...) // only queues them
			_, err := pipe.Exec(ctx)
			return err
		})
		if isBreakerOpen(err) {
			fail(batch, err)
		}
	})
}

// call runs send against a node, through its breaker. If the node answers that
// a slot has moved, call runs send again on the cluster's client, which follows it.
func (c *Cache) call(n node, send func(redis.Cmdable) error) error {
	err := n.breaker.do(func() error { return send(n.client) })
	if isRedirection(err) {
		return send(c.client)
	}
	return err
}

func isRedirection(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, moving := redis.IsAskError(err)
	return moved || moving || redis.IsTryAgainError(err)
}

// run calls a script that replies with an integer, on the node that holds its keys.
func (c *Cache) run(ctx context.Context, script *redis.Script, keys []string, args ...any) (reply int, err error) {
	n, err := c.nodeFor(ctx, keys[0])
	if err != nil {
		return 0, err
	}
	err = c.call(n, func(client redis.Cmdable) (err error) {
		reply, err = script.Run(ctx, client, keys, args...).Int()
		return err
	})
	return reply, err
}
