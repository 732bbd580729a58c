package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// Users and posts are numbered from 1, posts in order of time. Their ids are those digits.
type (
	user int32
	post int32
)

func (u user) String() string  { return strconv.Itoa(int(u)) }
func (u user) id() feed.UserID { return feed.UserID(u.String()) }
func (p post) String() string  { return strconv.Itoa(int(p)) }

const (
	pageSize     = 50
	timelineCap  = 500
	usualFollows = 200
	textLength   = 100
	history      = 90 * 24 * time.Hour
)

var firstDay = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// dataset is a seeded network. It is held in memory too, where it says what
// every page must list without asking either store.
type dataset struct {
	name, about string
	authors     int            // users 1 to authors write the posts
	follows     [][]user       // by follower
	readers     map[int][]user // the users after the authors, by how many they were asked to follow
	author      []user         // by post
	postsBy     [][]post       // by author, oldest first
	replyTo     map[post]post
	repostOf    map[post]post
}

func newDataset(name string, authors int) *dataset {
	return &dataset{name: name, authors: authors, follows: make([][]user, authors+1), readers: map[int][]user{}}
}

func seeded(stream int) *rand.Rand { return rand.New(rand.NewPCG(1, uint64(stream))) }

// popular draws a user below n, with a chance inverse to their number.
func popular(random *rand.Rand, n int) user {
	return user(math.Exp(random.Float64() * math.Log(float64(n))))
}

// followEachOther has every author draw 50 followees, of which about 44 are distinct.
func (d *dataset) followEachOther() {
	random := seeded(1)
	for u := user(1); int(u) <= d.authors; u++ {
		for range 50 {
			d.follow(u, popular(random, d.authors))
		}
	}
}

func (d *dataset) follow(u, other user) {
	if other != u && !slices.Contains(d.follows[u], other) {
		d.follows[u] = append(d.follows[u], other)
	}
}

// addReaders adds users who never post, and follow exactly so many authors or all of them.
func (d *dataset) addReaders(count, follows int, draw func(*rand.Rand, int) user) {
	random := seeded(1000 + follows)
	for range count {
		var followed []user
		for seen := map[user]bool{}; len(followed) < min(follows, d.authors); {
			if other := draw(random, d.authors+1); !seen[other] {
				seen[other], followed = true, append(followed, other)
			}
		}
		d.readers[follows] = append(d.readers[follows], user(len(d.follows)))
		d.follows = append(d.follows, followed)
	}
}

// writeAtRandom gives each of n posts to any author.
func (d *dataset) writeAtRandom(n int) {
	random, authors := seeded(2), make([]user, n)
	for i := range authors {
		authors[i] = user(1 + random.IntN(d.authors))
	}
	d.write(authors)
}

// writeEach gives every author n posts, at random times.
func (d *dataset) writeEach(n int) { d.write(shuffled(slices.Repeat(d.everyone(), n))) }

func (d *dataset) write(authors []user) {
	d.author, d.postsBy = append([]user{0}, authors...), make([][]post, len(d.follows))
	for i, u := range authors {
		d.postsBy[u] = append(d.postsBy[u], post(i+1))
	}
}

// mix turns a fifth of the posts into reposts and a fifth into replies. Half of the replies
// continue the author's own thread, and show; most of the others have to be filtered out.
func (d *dataset) mix() {
	d.replyTo, d.repostOf = map[post]post{}, map[post]post{}
	random, plain, latest := seeded(3), []post{1}, map[user]post{}
	for p := post(2); int(p) < len(d.author); p++ {
		recent := plain[len(plain)-1-random.IntN(min(len(plain), 2000))]
		switch kind, own := random.IntN(10), latest[d.author[p]]; {
		case kind < 2:
			d.repostOf[p] = recent
		case kind == 2 && own != 0:
			d.replyTo[p] = own
		case kind < 4:
			d.replyTo[p] = recent
		default:
			plain, latest[d.author[p]] = append(plain, p), p
		}
	}
}

func (d *dataset) posts() int { return len(d.author) - 1 }

func (d *dataset) links() (n int) {
	for _, followed := range d.follows {
		n += len(followed)
	}
	return n
}

// everyone lists the authors in a random order, so that any part is a fair sample.
func (d *dataset) everyone() []user {
	users := make([]user, d.authors)
	for i := range users {
		users[i] = user(i + 1)
	}
	return shuffled(users)
}

func shuffled(users []user) []user {
	seeded(4).Shuffle(len(users), func(i, j int) { users[i], users[j] = users[j], users[i] })
	return users
}

// sources lists whose posts make up u's timeline.
func (d *dataset) sources(u user) []user { return append(slices.Clip(d.follows[u]), u) }

// timeline returns the n newest posts by u's sources, newest first.
func (d *dataset) timeline(u user, n int) (found []post) {
	sources := d.sources(u)
	for window := n * d.authors / len(sources); ; window = 2*window + 1 {
		found = found[:0]
		for _, author := range sources {
			from, _ := slices.BinarySearch(d.postsBy[author], post(max(0, d.posts()-window)))
			found = append(found, d.postsBy[author][from:]...)
		}
		if len(found) >= n || window >= d.posts() {
			slices.Sort(found)
			slices.Reverse(found)
			return found[:min(n, len(found))]
		}
	}
}

func (d *dataset) content(p post) feed.Content {
	c := feed.Content{
		ID: feed.PostID(p.String()), Author: d.author[p].id(),
		CreatedAt: firstDay.Add(time.Duration(p) * (history / time.Duration(d.posts())).Truncate(time.Microsecond)),
	}
	if original, ok := d.repostOf[p]; ok {
		c.RepostOf = feed.PostID(original.String())
		return c
	}
	if parent, ok := d.replyTo[p]; ok {
		c.ReplyTo = feed.PostID(parent.String())
	}
	c.Text = new(text(int(p)))
	return c
}

func text(seed int) string {
	const letters = "abcdefghijklmnopqrstuvwxyz      "
	source, b := rand.NewPCG(2, uint64(seed)), make([]byte, textLength)
	for i := range b {
		b[i] = letters[source.Uint64()%uint64(len(letters))]
	}
	b[0], b[len(b)-1] = 'A', '.'
	return string(b)
}
