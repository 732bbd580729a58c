package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Record is one line of an export.
type Record struct {
	Type string `json:"type"` // follow, mute, block, post, deleted or reader

	User   feed.UserID `json:"user,omitempty"`
	Target feed.UserID `json:"target,omitempty"`

	ID          feed.PostID      `json:"id,omitempty"`
	Author      feed.UserID      `json:"author,omitempty"`
	CreatedAt   *time.Time       `json:"created_at,omitempty"`
	EditedAt    *time.Time       `json:"edited_at,omitempty"`
	Text        *string          `json:"text,omitempty"`
	Data        json.RawMessage  `json:"data,omitempty"`
	ReplyTo     feed.PostID      `json:"reply_to,omitempty"`
	ReplyAuthor feed.UserID      `json:"reply_author,omitempty"`
	RepostOf    feed.PostID      `json:"repost_of,omitempty"`
	Rank        feed.Rank        `json:"rank,omitempty"`
	Fingerprint feed.Fingerprint `json:"fingerprint,omitempty,string"`

	Marker   *feed.Rank `json:"marker,omitempty"`
	ActiveAt *time.Time `json:"active_at,omitempty"`
}

// Export passes everything in one snapshot to emit or, given a user, what is
// theirs and the originals of their reposts. Of erased users, and of reposts of
// what is gone, it gives only the post ids that must not be used again.
func (s *Store) Export(ctx context.Context, user feed.UserID, emit func(*Record) error) error {
	return pgx.BeginTxFunc(ctx, s.jobs, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		e := exporter{tx, user, emit}
		if err := e.begin(ctx); err != nil {
			return err
		}
		for _, rel := range []feed.Relation{feed.Blocks, feed.Mutes, feed.Follows} {
			if err := e.relations(ctx, rel); err != nil {
				return err
			}
		}
		if err := e.posts(ctx); err != nil {
			return err
		}
		return e.readers(ctx)
	})
}

type exporter struct {
	tx   pgx.Tx
	user feed.UserID
	emit func(*Record) error
}

// begin checks the user, and has each query planned for whether there is one.
func (e exporter) begin(ctx context.Context) error {
	var known bool
	err := e.tx.QueryRow(ctx, `
		SELECT $1 = '' OR EXISTS (SELECT FROM feedline.users WHERE id = $1) OR EXISTS (SELECT FROM feedline.readers WHERE user_id = $1)
		FROM set_config('plan_cache_mode', 'force_custom_plan', true) a, set_config('statement_timeout', '0', true) b`, e.user).Scan(&known)
	if err == nil && !known {
		return feed.Errorf(feed.CodeNotFound, "no user has the id %q", e.user)
	}
	return err
}

func (e exporter) each(ctx context.Context, sql string, r *Record, targets ...any) error {
	rows, _ := e.tx.Query(ctx, sql, e.user)
	_, err := pgx.ForEachRow(rows, targets, func() error {
		for _, t := range []*time.Time{r.CreatedAt, r.EditedAt, r.ActiveAt} {
			if t != nil {
				*t = t.UTC()
			}
		}
		return e.emit(r)
	})
	return err
}

func (e exporter) relations(ctx context.Context, rel feed.Relation) error {
	r := Record{Type: string(rel[:len(rel)-1])}
	return e.each(ctx, `
		SELECT a.id, t.id FROM `+pgx.Identifier{"feedline", string(rel)}.Sanitize()+` r
		JOIN feedline.users a ON a.key = r.actor JOIN feedline.users t ON t.key = r.target
		WHERE $1 = '' OR a.id = $1 ORDER BY a.id, t.id`, &r, (*string)(&r.User), (*string)(&r.Target))
}

func (e exporter) posts(ctx context.Context) error {
	var r Record
	// The join with l keeps a post's content only if it is live.
	return e.each(ctx, `
		WITH own AS (SELECT rank, original FROM feedline.posts WHERE author = (SELECT key FROM feedline.users WHERE id = $1))
		SELECT CASE WHEN l.author_id IS NULL THEN 'deleted' ELSE 'post' END, p.id, p.rank, coalesce(l.author_id, ''),
			l.created_at, l.edited_at, l.text, l.data, coalesce(l.reply_to, ''), coalesce(l.repost_of, ''), coalesce(l.fingerprint, 0),
			coalesce((SELECT id FROM feedline.users WHERE key = l.reply_author), '')
		FROM feedline.posts p LEFT JOIN LATERAL (SELECT p.* WHERE NOT feedline.gone(p) OFFSET 0) l ON true
		WHERE $1 = '' OR p.rank = ANY (ARRAY(SELECT rank FROM own UNION SELECT original FROM own))
		ORDER BY p.rank`, &r,
		&r.Type, (*string)(&r.ID), (*int64)(&r.Rank), (*string)(&r.Author), &r.CreatedAt, &r.EditedAt, &r.Text, (*[]byte)(&r.Data),
		(*string)(&r.ReplyTo), (*string)(&r.RepostOf), (*int64)(&r.Fingerprint), (*string)(&r.ReplyAuthor))
}

func (e exporter) readers(ctx context.Context) error {
	r := Record{Type: "reader"}
	return e.each(ctx, `SELECT user_id, marker_rank, active_at FROM feedline.readers WHERE $1 = '' OR user_id = $1 ORDER BY user_id`,
		&r, &r.User, &r.Marker, &r.ActiveAt)
}
