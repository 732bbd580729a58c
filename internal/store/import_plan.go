package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// ErrOrphan is the verdict on a reply or repost whose parent is not stored yet.
var ErrOrphan = errors.New("the parent is unknown")

// ImportedPost is a checked draft with an id and a date in whole microseconds.
type ImportedPost struct {
	Draft       feed.Draft
	Fingerprint feed.Fingerprint
	EditedAt    *time.Time

	// Only posts from an export have these. One with no author is a tombstone.
	Rank        feed.Rank
	ReplyAuthor feed.UserID // "" if erased
}

// parent is the post that must be stored first. An exported reply names whom
// it answers, and so outlives its parent.
func (p *ImportedPost) parent() (id feed.PostID, field string) {
	if p.Draft.ReplyTo != "" && p.Rank == 0 {
		return p.Draft.ReplyTo, "reply_to"
	}
	return p.Draft.RepostOf, "repost_of"
}

// node is a post that is stored, or is about to be.
type node struct {
	id          feed.PostID
	rank        feed.Rank
	fingerprint feed.Fingerprint
	createdAt   time.Time
	gone        bool
	original    *node // what it reposts

	author feed.UserKey // of a stored post

	post    *ImportedPost // of a new one
	row     int
	answers *node
}

// plan is what feedline.create_post would make of a chunk, worked out without the log lock.
type plan struct {
	nodes    map[feed.PostID]*node
	fresh    []*node // parents first
	verdicts []error
}

func (im *Importer) plan(ctx context.Context, posts []*ImportedPost) (*plan, error) {
	nodes, err := im.findPosts(ctx, posts)
	if err != nil {
		return nil, err
	}
	pl := &plan{nodes: nodes, verdicts: make([]error, len(posts))}
	waiting := map[feed.PostID][]int{}
	for first := range posts {
		for queue := []int{first}; len(queue) > 0; queue = queue[1:] {
			row, p := queue[0], posts[queue[0]]
			switch pl.verdicts[row] = pl.admit(row, p); {
			case pl.verdicts[row] == nil:
				queue = append(queue, waiting[p.Draft.ID]...)
			case errors.Is(pl.verdicts[row], ErrOrphan):
				parent, _ := p.parent()
				waiting[parent] = append(waiting[parent], row)
			}
		}
	}
	return pl, nil
}

// findPosts loads what is stored under the ids of the posts and of their parents.
func (im *Importer) findPosts(ctx context.Context, posts []*ImportedPost) (map[feed.PostID]*node, error) {
	ids := make([]string, 0, len(posts))
	for _, p := range posts {
		ids = append(ids, string(p.Draft.ID))
		if parent, _ := p.parent(); parent != "" {
			ids = append(ids, string(parent))
		}
	}
	rows, _ := im.store.jobs.Query(ctx, `
		SELECT id, rank, coalesce(fingerprint, 0), coalesce(created_at, 'epoch'), feedline.gone(p), coalesce(author, 0),
			coalesce(repost_of, ''), coalesce(original, 0)
		FROM feedline.import_find_posts($1) p`, ids)
	nodes := make(map[feed.PostID]*node, len(posts))
	var n, original node
	_, err := pgx.ForEachRow(rows, []any{
		(*string)(&n.id), (*int64)(&n.rank), (*int64)(&n.fingerprint), &n.createdAt, &n.gone, (*int64)(&n.author),
		(*string)(&original.id), (*int64)(&original.rank),
	}, func() error {
		if nodes[n.id] = new(n); original.rank != 0 {
			nodes[n.id].original = new(original)
		}
		return nil
	})
	return nodes, err
}

// admit adds p to the plan, or says why not.
func (pl *plan) admit(row int, p *ImportedPost) error {
	n := &node{id: p.Draft.ID, fingerprint: p.Fingerprint, gone: p.Draft.Author == "", post: p, row: row}
	if !n.gone {
		n.createdAt = *p.Draft.CreatedAt
	}
	if stored := pl.nodes[n.id]; stored != nil {
		return stored.against(n)
	}
	if id, field := p.parent(); id != "" {
		switch parent := pl.nodes[id]; {
		case parent == nil:
			return ErrOrphan
		case parent.gone:
			return postRefusal("gone " + field)
		case p.Draft.RepostOf != "":
			n.original = cmp.Or(parent.original, parent)
		default:
			n.answers = parent
		}
	}
	pl.nodes[n.id], pl.fresh = n, append(pl.fresh, n)
	return nil
}

// against judges another post that claims n's id.
func (n *node) against(other *node) error {
	switch {
	case n.gone && other.gone:
		return ErrPresent
	case n.gone:
		return ErrPostGone
	case other.gone || n.fingerprint != other.fingerprint:
		return postRefusal("conflict")
	case !n.createdAt.Equal(other.createdAt):
		return postRefusal("redated")
	}
	return ErrPresent
}

// rank gives each new post a free rank at or just after its date, equal dates in
// the plan's order, and returns the highest. Each round asks only about ranks that
// no earlier round has, and leaps over a run of taken ones.
func (im *Importer) rank(ctx context.Context, fresh []*node) (top feed.Rank, err error) {
	wanted := func(n *node) feed.Rank { return cmp.Or(n.post.Rank, feed.Rank(n.createdAt.UnixMicro())) }
	sorted := slices.Clone(fresh)
	slices.SortStableFunc(sorted, func(a, b *node) int { return cmp.Compare(wanted(a), wanted(b)) })
	free := make(map[feed.Rank]feed.Rank, len(fresh)) // a rank that was asked about, to itself if it is free
	for {
		var ask []int64
		top = feed.MinRank
		for _, n := range sorted {
			top = max(top+1, min(wanted(n), feed.Rank(im.now)))
			if top = cmp.Or(free[top], top); free[top] == 0 {
				ask = append(ask, int64(top))
			}
			n.rank = top
		}
		if leaps, err := im.findRanks(ctx, ask, free); err != nil || leaps == 0 {
			return top, err
		}
	}
}

// findRanks records in free what Postgres says of the ascending ranks, and counts the runs of taken ones.
func (im *Importer) findRanks(ctx context.Context, ranks []int64, free map[feed.Rank]feed.Rank) (int, error) {
	type leap struct{ From, To feed.Rank }
	rows, _ := im.store.jobs.Query(ctx, `SELECT * FROM feedline.import_find_ranks($1) ORDER BY 1`, ranks)
	leaps, err := pgx.CollectRows(rows, pgx.RowToStructByPos[leap])
	if len(leaps) == 0 {
		return 0, err
	}
	next, to := 0, feed.MinRank
	for _, r := range convert[feed.Rank](ranks) {
		if next < len(leaps) && leaps[next].From == r {
			to = max(to, leaps[next].To)
			free[to] = to
			next++
		}
		free[r] = max(r, to)
	}
	return len(leaps), err
}
