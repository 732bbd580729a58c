package model

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/importer"
	"github.com/feedline/feedline/test/model/reference"
)

// refusals gives the cause that an import must report where HTTP would give this status.
var refusals = map[int]feed.Code{http.StatusNotFound: feed.CodeNotFound, http.StatusGone: feed.CodeGone, http.StatusConflict: feed.CodeBlocked}

// importSome imports a few posts or relations, as ordinary writes or in bulk. The reference knows
// nothing of imports: it takes the same writes one at a time, and the two must agree.
func (m *machine) importSome(ctx context.Context) {
	draw := func() reference.Write { return m.create(m.pick, true) }
	if m.pick(2) == 0 {
		list := oneOf(m.pick, append([]string{"following", "following"}, lists...))
		draw = func() reference.Write { return m.link(m.pick, reference.Relate, list) }
	}
	type row struct {
		write   feed.Write
		refusal feed.Code
	}
	var rows []row
	for range 1 + m.pick(6) {
		w := draw()
		m.t.Logf("import: %+v", w)
		world, status := m.world().After(w)
		m.acked.moment = &moment{world: world, writes: m.acked.writes + 1}
		rows = append(rows, row{importWrite(w), refusals[status]})
	}
	if m.pick(2) == 0 { // replies then come before their parents
		slices.Reverse(rows)
	}
	writes := make([]feed.Write, len(rows))
	for i, r := range rows {
		writes[i] = r.write
		require.NoError(m.t, r.write.Check(time.Now()))
	}

	outcomes, err := importer.New(m.Store, oneOf(m.pick, []int{0, 0, importer.OrdinaryWrites})).Apply(ctx, writes)
	require.NoError(m.t, err)
	for i, r := range rows {
		require.Equal(m.t, r.refusal, feed.CodeOf(outcomes[i].Refusal), "%+v", r.write)
	}
	head, err := m.Store.Head(ctx)
	require.NoError(m.t, err)
	m.acked.position, m.acked.server = strconv.FormatInt(int64(head.Position), 10), nil
}

func importWrite(w reference.Write) feed.Write {
	if l := w.Link; w.Op == reference.Relate {
		relation := map[string]feed.Relation{"following": feed.Follows, "mutes": feed.Mutes, "blocks": feed.Blocks}[l.List]
		return &feed.Relate{Relation: relation, User: feed.UserID(l.User), Target: feed.UserID(l.Other)}
	}
	p := w.Post
	return &feed.ImportPost{
		ID: feed.PostID(p.ID), Author: feed.UserID(p.Author), Text: &p.Text, CreatedAt: new(time.UnixMicro(int64(p.Place))),
		ReplyTo: feed.PostID(p.ReplyTo), RepostOf: feed.PostID(p.RepostOf)}
}
