package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Rebuild reads a user's relations and newest depth ranks in one snapshot, as
// of need or later.
func (s *Store) Rebuild(ctx context.Context, need feed.Point, user feed.UserID, depth int) (feed.Line, error) {
	q := query{s.scans, need, `SELECT * FROM feedline.rebuild($1, $2, $3)`, []any{user, depth, s.manyBlockers}}
	return collectOne(ctx, s, q, func(row pgx.CollectableRow) (line feed.Line, err error) {
		var follows, hidden, ranks []int64
		err = row.Scan((*string)(&line.Built.Generation), (*int64)(&line.Built.Position), (*int64)(&line.Reader.Key),
			&follows, &hidden, &line.Reader.ManyBlockers, &ranks)
		line.Reader.Follows = feed.NewKeySet(convert[feed.UserKey](follows))
		line.Reader.Hidden = feed.NewKeySet(convert[feed.UserKey](hidden))
		if len(ranks) < depth {
			ranks = append(ranks, int64(feed.MinRank))
		}
		slices.Reverse(ranks)
		line.Ranks = convert[feed.Rank](ranks)
		return line, err
	})
}

// Ranks answers a span over the authors' posts, in walking order. The answer
// holds every post that was live at position at, even if Postgres has moved on,
// unless forgotten is set: then only a read from that position on can be exact.
// It waits for the turn of user, whose timeline it is; an author's page has none.
func (s *Store) Ranks(ctx context.Context, at feed.Point, user feed.UserID, authors []feed.UserKey, span feed.Span) (ranks []feed.Rank, forgotten feed.Position, err error) {
	if user != "" {
		done, err := s.turns.take(ctx, user)
		if err != nil {
			return nil, 0, err
		}
		defer done()
	}
	scan, from := `feedline.ranks_older`, span.Before
	if span.Direction == feed.Newer {
		scan, from = `feedline.ranks_newer`, span.After
	}
	q := query{s.scans, at, `SELECT ` + scan + `($1, $2, $3) || feedline.deleted_since($1, $4), feedline.forgotten_since($1, $4)`,
		[]any{convert[int64](authors), int64(from), span.Limit, int64(at.Position)}}
	found, err := collectOne(ctx, s, q, func(row pgx.CollectableRow) (found []int64, err error) {
		err = row.Scan(&found, (*int64)(&forgotten))
		return found, err
	})
	ranks = make([]feed.Rank, 0, min(len(found), span.Limit))
	for _, rank := range found {
		ranks, _ = span.Add(ranks, feed.Rank(rank))
	}
	return ranks, forgotten, err
}
