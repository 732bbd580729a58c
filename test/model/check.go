package model

import (
	"context"
	"flag"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/model/reference"
)

// RepostWindow is the window that Tiny sets.
const RepostWindow = 3

// Tiny holds the settings that servers under test need. A handful of posts
// then crosses the cap, the pull threshold and the repost window.
var Tiny = []string{"FEEDLINE_TIMELINE_CAP=6", "FEEDLINE_PULL_THRESHOLD=3", "FEEDLINE_REPOST_WINDOW=" + strconv.Itoa(RepostWindow)}

// Rig is what Check runs against.
type Rig struct {
	// Servers share their stores, and have the Tiny settings.
	Servers []*feedtest.Client
	// Store is where imports go.
	Store *store.Store
	// Faults are mixed in among the operations. They must lose nothing that Postgres has committed.
	Faults map[string]func(Pick)
}

func init() { Budget(1, 20) }

// Budget sets the seed, 0 for a random one, and the number of runs. Call it
// before the flags are parsed, so that -rapid.seed and -rapid.checks still win.
func Budget(seed, runs int) {
	for name, value := range map[string]string{
		"seed": strconv.Itoa(seed), "checks": strconv.Itoa(runs), "steps": "150", "shrinktime": "10s", "nofailfile": "true",
	} {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
}

// Check runs random operations and faults, and compares every answer with the
// reference. It returns how many of its random pages came from each source.
func Check(t *testing.T, rig Rig) map[string]int {
	t.Helper()
	sources := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{Rig: rig, Community: NewCommunity(RepostWindow), sources: sources, markers: map[string]reference.Place{}}
		rt.Repeat(map[string]func(*rapid.T){"step": func(rt *rapid.T) { m.step(t.Context(), rt) }})
		require.NoError(rt, m.Audit(t.Context(), rig.Servers[0]))
	})
	return sources
}

type machine struct {
	Rig
	*Community
	t       *rapid.T
	sources map[string]int
	markers map[string]reference.Place // the lowest unread place
}

// pick draws evenly. rapid favours small numbers, which would starve the rarer operations.
func (m *machine) pick(n int) int {
	const spread = 2654435761
	return int(uint64(rapid.Uint32().Draw(m.t, "pick")) * spread >> 7 % uint64(n))
}

func (m *machine) step(ctx context.Context, t *rapid.T) {
	m.t = t
	server := oneOf(m.pick, m.Servers)
	switch n := m.pick(100); {
	case n < 38:
		m.write(ctx, m.Next(m.pick))
	case n < 42:
		m.importSome(ctx)
	case n < 76:
		k, limit := m.someCursor(m.pick), oneOf(m.pick, limits)
		m.must(ctx, func() error {
			page, err := m.compare(ctx, server, k, limit)
			m.sources[page.Source]++
			return err
		})
	case n < 79:
		require.NoError(t, m.walk(ctx, server, top(oneOf(m.pick, m.users), "timeline"), oneOf(m.pick, limits)))
	case n < 83:
		m.markAndCount(ctx, server)
	case n < 87:
		m.explain(ctx, server)
	case n < 89:
		m.stream(ctx, server)
	case len(m.Faults) > 0:
		name := oneOf(m.pick, slices.Sorted(maps.Keys(m.Faults)))
		t.Log("fault:", name)
		m.Faults[name](m.pick)
	}
}

func (m *machine) must(ctx context.Context, try func() error) {
	require.NoError(m.t, Persist(ctx, try))
}

func (m *machine) get(ctx context.Context, server *feedtest.Client, into any, path ...string) {
	m.must(ctx, func() error {
		_, err := get(ctx, m.receipt().fresh(server), feedtest.Path(path...), into)
		return err
	})
}

func (m *machine) write(ctx context.Context, w reference.Write) {
	m.t.Logf("write: %+v", w)
	require.NoError(m.t, m.Write(ctx, m.Servers, m.pick(len(m.Servers)), w))
	if w.Op == reference.Erase {
		delete(m.markers, w.Link.User)
	}
}

// newerCursor draws a newer cursor into a timeline from among those kept, if there is one.
func (m *machine) newerCursor() (cursor, bool) {
	kept := slices.DeleteFunc(slices.Clone(m.cursors), func(k cursor) bool { return !k.newer || k.list != "timeline" })
	n := m.pick(keptCursors)
	if len(kept) == 0 {
		return cursor{}, false
	}
	return kept[n%len(kept)], true
}

func (m *machine) markAndCount(ctx context.Context, server *feedtest.Client) {
	user := oneOf(m.pick, m.users)
	if k, ok := m.newerCursor(); ok && m.pick(2) == 0 {
		if user = k.user; m.world().HasUser(user) {
			m.markers[user] = max(m.markers[user], k.cut)
		}
		m.must(ctx, func() error {
			response, err := call(ctx, server, http.MethodPut, feedtest.Path("users", user, "timeline", "marker"), feedtest.Object{"cursor": k.token})
			require.True(m.t, err != nil || response.Status == http.StatusOK, "setting the marker: %s", response.Body)
			return err
		})
	}
	var got struct{ Count int }
	m.get(ctx, server, &got, "users", user, "timeline", "unread")
	require.Len(m.t, m.world().Unread(user, m.markers[user]), got.Count, "unread for %s", user)
}

func (m *machine) explain(ctx context.Context, server *feedtest.Client) {
	user, p, w := oneOf(m.pick, m.users), m.somePost(m.pick), m.world()
	m.must(ctx, func() error {
		response, err := call(ctx, m.receipt().fresh(server), http.MethodGet, feedtest.Path("posts", p.ID), nil)
		require.True(m.t, err != nil || response.Status == w.Status(p.ID), "post %s: %s", p.ID, response.Body)
		return err
	})
	if w.Status(p.ID) == http.StatusNotFound {
		return
	}
	var got struct {
		Visible bool
		Reason  string
	}
	m.get(ctx, server, &got, "users", user, "timeline", "explain", p.ID)
	visible, reasons := slices.Contains(reference.IDs(w.Timeline(user)), p.ID), w.Objections(user, p)
	if visible {
		reasons = []string{"visible"}
	} else if len(reasons) == 0 {
		reasons = []string{"repost_window"}
	}
	require.Equal(m.t, visible, got.Visible, "%s for %s: %s", p.ID, user, got.Reason)
	require.Contains(m.t, reasons, got.Reason, "%s for %s", p.ID, user)
}

// stream resumes at an old cursor while more posts arrive. The reader's own
// post comes last, so that an event too many shows as surely as one too few.
func (m *machine) stream(ctx context.Context, server *feedtest.Client) {
	k, ok := m.newerCursor()
	if !ok {
		return
	}
	live := m.receipt().fresh(server).Stream(k.user, "?cursor="+k.token)
	defer live.Close()
	for range m.pick(4) {
		m.write(ctx, m.create(m.pick, false))
	}
	last := m.create(m.pick, false)
	last.Post.Author, last.Post.ReplyTo, last.Post.RepostOf = k.user, "", ""
	m.write(ctx, last)

	var got []string
	for !slices.Contains(got, last.Post.ID) {
		if e := live.Next(); e.Name == "post" {
			got = slices.Insert(got, 0, e.Post.ID)
		}
	}
	want, _ := reference.Cut(m.world().Timeline(k.user), k.cut)
	require.Equal(m.t, reference.IDs(want), got, "the stream of %s", k.user)
}
