package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Cohort is a selection of users. The zero value is everyone.
type Cohort struct {
	// ActiveSince, if set, keeps those who have read since then or have a post dated since then.
	ActiveSince time.Time
}

// A post's rank is never further before its date than the allowed skew, which bounds the index scan.
// OFFSET 0 keeps both tests as probes for each user, so that a page never scans a whole table.
const inCohort = `($1::timestamptz IS NULL
	OR EXISTS (SELECT FROM feedline.readers r WHERE r.user_id = u.id AND r.active_at >= $1 OFFSET 0)
	OR EXISTS (SELECT FROM feedline.posts p WHERE p.author = u.key
		AND p.rank >= feedline.micros($1 - $2::interval) AND p.created_at >= $1 OFFSET 0))`

func (c Cohort) args(more ...any) []any {
	var since *time.Time
	if !c.ActiveSince.IsZero() {
		since = &c.ActiveSince
	}
	return append([]any{since, feed.MaxClockSkew}, more...)
}

// CountUsers returns the size of a cohort.
func (s *Store) CountUsers(ctx context.Context, c Cohort) (n int64, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT count(*) FROM feedline.users u WHERE `+inCohort, c.args()...).Scan(&n)
	return n, err
}

// Users pages a cohort in order of key.
func (s *Store) Users(ctx context.Context, c Cohort, after feed.UserKey, limit int) ([]feed.User, error) {
	rows, _ := s.jobs.Query(ctx, `SELECT key, id FROM feedline.users u WHERE key > $3 AND `+inCohort+` ORDER BY key LIMIT $4`,
		c.args(int64(after), limit)...)
	return pgx.CollectRows(rows, pgx.RowToStructByName[feed.User])
}

// UnknownUsers returns those of ids that name no user.
func (s *Store) UnknownUsers(ctx context.Context, ids []feed.UserID) ([]feed.UserID, error) {
	rows, _ := s.jobs.Query(ctx, `
		SELECT given FROM unnest($1::text[]) given WHERE NOT EXISTS (SELECT FROM feedline.users WHERE id = given OFFSET 0)`, ids)
	return pgx.CollectRows(rows, pgx.RowTo[feed.UserID])
}
