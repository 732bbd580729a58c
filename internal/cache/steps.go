package cache

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

// A script blocks Redis, so a batch is applied in steps. Work is counted in ranks delivered and timelines dropped.
const (
	stepWork       = 256
	roundTripWork  = 16 * stepWork
	lookupsPerWork = 8
	backdatedWork  = 8 // for each rank
	// A timeline is trimmed after this many ranks at most, or it could grow past a listpack's size for a moment. Redis would not convert it back.
	ranksAtOnce = stepWork / backdatedWork
	// applyLanes is the round trips under way to a node, so that it has work while a reply is on the network.
	applyLanes = 2
	// A round trip of steps takes far longer than a read, and nobody is waiting for it.
	applyTimeout = 2 * time.Second
)

// progress is one partition's way through a batch.
type progress struct {
	*PartitionBatch
	batch *Batch
	keys  keys
	ids   []feed.UserID // of each delivery's user, or empty for one who is cold
	stamp Stamp
	steps int
}

// step is one call of a script.
type step struct {
	*progress
	keys    []string
	args    []any
	work    int
	last    bool
	onReply func(*redis.Cmd)
}

// stepArgs is how many arguments describe the step itself: see begin_step in lua/records.lua.
const stepArgs = 7

// newStep declares every key that it uses, so that Redis Cluster refuses the script while the slot is
// moving. Otherwise a timeline that is already on the other node would look cold and miss its delivery.
func (p *progress) newStep() *step {
	return &step{progress: p, keys: []string{p.keys.checkpoint(), p.keys.warm()}, args: make([]any, stepArgs)}
}

// seal makes the step follow the one before. Each leaves a new stamp in the checkpoint and needs the last one's,
// so the checkpoint reaches Upto only if Redis still has the work of every step.
func (s *step) seal() {
	s.steps++
	cp, through := &s.Checkpoint, s.Checkpoint.Through
	if s.last {
		through = s.batch.Upto
	}
	next := s.stamp + Stamp(strconv.Itoa(s.steps))
	copy(s.args, []any{
		string(cp.Epoch), int64(cp.Through), string(cp.Stamp), int64(through), string(next), int64(s.batch.Seen.Position), int64(s.batch.Upto),
	})
	cp.Stamp = next
}

func (p *progress) lookupSteps() (steps []*step) {
	for some := range slices.Chunk(p.Deliveries, stepWork*lookupsPerWork) {
		s := p.newStep()
		s.args, s.work = slices.Grow(s.args, len(some)), len(some)/lookupsPerWork
		for _, d := range some {
			s.args = append(s.args, int64(d.User))
		}
		s.onReply = func(reply *redis.Cmd) {
			ids, _ := reply.Slice()
			for _, found := range ids {
				id, _ := found.(string)
				p.ids = append(p.ids, feed.UserID(id))
			}
		}
		steps = append(steps, s)
	}
	return steps
}

func (p *progress) writeSteps() (steps []*step) {
	var s *step
	deliveries := 0 // in s
	begin := func() {
		s, deliveries = p.newStep(), 0
		s.args, steps = append(s.args, 0), append(steps, s)
		s.onReply = func(reply *redis.Cmd) {
			added, _ := reply.Int()
			p.Added += added
		}
	}
	reserve := func(work int) {
		if s.work+work > stepWork {
			begin()
		}
		s.work += work
	}
	begin()
	for i, d := range p.Deliveries {
		if p.ids[i] == "" {
			continue
		}
		workPerRank := 1
		if d.Backdated {
			workPerRank = backdatedWork
		}
		for ranks := range slices.Chunk(d.Ranks, ranksAtOnce) {
			reserve(len(ranks) * workPerRank)
			deliveries++
			s.keys, s.args = append(s.keys, p.keys.timeline(p.ids[i])), append(s.args, int64(d.User), encodeRanks(ranks))
			s.args[stepArgs] = deliveries
		}
	}
	for _, d := range p.Drops {
		reserve(1)
		s.keys = append(s.keys, p.keys.reader(d.User.ID), p.keys.timeline(d.User.ID))
		s.args = append(s.args, int64(d.User.Key), int64(d.Position))
	}
	s.last = true
	return steps
}

// runSteps sends the steps that plan makes of each partition, many in a round trip.
func (c *Cache) runSteps(ctx context.Context, n node, script *redis.Script, partitions []*progress, plan func(*progress) []*step) {
	var waiting []*step
	work := 0
	for _, p := range partitions {
		if p.Err != nil {
			continue
		}
		for _, s := range plan(p) {
			s.seal()
			if waiting, work = append(waiting, s), work+s.work; work >= roundTripWork {
				c.sendSteps(ctx, n, script, waiting)
				waiting, work = nil, 0
			}
		}
	}
	c.sendSteps(ctx, n, script, waiting)
}

func (c *Cache) sendSteps(ctx context.Context, n node, script *redis.Script, steps []*step) {
	if steps = slices.DeleteFunc(steps, func(s *step) bool { return s.Err != nil }); len(steps) == 0 {
		return
	}
	replies := make([]*redis.Cmd, len(steps))
	failure := c.call(n, func(client redis.Cmdable) error {
		// A pipeline cannot recover from NOSCRIPT, so the first step brings the script's text.
		pipe, eval := client.Pipeline(), script.Eval
		for i, s := range steps {
			if replies[i] == nil || isRedirection(replies[i].Err()) {
				replies[i] = eval(ctx, pipe, s.keys, s.args...)
				if client == n.client {
					eval = script.EvalSha
				}
			}
		}
		_, err := pipe.Exec(ctx)
		return err
	})
	for i, s := range steps {
		switch reply := replies[i]; {
		case s.Err != nil:
		case reply == nil: // the breaker is open
			s.Err = failure
		case errors.Is(reply.Err(), redis.Nil):
			s.Err = ErrOvertaken
		case reply.Err() != nil:
			s.Err = reply.Err()
		default:
			if s.onReply(reply); s.last {
				s.Checkpoint.Through = s.batch.Upto
			}
		}
	}
}
