package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Related returns up to limit users of a list whose keys are below before, highest first.
func (s *Store) Related(ctx context.Context, at feed.Point, list feed.UserList, before feed.UserKey, limit int) ([]feed.User, error) {
	mine, theirs := "actor", "target"
	if list.Incoming {
		mine, theirs = theirs, mine
	}
	// OFFSET 0 keeps the join a lookup for each row, however long the list is.
	return collect(ctx, s, query{s.lookups, at, `
		SELECT u.key, u.id FROM ` + pgx.Identifier{"feedline", string(list.Relation)}.Sanitize() + ` r,
			LATERAL (SELECT key, id FROM feedline.users WHERE key = r.` + theirs + ` OFFSET 0) u
		WHERE r.` + mine + ` = (SELECT key FROM feedline.users WHERE id = $1) AND r.` + theirs + ` < $2
		ORDER BY r.` + theirs + ` DESC LIMIT $3`, []any{list.User, before, limit}}, pgx.RowToStructByPos[feed.User])
}

// BlockersAmong returns those of users who block the viewer.
func (s *Store) BlockersAmong(ctx context.Context, at feed.Point, viewer feed.User, users []feed.UserKey) (feed.Answer[feed.UserKey], error) {
	return answer[feed.UserKey](ctx, s, viewer.ID, query{s.lookups, at,
		`SELECT * FROM feedline.blockers_among($1, $2, $3)`, []any{convert[int64](users), viewer.Key, at.Position}})
}
