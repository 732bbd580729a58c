package cache

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

var (
	readScript    = script("read")
	publishScript = script("publish")
)

// Window is one span of a cached timeline. Unless Found, only Checkpoint is set.
type Window struct {
	Checkpoint
	Found   bool
	Reader  feed.Reader
	Built   feed.Position
	Floor   feed.Rank   // the timeline is complete from here up
	Ranks   []feed.Rank // in walking order
	Shallow bool        // the span ran into a floor that a fuller rebuild would lower
	Renewed bool        // this read extended the keys' life
}

// Read fetches a span of the user's timeline in one round trip, and counts as use of it.
func (c *Cache) Read(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span) (Window, error) {
	return c.read(ctx, g, user, span, c.ttl)
}

// Peek is Read for jobs: it leaves the timeline as idle as it was.
func (c *Cache) Peek(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span) (Window, error) {
	return c.read(ctx, g, user, span, 0)
}

func (c *Cache) read(ctx context.Context, g feed.Generation, user feed.UserID, span feed.Span, ttl time.Duration) (w Window, err error) {
	command, from, to := "ZREVRANGEBYSCORE", span.Before, span.After
	if span.Direction == feed.Newer {
		command, from, to = "ZRANGEBYSCORE", to, from
	}
	partition := user.Partition()
	reply, err := readScript.Run(ctx, c.client, c.keys(g, partition).of(user),
		command, "("+decimal(from), "("+decimal(to), span.Limit, ttl.Milliseconds()).Slice()
	if len(reply) == 0 {
		return w, err
	}
	text := func(i int) string { s, _ := reply[i].(string); return s }
	number := func(i int) int64 { n, _ := reply[i].(int64); return n }
	if w.Checkpoint = parseCheckpoint(partition, text(0)); len(reply) < 6 || !w.parseReader(text(1)) {
		return Window{Checkpoint: w.Checkpoint}, nil
	}
	floor, _ := cutNumber(text(2))
	w.Found, w.Floor, w.Renewed = true, feed.Rank(floor), number(5) == 1
	w.Ranks = make([]feed.Rank, 0, span.Limit)
	for rest := text(3); rest != ""; {
		var rank int64
		rank, rest = cutNumber(rest)
		w.Ranks = append(w.Ranks, feed.Rank(rank))
	}
	size := int(number(4))
	w.Shallow = span.Direction == feed.Older && len(w.Ranks) > 0 && w.Floor > feed.MinRank && size > 0 && size < c.cap
	return w, nil
}

// parseReader reads "epoch built key n", a space, n bytes of follows and the
// hidden users. It reports whether that is a reader of the checkpoint's epoch.
func (w *Window) parseReader(value string) bool {
	epoch, rest, _ := strings.Cut(value, " ")
	built, rest := cutNumber(rest)
	key, rest := cutNumber(rest)
	n, sets := cutNumber(rest)
	if w.Epoch == "" || Epoch(epoch) != w.Epoch || n < 0 || n > int64(len(sets)) {
		return false
	}
	w.Built = feed.Position(built)
	w.Reader = feed.Reader{Key: feed.UserKey(key), Follows: feed.KeySet(sets[:n]), Hidden: feed.KeySet(sets[n:])}
	return true
}

// Publish stores a rebuilt timeline, up to the cap. It returns ErrOvertaken if
// fan-out has passed the position that it was built at.
func (c *Cache) Publish(ctx context.Context, user feed.UserID, line feed.Line) error {
	r := line.Reader
	reader := decimal(r.Key) + " " + decimal(int64(len(r.Follows))) + " " + string(r.Follows+r.Hidden)
	ranks := line.Ranks[max(0, len(line.Ranks)-c.cap):]
	args := append(make([]any, 0, 4+2*len(ranks)), rand.Text()[:12], int64(line.Built.Position), reader, c.ttl.Milliseconds())
	for _, rank := range slices.Backward(ranks) {
		var both any = decimal(rank)
		args = append(args, both, both)
	}
	stored, err := publishScript.Run(ctx, c.client, c.keys(line.Built.Generation, user.Partition()).of(user), args...).Bool()
	if err == nil && !stored {
		return ErrOvertaken
	}
	return err
}
