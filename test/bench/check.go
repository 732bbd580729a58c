package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const checkedReaders = 50

type page struct {
	Items        []json.RawMessage
	Older, Newer string
}

func (t *trial) page(p *process, path string) (got page) {
	t.must(json.Unmarshal(t.call(p, "GET", path, "").body, &got))
	return got
}

// checkPages requires a sample of first pages to be the data set's, byte for
// byte. Feedline and every baseline pass it, so they all return the same posts.
func (t *trial) checkPages(d *dataset, users []user, p *process, prefix string) {
	for _, u := range users[:min(len(users), checkedReaders)] {
		t.checkPage(d, p, prefix+timelinePath(u), d.timeline(u, pageSize))
	}
}

func (t *trial) checkPage(d *dataset, p *process, path string, want []post) {
	err := d.compare(t.page(p, path), want)
	t.require(err == nil, "wrong page at %s: %v", path, err)
}

func (d *dataset) compare(got page, want []post) error {
	if len(got.Items) != len(want) {
		return fmt.Errorf("it has %d posts, not %d", len(got.Items), len(want))
	}
	for i, p := range want {
		encoded, err := d.content(p).Encode()
		if err != nil {
			return err
		}
		if !bytes.Equal(got.Items[i], encoded) {
			return fmt.Errorf("item %d is %s, not %s", i, got.Items[i], encoded)
		}
	}
	return nil
}

// checkedReads checks the users' pages, and returns the load that reads them.
func (t *trial) checkedReads(d *dataset, users []user, p *process, prefix string, want source) *load {
	t.checkPages(d, users, p, prefix)
	return p.reads(prefix, users, want)
}

// warmReads fills the users' timelines, and reads each once so that the server holds their posts.
func (t *trial) warmReads(s server, db database, users []user) *load {
	t.backfill(db, users, toTheCap...)
	l := s.reads("", users, fromCache)
	t.repeat(l, 4, len(users))
	return l
}
