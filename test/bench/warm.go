package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/feedline/feedline/internal/feed"
)

const (
	product   = "Feedline"
	peakPosts = 70 // a second
)

// readPaths are the two ways that a warm page is served. They are measured apart,
// since a benchmark that goes round and round its readers would always hit the reader cache.
var readPaths = []struct {
	name     string
	settings []string
}{{"from Redis", []string{noReaderCache}}, {"repeated", nil}}

// rival is a baseline, and the multiple of its rate that a page from Redis has to reach.
type rival struct {
	name, prefix string
	target       float64
}

var rivals = []rival{{"pull", pull, 70}, {"table", table, 4}, {"textbook", textbook, 4}, {"tuned MGET", tuned, 1.7}, {"fixed page", floor, 0.5}}

// rivalsOf starts the baselines, checks their pages, and returns them as contenders.
func (t *trial) rivalsOf(d *dataset, db database, rivals []rival) (contenders []func() float64) {
	readers := d.readers[usualFollows]
	t.fillRedis(d, readers, timelineCap, pageSize)
	baselines := t.serveBaselines(db)
	for _, r := range rivals {
		if r.prefix == floor {
			t.checkPages(d, readers[:1], baselines, floor)
		} else {
			t.checkPages(d, readers, baselines, r.prefix)
		}
		l := baselines.reads(r.prefix, readers, "")
		if r.prefix == table {
			t.repeat(l, connections, len(readers)) // into Postgres's buffers
		}
		contenders = append(contenders, t.saturating(l))
	}
	return contenders
}

func warmPages(t *trial) {
	for _, d := range t.plainSets() {
		t.part(d.name, func(t *trial) {
			contenders, readers := t.rivalsOf(d, d.db(), rivals), d.readers[usualFollows]
			for _, way := range readPaths {
				s := t.serve(d.db(), way.settings...)
				contenders = append(contenders, t.saturating(t.warmReads(s, d.db(), readers)))
				t.checkPages(d, readers, s.process, "")
				t.profileAs(s, t.name+"-"+way.name)
			}
			rates := interleave(t.Rounds, contenders...)

			fromRedis, repeated := rates[len(rivals)], rates[len(rivals)+1]
			bars := []bar{{product + ", from Redis", fromRedis.median()}, {product + ", repeated", repeated.median()}}
			for i, r := range rivals {
				t.report.faster(fmt.Sprintf("Page from Redis, %s data, against %s", d.name, r.name), fromRedis, rates[i], r.target)
				if r.prefix == tuned {
					t.report.faster(fmt.Sprintf("Repeated page, %s data, against %s", d.name, r.name), repeated, rates[i], 2.5)
				}
				bars = append(bars, bar{r.name, rates[i].median()})
			}
			slices.SortFunc(bars, func(a, b bar) int { return int(b.value - a.value) })
			t.report.chart = append(t.report.chart, panel{d.name + " data", bars})
		})
	}
}

// livePages has pulled posts and the recent log take part in each page. Only
// Feedline bears the writes: the baselines serve the data as it was, undisturbed.
func livePages(t *trial) {
	d := t.lab()
	db, readers, inRedis := t.clone(d), d.readers[usualFollows], []rival{{"textbook", textbook, 4}, {"tuned MGET", tuned, 1.5}}
	s := t.serve(db, noReaderCache)
	reads := t.warmReads(s, db, readers)
	t.checkPages(d, readers, s.process, "")
	contenders := t.rivalsOf(d, db, inRedis)

	// Every account large enough to be pulled posts once, among a few minutes' ordinary posts.
	authors := d.everyone()[:d.authors/10]
	for u := range user(d.authors / 200) {
		authors = append(authors, u+1)
	}
	t.repeat(s.posts("", shuffled(authors)), connections, len(authors))
	t.awaitFanOut(s)
	t.repeat(reads, 4, len(readers))

	posts := s.posts("", d.everyone())
	t.profile(s)
	rates := interleave(t.Rounds, append(contenders, func() float64 {
		return t.besidePosts(posts, func(length time.Duration) float64 { return t.during(reads, connections, length) })
	})...)
	t.checkAgainstSQL(s, db, readers)
	pulled := value[int](t, db, `SELECT count(DISTINCT author) FROM feedline.posts WHERE pulled`)
	for i, r := range inRedis {
		what := fmt.Sprintf("Page from Redis beside %d posts a second, after %s posts with %d authors pulled, against an idle %s",
			peakPosts, count(len(authors)), pulled, r.name)
		t.report.faster(what, rates[len(inRedis)], rates[i], r.target)
	}
}

