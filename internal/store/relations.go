package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Relate makes actor follow, mute or block target.
func (s *Store) Relate(ctx context.Context, rel feed.Relation, actor, target feed.UserID) (feed.Position, error) {
	o, err := s.committer.write(ctx, request{Op: "relate", Relation: rel, Actor: actor, Target: target})
	switch o.Refusal {
	case "blocked":
		err = errBlocked
	case "limit":
		err = s.errLimit(rel)
	}
	return o.Position, err
}

var errBlocked = feed.Errorf(feed.CodeBlocked, "one of the two users blocks the other: remove the block first")

func (s *Store) errLimit(rel feed.Relation) error {
	return feed.Errorf(feed.CodeLimit, "user already has %d %s, which is the limit: remove one first", s.committer.cfg.MaxRelations, rel)
}

// Unrelate undoes Relate.
func (s *Store) Unrelate(ctx context.Context, rel feed.Relation, actor, target feed.UserID) (feed.Position, error) {
	o, err := s.committer.write(ctx, request{Op: "unrelate", Relation: rel, Actor: actor, Target: target})
	return o.Position, err
}

// List names one side of a relation.
type List struct {
	Relation feed.Relation
	Incoming bool // those who stand in the relation to the user, such as followers
}

// User is a live user.
type User struct {
	Key feed.UserKey
	ID  feed.UserID
}

// Related returns up to limit users of a list whose keys are below before, highest first.
func (s *Store) Related(ctx context.Context, need feed.Point, list List, user feed.UserID, before feed.UserKey, limit int) ([]User, error) {
	mine, theirs := "actor", "target"
	if list.Incoming {
		mine, theirs = theirs, mine
	}
	// OFFSET 0 keeps the join a lookup for each row, however long the list is.
	return collect(ctx, s, query{s.lookups, need, `
		SELECT u.key, u.id FROM ` + pgx.Identifier{"feedline", string(list.Relation)}.Sanitize() + ` r,
			LATERAL (SELECT key, id FROM feedline.users WHERE key = r.` + theirs + ` OFFSET 0) u
		WHERE r.` + mine + ` = (SELECT key FROM feedline.users WHERE id = $1) AND r.` + theirs + ` < $2
		ORDER BY r.` + theirs + ` DESC LIMIT $3`, []any{user, before, limit}}, pgx.RowToStructByPos[User])
}

// Blocked reports whether either user blocks the other.
func (s *Store) Blocked(ctx context.Context, a, b feed.UserKey) (bool, error) {
	return collectOne(ctx, s, query{s.lookups, primary,
		`SELECT EXISTS (SELECT FROM feedline.blocks WHERE (actor, target) IN (($1, $2), ($2, $1)))`, []any{a, b}}, pgx.RowTo[bool])
}

// BlockersAmong returns those of users who block the reader. They did so at
// position at too, unless changed is set: then only a read from there on can be exact.
func (s *Store) BlockersAmong(ctx context.Context, at feed.Point, reader User, users []feed.UserKey) (blockers []feed.UserKey, changed feed.Position, err error) {
	done, err := s.turns.take(ctx, reader.ID)
	if err != nil {
		return nil, 0, err
	}
	defer done()
	q := query{s.lookups, at, `SELECT * FROM feedline.blockers_among($1, $2, $3)`, []any{convert[int64](users), reader.Key, at.Position}}
	found, err := collectOne(ctx, s, q, func(row pgx.CollectableRow) (found []int64, err error) {
		err = row.Scan(&found, (*int64)(&changed))
		return found, err
	})
	return convert[feed.UserKey](found), changed, err
}
