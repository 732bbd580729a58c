package bench

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const (
	labUsers      = 100_000
	postsAnAuthor = 20
	fewestAuthors = 300 // enough to follow 200
)

// labShape is the lab's network at any size.
func labShape(name string, users int) *dataset {
	d := newDataset(name, users)
	d.followEachOther()
	return d
}

func (r *rig) addUsualReaders(d *dataset) {
	d.addReaders(r.scaled(2000, 10), usualFollows, popular)
}

func (r *rig) addAllReaders(d *dataset) {
	r.addUsualReaders(d)
	for _, follows := range []int{1, 50, 2000} {
		d.addReaders(r.scaled(100, 5), follows, popular)
	}
	d.addReaders(r.scaled(20, 5), 5000, popular)
}

func (t *trial) lab() *dataset {
	return t.dataset("lab", func() *dataset {
		d := labShape("lab", t.scaled(labUsers, fewestAuthors))
		t.addAllReaders(d)
		d.writeAtRandom(d.authors * postsAnAuthor)
		d.about = "each author draws 50 followees as `floor(exp(random() * ln(authors)))`"
		return d
	})
}

func (t *trial) prolific() *dataset {
	return t.dataset("prolific", func() *dataset {
		d, each := newDataset("prolific", t.scaled(5000, fewestAuthors)), max(t.some(600), postsAnAuthor)
		t.addAllReaders(d)
		d.writeEach(each)
		d.about = fmt.Sprintf("every author has %d posts", each)
		return d
	})
}

// mixed has the lab's readers and a shorter history, which a first page does not reach the end of.
func (t *trial) mixed() *dataset {
	return t.dataset("mixed", func() *dataset {
		d := newDataset("mixed", t.scaled(labUsers, fewestAuthors))
		t.addUsualReaders(d)
		d.writeAtRandom(d.authors * postsAnAuthor / 4)
		d.mix()
		d.about = "the lab's readers; 20% of the posts are reposts and 20% replies, half of those to oneself"
		return d
	})
}

func (t *trial) graph() *dataset {
	return t.dataset("graph", func() *dataset {
		d, err := readGraph(t.Graph)
		t.must(err)
		var followees []user // a user comes up once for each follower
		for _, followed := range d.follows {
			followees = append(followees, followed...)
		}
		followees = append(followees, d.everyone()...)
		d.addReaders(t.scaled(2000, 10), usualFollows, func(random *rand.Rand, _ int) user { return followees[random.IntN(len(followees))] })
		d.writeAtRandom(d.authors * max(t.some(postsAnAuthor), 1))
		d.about = fmt.Sprintf("the links of `%s`, with generated posts; readers choose by popularity", filepath.Base(t.Graph))
		return d
	})
}

// plainSets are the data sets that the baselines can serve.
func (t *trial) plainSets() []*dataset {
	sets := []*dataset{t.lab(), t.prolific()}
	if t.Graph != "" {
		sets = append(sets, t.graph())
	}
	return sets
}

// dataset returns the named set, loaded into the database of that name.
func (t *trial) dataset(name string, generate func() *dataset) *dataset {
	if t.sets[name] == nil {
		d := generate()
		t.must(t.try(t.ctx, name, func(t *trial) { t.ensureLoaded(d) }))
		t.sets[name] = d
		t.report.data.add(name, count(d.authors), count(len(d.follows)-1-d.authors), count(d.links()), count(d.posts()), d.about)
	}
	return t.sets[name]
}

// readGraph reads a follower and a followee from each line, and numbers the users as they come.
func readGraph(path string) (*dataset, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var in io.Reader = file
	if filepath.Ext(path) == ".gz" {
		if in, err = gzip.NewReader(file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	d, numbers := newDataset("graph", 0), map[string]user{}
	number := func(id string) user {
		if numbers[id] == 0 {
			d.authors++
			numbers[id], d.follows = user(d.authors), append(d.follows, nil)
		}
		return numbers[id]
	}
	lines := bufio.NewScanner(in)
	for line := 1; lines.Scan(); line++ {
		switch ids := strings.Fields(lines.Text()); {
		case len(ids) == 0 || strings.HasPrefix(ids[0], "#"):
		case len(ids) == 2:
			d.follow(number(ids[0]), number(ids[1]))
		default:
			return nil, fmt.Errorf("%s, line %d: want two ids with spaces or a tab between them", path, line)
		}
	}
	if lines.Err() == nil && d.authors == 0 {
		return nil, fmt.Errorf("%s has no links", path)
	}
	return d, lines.Err()
}