// checkAgainstSQL is checkPages for a database that has had plain posts added.
func (t *trial) checkAgainstSQL(s server, db database, users []user) {
	for _, u := range users[:min(len(users), 10)] {
		want := value[[]feed.PostID](t, db, `SELECT ARRAY(SELECT p.id FROM feedline.posts p WHERE author IN (
			SELECT target FROM feedline.follows JOIN feedline.users ON key = actor WHERE id = $1
			UNION SELECT key FROM feedline.users WHERE id = $1) ORDER BY rank + 0 DESC LIMIT 50)`, u.String())
		var got []feed.PostID
		for _, c := range t.contents(s, u) {
			got = append(got, c.ID)
		}
		t.require(slices.Equal(got, want), "wrong page for user %s: %v, not %v", u, got, want)
	}
}

func (t *trial) contents(s server, u user) []feed.Content {
	var got struct{ Items []feed.Content }
	t.must(json.Unmarshal(t.call(s.process, "GET", timelinePath(u), "").body, &got))
	return got.Items
}

func manyFollows(t *trial) {
	for _, d := range []*dataset{t.lab(), t.prolific()} {
		t.part(d.name, func(t *trial) {
			s := t.serve(d.db(), noReaderCache)
			var contenders []func() float64
			for _, follows := range []int{2000, 50} {
				contenders = append(contenders, t.saturating(t.warmReads(s, d.db(), d.readers[follows])))
				t.checkPages(d, d.readers[follows], s.process, "")
			}
			t.profile(s)
			rates := interleave(t.Rounds, contenders...)
			t.report.slower(fmt.Sprintf("Time of a page from Redis, %s against 50, %s data", d.following(2000), d.name), rates[0], rates[1], 1.5)
		})
	}
}

// following words how many a group of readers really follows, which is fewer in a small data set.
func (d *dataset) following(group int) string {
	if group == 1 {
		return "1 follow"
	}
	return count(min(group, d.authors)) + " follows"
}

func mixedPages(t *trial) {
	mixed, plain := t.mixed(), t.lab()
	ours, theirs, readers := t.serve(mixed.db(), noReaderCache), t.serve(plain.db(), noReaderCache), mixed.readers[usualFollows]
	mixedReads, plainReads := t.warmReads(ours, mixed.db(), readers), t.warmReads(theirs, plain.db(), plain.readers[usualFollows])
	var items, reposts, replies int
	for _, u := range readers[:min(len(readers), checkedReaders)] {
		contents := t.contents(ours, u)
		t.require(len(contents) == pageSize, "user %s has a page of %d", u, len(contents))
		for _, c := range contents {
			items, reposts, replies = items+1, reposts+min(len(c.RepostOf), 1), replies+min(len(c.ReplyTo), 1)
		}
	}
	t.require(reposts > 0 && replies > 0, "the pages hold %d reposts and %d replies", reposts, replies)
	contenders := []func() float64{t.saturating(mixedReads), t.saturating(plainReads)}
	t.profile(ours)
	rates := interleave(t.Rounds, contenders...)
	t.report.faster(fmt.Sprintf("Page from Redis with 20%% reposts and 20%% replies (%s and %s after filtering), against plain",
		percent(reposts, items), percent(replies, items)), rates[0], rates[1], 0.7)
}

// overflowPages holds the process's cache to what the JSON of the posts on the
// first pages takes. With its overhead for each post, about half of them fit.
func overflowPages(t *trial) {
	d := t.warmEveryone()
	users := d.everyone()
	posts, size := t.fillRedis(d, users, pageSize, pageSize)
	limit := uint64(size)
	s := t.serve(d.db(), noReaderCache, fmt.Sprintf("FEEDLINE_POST_CACHE=%d", limit))
	ours, theirs := t.checkedReads(d, users, s.process, "", fromCache), t.checkedReads(d, users, t.serveBaselines(d.db()), textbook, "")
	// The measured turns go on to other readers than these, so no page is read twice in a row.
	t.repeat(ours, connections, len(users)/2)
	contenders := []func() float64{t.saturating(ours), t.saturating(theirs)}

	lookups := func() (misses, all int) {
		misses = int(t.metric(s, "feedline_post_misses_total"))
		return misses, misses + int(t.metric(s, "feedline_post_hits_total"))
	}
	missesBefore, allBefore := lookups()
	t.profile(s)
	rates := interleave(t.Rounds, contenders...)
	misses, all := lookups()
	t.require(misses > missesBefore, "the posts did not overflow a cache of %s", humanize.IBytes(limit))
	t.report.faster(fmt.Sprintf("Page from Redis, %s readers whose %s posts overflow `FEEDLINE_POST_CACHE` at %s (%s of lookups miss), against textbook",
		count(len(users)), count(posts), humanize.IBytes(limit), percent(misses-missesBefore, all-allBefore)), rates[0], rates[1], 1)
}
