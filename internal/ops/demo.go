package ops

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

// DemoReader is the user to look at first.
const DemoReader feed.UserID = "otter"

const (
	demoPosts = 300
	demoSpan  = 48 * time.Hour
)

var (
	demoUsers = []feed.UserID{
		DemoReader, "heron", "badger", "kestrel", "marten", "newt", "plover", "vole", "wren", "lynx", "stoat", "curlew",
		"hare", "ibis", "jay", "magpie", "osprey", "puffin", "raven", "shrew", "tern", "weasel", "finch", "gecko",
	}
	demoDeeds   = []string{"Saw the first frost", "Found a good spot for lunch", "Watched the sun come up", "Counted forty geese", "Got caught in the rain", "Took the long way home"}
	demoPlaces  = []string{"by the old weir", "on the north ridge", "past the reed beds", "near the footbridge", "along the estuary", "behind the orchard"}
	demoRemarks = []string{"Worth the early start.", "Bring boots.", "Going back tomorrow.", "Quietest it has been all year.", "Photos to follow."}
	demoReplies = []string{"Count me in next time.", "How was the path?", "Same here, an hour later.", "Good to know, thanks."}
)

// Seeded counts what Demo made.
type Seeded struct{ Users, Follows, Posts int }

var errNotEmpty = errors.New("this instance already has users, and the demo fills only an empty one: use another FEEDLINE_DATA_DIR or database")

// Demo fills an empty instance with a small network, the same each time, through the ordinary write path.
func (j *Jobs) Demo(ctx context.Context) (n Seeded, err error) {
	if users, err := j.Store.Users(ctx, store.Cohort{}, feed.Nobody, 1); err != nil {
		return n, err
	} else if len(users) > 0 {
		return n, errNotEmpty
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, user := range demoUsers {
		for i, other := range demoUsers {
			if user == other || random.IntN(6+i) >= 5 { // the first few are popular
				continue
			}
			if _, err := j.Writer.Apply(ctx, &feed.Relate{Relation: feed.Follows, User: user, Target: other}); err != nil {
				return n, err
			}
			n.Follows++
		}
		n.Users++
	}
	if _, err := j.Writer.Apply(ctx, &feed.Relate{Relation: feed.Mutes, User: DemoReader, Target: "magpie"}); err != nil {
		return n, err
	}
	for now := time.Now(); n.Posts < demoPosts; n.Posts++ {
		post := demoPost(random, n.Posts)
		post.CreatedAt, post.History = new(now.Add(-demoSpan/demoPosts*time.Duration(demoPosts-n.Posts))), true
		if _, err := j.Writer.Apply(ctx, &post); err != nil {
			return n, err
		}
	}
	return n, nil
}

func demoPost(random *rand.Rand, i int) feed.CreatePost {
	id := func(i int) feed.PostID { return feed.PostID(fmt.Sprintf("demo-%d", i+1)) }
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	d := feed.CreatePost{ID: id(i), Author: demoUsers[random.IntN(len(demoUsers))]}
	switch kind, earlier := random.IntN(8), i-1-random.IntN(20); {
	case kind == 0 && earlier >= 0:
		d.RepostOf = id(earlier)
	case kind == 1 && earlier >= 0:
		d.ReplyTo, d.Text = id(earlier), new(pick(demoReplies))
	default:
		d.Text = new(pick(demoDeeds) + " " + pick(demoPlaces) + ". " + pick(demoRemarks))
	}
	return d
}
