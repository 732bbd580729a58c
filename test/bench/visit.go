package bench

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/feedline/feedline/internal/timeline"
)

const (
	visitDepth    = 3 // pages, and then the top again
	pagesPerVisit = visitDepth + 1
)

// visitPages has every reader come, scroll and refresh, while both designs take and fan out posts.
func visitPages(t *trial) {
	d := t.warmEveryone()
	db, users := t.clone(d), d.everyone()
	// The baseline's timelines hold no more than is read, which makes both its reads and its deliveries cheaper.
	t.fillRedis(d, users, visitDepth*pageSize, visitDepth*pageSize)
	s, baselines := t.serve(db), t.serveBaselines(db)
	ours, theirs := t.checkedReads(d, users, s.process, "", fromCache), t.checkedReads(d, users, baselines, tuned, "")
	t.checkVisit(d, users[0], s.process, "")
	t.checkVisit(d, users[0], baselines, tuned)
	for _, l := range []*load{ours, theirs} {
		t.visit(l, func(visits int64, _ time.Time) bool { return visits < int64(len(users)) }) // so that the server holds the posts
	}
	t.outlastReaderCache()

	besidePosts := func(reads, posts *load) func() float64 {
		return func() float64 {
			return t.besidePosts(posts, func(length time.Duration) float64 {
				return t.visit(reads, func(visits int64, began time.Time) bool { return visits == 0 || time.Since(began) < length })
			})
		}
	}
	hitsBefore, visitsBefore := t.metric(s, readerCacheHits), ours.next.Load()
	t.profile(s)
	rates := interleave(t.Rounds, besidePosts(ours, s.posts("", users)), besidePosts(theirs, baselines.posts(tuned, users)))
	hits, pages := int(t.metric(s, readerCacheHits)-hitsBefore), pagesPerVisit*int(ours.next.Load()-visitsBefore)
	t.checkAgainstSQL(s, db, users)
	// With fewer readers, each comes back within the cache's life. The figure then says so.
	t.require(t.Scale < 1 || hits <= pages*visitDepth/pagesPerVisit, "first pages came from the reader cache: use fewer --rounds or a larger --scale")
	t.report.faster(fmt.Sprintf("Pages of visits by %s readers beside %d posts a second (%s of pages from the reader cache), against tuned MGET",
		count(len(users)), peakPosts, percent(hits, pages)), rates[0], rates[1], 2)
}

// checkVisit follows the cursors as a visit does.
func (t *trial) checkVisit(d *dataset, u user, p *process, prefix string) {
	cursor := ""
	for want := range slices.Chunk(d.timeline(u, visitDepth*pageSize), pageSize) {
		path := prefix + timelinePath(u) + "&cursor=" + cursor
		t.checkPage(d, p, path, want)
		cursor = string(olderCursor(t.call(p, "GET", path, "").body))
	}
}

// outlastReaderCache waits until servers have forgotten the readers who only came to warm them up.
func (t *trial) outlastReaderCache() { t.must(sleep(t.ctx, t.lasting(timeline.ReaderCacheLife))) }

// besidePosts takes one turn while posts arrive at the peak rate.
func (t *trial) besidePosts(posts *load, takeTurn func(length time.Duration) float64) float64 {
	lead := t.lasting(1500 * time.Millisecond) // so that fan-out is under way
	posted := t.inBackground(posts, peakPosts, lead+t.lasting(turn))
	t.must(sleep(t.ctx, lead))
	rate := takeTurn(t.lasting(turn))
	t.require(countOf(posted(), failed) == 0, "a background post failed")
	t.must(sleep(t.ctx, lead)) // the rest of that fan-out must not fall in another contender's turn
	return rate
}

// visit runs a closed loop of visits that start with l's requests, and returns the pages a second.
func (t *trial) visit(l *load, more func(visits int64, began time.Time) bool) float64 {
	var pages atomic.Int64
	first := l.next.Load()
	took, err := l.onConnections(t.ctx, connections, func(ctx context.Context, c *conn, began time.Time) error {
		var deeper request
		for ctx.Err() == nil && more(l.next.Load()-first, began) {
			top := l.take()
			for i, next := 1, top; i <= pagesPerVisit; i++ {
				answer, err := c.do(next)
				if err != nil {
					return err
				} else if err := answer.err(); err != nil {
					return err
				}
				if next = top; i < visitDepth {
					deeper = top.withCursor(deeper[:0], olderCursor(answer.body))
					next = deeper
				}
			}
			pages.Add(pagesPerVisit)
		}
		return ctx.Err()
	})
	t.must(err)
	return tally{int(pages.Load()), took}.rate()
}

// olderCursor finds it without parsing the page, whose last fields are its cursors. It is empty on the last page.
func olderCursor(page []byte) []byte {
	_, rest, _ := bytes.Cut(page[max(len(page)-160, 0):], []byte(`"older":"`))
	cursor, _, _ := bytes.Cut(rest, []byte(`"`))
	return cursor
}

// withCursor appends to b a request that has a query already, with a cursor added.
func (r request) withCursor(b request, cursor []byte) request {
	end := bytes.Index(r, []byte(" HTTP/1.1"))
	return append(append(append(append(b, r[:end]...), "&cursor="...), cursor...), r[end:]...)
}
