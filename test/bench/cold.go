package bench

import (
	"fmt"
	"strings"
)

// coldPages reads evicted timelines one at a time. Postgres's buffers are warm
// for both contenders, and so is the server's cache of posts.
func coldPages(t *trial) {
	for _, d := range t.plainSets() {
		t.part(d.name, func(t *trial) {
			s, baselines, bound := t.serve(d.db(), noReaderCache), t.serveBaselines(d.db()), 1.5
			if d.name == "prolific" {
				bound = 1
			}
			t.profile(s)
			for _, follows := range []int{1, usualFollows, 5000} {
				if readers := d.readers[follows]; len(readers) > 0 {
					readers = readers[:min(len(readers), checkedReaders, max(5, 50_000/follows))]
					ours, theirs := t.checkedReads(d, readers, s.process, "", fromRebuild), t.checkedReads(d, readers, baselines, pull, "")
					rates := interleave(t.Rounds, func() float64 {
						t.evict(func(user) bool { return true })
						return t.repeat(ours, 1, len(readers))
					}, func() float64 { return t.repeat(theirs, 1, len(readers)) })
					t.report.slower(fmt.Sprintf("Time of a cold first page, %s, %s data, against pull", d.following(follows), d.name), rates[0], rates[1], bound)
				}
			}
		})
	}
}

func deepPages(t *trial) {
	const depth, stride = 1500, 150
	for _, d := range []*dataset{t.lab(), t.prolific()} {
		t.part(d.name, func(t *trial) {
			s, readers := t.serve(d.db(), noReaderCache), d.readers[usualFollows]
			readers = readers[:min(len(readers), checkedReaders)]
			ours := &load{addr: s.addr}
			for _, u := range readers {
				cursor := ""
				for range depth / stride {
					path := strings.Replace(timelinePath(u), "limit=50", fmt.Sprint("limit=", stride), 1)
					cursor = "&cursor=" + t.page(s.process, path+cursor).Older
				}
				t.checkPage(d, s.process, timelinePath(u)+cursor, d.timeline(u, depth+pageSize)[depth:])
				ours.requests = append(ours.requests, s.request("GET", timelinePath(u)+cursor, ""))
			}
			theirs := t.checkedReads(d, readers, t.serveBaselines(d.db()), pull, "")
			t.profile(s)
			rates := interleave(t.Rounds,
				func() float64 { return t.repeat(ours, 1, len(readers)) },
				func() float64 { return t.repeat(theirs, 1, len(readers)) })
			t.report.slower(fmt.Sprintf("Time of a page at depth %s, %s data, against pull's first page", count(depth), d.name), rates[0], rates[1], 1)
		})
	}
}

func backfillRate(t *trial) {
	const target = 1700
	d := t.lab()
	rate := func(users []user, flags ...string) float64 {
		t.flushRedis()
		took := t.backfill(d.db(), users, flags...)
		warmed, _ := t.cached()
		t.require(warmed == len(users), "backfill warmed %d of %d users", warmed, len(users))
		return float64(len(users)) / took.Seconds()
	}
	users := d.everyone()[:d.authors/5]
	usual := rate(users)
	t.report.target(fmt.Sprintf("Backfill of %s lab users", count(len(users))), figure(usual)+" a second", count(target)+" a second", usual >= target)
	users = users[:len(users)/4]
	t.report.note(fmt.Sprintf("Backfill of %s lab users with `--depth %d`", count(len(users)), timelineCap), figure(rate(users, toTheCap...))+" a second")
}
