package bench

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/api"
)

// tokenPages compares on repeated reads, where the rest of a page costs least.
func tokenPages(t *trial) {
	d := t.lab()
	secret, readers := t.key+t.key, d.readers[usualFollows]
	s := t.serve(d.db(), "FEEDLINE_JWT_SECRET="+secret)
	withTokens := func(n int) *load {
		l := &load{addr: s.addr, want: fromCache}
		for i := range n {
			u := readers[i%len(readers)]
			token, err := api.SignToken(config.Config{JWTSecret: secret}, u.id(), time.Hour) // each has its own iat
			t.must(err)
			l.requests = append(l.requests, (&process{addr: s.addr, key: token}).request("GET", timelinePath(u), ""))
		}
		return l
	}
	known, fresh := withTokens(len(readers)), withTokens(t.some(300_000))
	contenders := []func() float64{t.saturating(t.warmReads(s, d.db(), readers)), t.saturating(known), t.saturating(fresh)}
	t.profile(s)
	rates := interleave(t.Rounds, contenders...)
	t.report.faster("Repeated page with a reader token that the server has seen, against one with the key", rates[1], rates[0], 0.9)
	t.report.note("Repeated page with an HS256 token that the server has not seen, against one with the key", rates[2].over(rates[0]).times())
}

// unreadCounts compares a count with a page of the same readers on the same server.
func unreadCounts(t *trial) {
	const usual = 45
	d := t.lab()
	db, readers := t.clone(d), d.readers[usualFollows]
	readers = readers[:max(len(readers)/8, 1)]           // setting a marker takes a while
	for _, behind := range []int{0, 10 * usual, usual} { // markers only move forward
		for _, way := range readPaths {
			t.part(way.name, func(t *trial) {
				s := t.serve(db, way.settings...)
				pages, counts := t.warmReads(s, db, readers), t.markUnread(s, readers, behind)
				contenders := []func() float64{t.saturating(counts), t.saturating(pages)}
				t.profile(s)
				rates := interleave(t.Rounds, contenders...)
				unread := fmt.Sprint(behind, " unread")
				if behind == 0 {
					unread = "no marker, so over 500 unread"
				}
				if what := fmt.Sprintf("Time of an unread count against a page, %s, %s", way.name, unread); behind == usual {
					t.report.slower(what, rates[0], rates[1], 1)
				} else {
					t.report.note(what, rates[1].over(rates[0]).times())
				}
			})
		}
	}
}

// markUnread sets the readers' markers a multiple of 45 posts back, unless that is 0, and returns the load that counts from them.
func (t *trial) markUnread(s server, readers []user, behind int) *load {
	l := &load{addr: s.addr}
	for _, u := range readers {
		path, cursor, want := "/v1/users/"+u.String()+"/timeline", "", 500
		if behind > 0 {
			for range behind / 45 {
				cursor = "&cursor=" + t.page(s.process, path+"?limit=45"+cursor).Older
			}
			t.call(s.process, "PUT", path+"/marker", fmt.Sprintf(`{"cursor":%q}`, t.page(s.process, path+"?limit=1"+cursor).Newer))
			want = behind
		}
		var unread struct{ Count int }
		t.must(json.Unmarshal(t.call(s.process, "GET", path+"/unread", "").body, &unread))
		t.require(unread.Count == want, "user %s has %d unread, not %d", u, unread.Count, want)
		l.requests = append(l.requests, s.request("GET", path+"/unread", ""))
	}
	return l
}

// backlogPages has no workers. Half of the readers were cached before a run of posts, and half after it.
func backlogPages(t *trial) {
	d := t.lab()
	db, readers, backlog := t.clone(d), d.readers[usualFollows], t.some(50_000)
	behind, level := readers[:len(readers)/2], readers[len(readers)/2:]
	t.backfill(db, behind, toTheCap...)
	writer := t.serve(db, noWorkers)
	t.repeat(writer.posts("", d.everyone()), 10*connections, backlog)
	t.must(writer.stop())
	for _, way := range readPaths {
		t.must(t.try(t.ctx, t.name+"-"+way.name, func(t *trial) {
			s := t.serve(db, append(way.settings, noWorkers)...)
			t.checkAgainstSQL(s, db, behind)
			ours := s.reads("", behind, fromCache)
			t.repeat(ours, 4, len(behind))
			contenders := []func() float64{t.saturating(ours), t.saturating(t.warmReads(s, db, level))}
			t.require(t.metric(s, "feedline_rebuilds_total") == 0, "a timeline was rebuilt, so it has no backlog")
			t.profile(s)
			rates := interleave(t.Rounds, contenders...)
			t.report.slower(fmt.Sprintf("Time of a page at a backlog of %s changes against none, %s", count(backlog), way.name), rates[0], rates[1], 1.5)
		}))
	}
}
