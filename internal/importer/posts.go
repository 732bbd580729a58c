package importer

import (
	"context"
	"errors"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

const maxAttempts = 20

// posts applies a chunk, and plans it again if a live write has spoiled the plan.
func (im *Importer) posts(ctx context.Context, posts []*feed.ImportPost) ([]feed.Outcome, error) {
	for attempt := 1; ; attempt++ {
		if outcomes, err := im.tryPosts(ctx, posts); !errors.Is(err, store.ErrTaken) || attempt == maxAttempts {
			return outcomes, err
		}
	}
}

func (im *Importer) tryPosts(ctx context.Context, posts []*feed.ImportPost) ([]feed.Outcome, error) {
	ids := make([]feed.PostID, 0, len(posts))
	for _, p := range posts {
		if ids = append(ids, p.ID); p.Prerequisite() != "" {
			ids = append(ids, p.Prerequisite())
		}
	}
	isGone, err := im.store.StoredPosts(ctx, ids)
	if err != nil {
		return nil, err
	}
	order, outcomes := orderPosts(posts, isGone), make([]feed.Outcome, len(posts))
	err = applyRows(outcomes, posts, order.checkOnly, func(some []*feed.ImportPost) ([]feed.Outcome, error) { return im.store.CheckPosts(ctx, some) })
	if err == nil {
		err = applyRows(outcomes, posts, order.fresh, func(some []*feed.ImportPost) ([]feed.Outcome, error) { return im.newPosts(ctx, some, order.depth) })
	}
	if err == nil {
		again := order.repeats
		for _, row := range order.checkOnly {
			if outcomes[row].Changed { // a live write has just made its parent
				again = append(again, row)
			}
		}
		err = applyRows(outcomes, posts, again, func(some []*feed.ImportPost) ([]feed.Outcome, error) { return im.posts(ctx, some) })
	}
	return outcomes, err
}

// postOrder sorts the rows of a chunk by what must be done with them.
type postOrder struct {
	fresh     []int               // to be written, in this order: parents first, and otherwise as in the file
	depth     map[feed.PostID]int // of each of those: how many of its ancestors are among them
	repeats   []int               // have the id of a fresh row, and so must wait until that is written
	checkOnly []int               // cannot be written, because the id is stored or the parent is missing or gone
}

// orderPosts is given the ids that are stored, and whether each is gone.
func orderPosts(posts []*feed.ImportPost, isGone map[feed.PostID]bool) postOrder {
	o := postOrder{depth: make(map[feed.PostID]int, len(posts))}
	waiting := map[feed.PostID][]int{} // rows, by the parent that they lack so far
	for next := range posts {
		for queue := []int{next}; len(queue) > 0; queue = queue[1:] {
			row := queue[0]
			id, parent := posts[row].ID, posts[row].Prerequisite()
			_, repeated := o.depth[id]
			parentDepth, parentIsFresh := o.depth[parent]
			_, stored := isGone[id]
			parentIsGone, parentIsStored := isGone[parent]
			switch {
			case stored:
				o.checkOnly = append(o.checkOnly, row)
			case repeated:
				o.repeats = append(o.repeats, row)
			case parentIsGone:
				o.checkOnly = append(o.checkOnly, row)
			case parent != "" && !parentIsStored && !parentIsFresh:
				waiting[parent] = append(waiting[parent], row)
			default:
				if o.fresh, o.depth[id] = append(o.fresh, row), 0; parentIsFresh {
					o.depth[id] = parentDepth + 1
				}
				queue = append(queue, waiting[id]...)
				delete(waiting, id)
			}
		}
	}
	for _, rows := range waiting {
		o.checkOnly = append(o.checkOnly, rows...)
	}
	return o
}

func (im *Importer) newPosts(ctx context.Context, posts []*feed.ImportPost, depth map[feed.PostID]int) ([]feed.Outcome, error) {
	needsBulk := func(p *feed.ImportPost) bool { return p.Exported != nil || p.EditedAt != nil } // a CreatePost cannot say these
	if len(posts) <= im.ordinaryLeft && !slices.ContainsFunc(posts, needsBulk) {
		writes := make([]feed.Write, len(posts))
		for i, p := range posts {
			writes[i] = &p.CreatePost
		}
		return im.ordinary(ctx, writes)
	}
	planned := make([]store.PlannedPost, len(posts))
	for i, p := range posts {
		planned[i] = store.PlannedPost{ImportPost: p, Depth: depth[p.ID]}
	}
	if err := im.assignRanks(ctx, planned); err != nil {
		return nil, err
	}
	return im.bulk("posts", func() ([]feed.Outcome, error) { return im.store.ImportPosts(ctx, planned) })
}
