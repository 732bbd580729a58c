package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Rebuild reads a user's relations and the newest depth ranks of their home timeline, in one snapshot.
func (s *Store) Rebuild(ctx context.Context, at feed.Point, user feed.UserID, depth int) (feed.Snapshot, error) {
	return first(s.RebuildEach(ctx, at, []feed.UserID{user}, depth))
}

// RebuildEach is Rebuild for several users, in order. One statement for them all takes half the time.
func (s *Store) RebuildEach(ctx context.Context, at feed.Point, users []feed.UserID, depth int) ([]feed.Snapshot, error) {
	q := query{s.scans, at, `SELECT u.id, r.* FROM unnest($1::text[]) WITH ORDINALITY u (id, n), LATERAL feedline.rebuild(u.id, $2, $3) r ORDER BY u.n`,
		[]any{users, depth, s.manyBlockers}}
	return collect(ctx, s, q, func(row pgx.CollectableRow) (feed.Snapshot, error) {
		var (
			built                          feed.Point
			viewer                         feed.Viewer
			follows, muted, blocked, ranks []int64
		)
		err := row.Scan((*string)(&viewer.ID), (*string)(&built.Generation), (*int64)(&built.Position), (*int64)(&viewer.Key),
			&follows, &muted, &blocked, &viewer.ManyBlockers, &ranks)
		viewer.Follows, viewer.Muted, viewer.Blocked = userSet(follows), userSet(muted), userSet(blocked)
		if len(ranks) < depth { // it reaches the beginning of history
			ranks = append(ranks, int64(feed.MinRank))
		}
		slices.Sort(ranks)
		return feed.Snapshot{Viewer: viewer, Built: built, Depth: depth, Ranks: convert[feed.Rank](ranks[max(len(ranks)-depth, 0):])}, err
	})
}

func userSet(keys []int64) feed.UserSet { return feed.NewKeySet(convert[feed.UserKey](keys)) }

// Ranks answers a span over the sources' posts, in walking order. The answer has
// every post that was live at position at, including those deleted since.
func (s *Store) Ranks(ctx context.Context, at feed.Point, viewer feed.UserID, sources []feed.SourceKey, span feed.Span) (feed.Answer[feed.Rank], error) {
	scan, from := `feedline.ranks_older`, span.Before
	if span.Direction == feed.Newer {
		scan, from = `feedline.ranks_newer`, span.After
	}
	found, err := answer[feed.Rank](ctx, s, viewer, query{s.scans, at,
		`SELECT ` + scan + `($1, $2, $3) || feedline.deleted_since($1, $4), feedline.exact_from($1, $4)`,
		[]any{convert[int64](sources), int64(from), span.Limit, int64(at.Position)}})
	ranks := make([]feed.Rank, 0, min(len(found.Items), span.Limit))
	for _, rank := range found.Items { // they are too many and in no order, and deleted ones may lie outside the span
		ranks, _ = span.Add(ranks, rank)
	}
	found.Items = ranks
	return found, err
}
