package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Export passes emit the writes that would make everything again, from one snapshot or, given a user, what
// is theirs and the originals of their reposts. Each write is valid only during its call. Of erased users, and of reposts of
// what is gone, it gives only the post ids that must not be used again.
func (s *Store) Export(ctx context.Context, user feed.UserID, emit func(feed.Write) error) error {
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
	emit func(feed.Write) error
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

// each scans every row of a query into targets, and calls found.
func (e exporter) each(ctx context.Context, sql string, targets []any, found func() error) error {
	rows, _ := e.tx.Query(ctx, sql, e.user)
	_, err := pgx.ForEachRow(rows, targets, found)
	return err
}

func (e exporter) relations(ctx context.Context, rel feed.Relation) error {
	w := feed.Relate{Relation: rel}
	return e.each(ctx, `
		SELECT a.id, t.id FROM `+pgx.Identifier{"feedline", string(rel)}.Sanitize()+` r
		JOIN feedline.users a ON a.key = r.actor JOIN feedline.users t ON t.key = r.target
		WHERE $1 = '' OR a.id = $1 ORDER BY a.id, t.id`,
		[]any{(*string)(&w.User), (*string)(&w.Target)}, func() error { return e.emit(&w) })
}

func (e exporter) posts(ctx context.Context) error {
	var x feed.Exported
	w := feed.ImportPost{Exported: &x}
	// The join with live keeps a post's content only if it is not gone.
	return e.each(ctx, `
		WITH own AS (SELECT rank, original FROM feedline.posts WHERE author = (SELECT key FROM feedline.users WHERE id = $1))
		SELECT p.id, coalesce(live.author_id, ''), live.created_at, live.edited_at, live.text, live.data,
			coalesce(live.reply_to, ''), coalesce(live.repost_of, ''), live.author_id IS NULL, p.rank, coalesce(live.fingerprint, 0),
			coalesce((SELECT id FROM feedline.users WHERE key = live.reply_author), '')
		FROM feedline.posts p LEFT JOIN LATERAL (SELECT p.* WHERE NOT feedline.gone(p) OFFSET 0) live ON true
		WHERE $1 = '' OR p.rank = ANY (ARRAY(SELECT rank FROM own UNION SELECT original FROM own))
		ORDER BY p.rank`, []any{
		(*string)(&w.ID), (*string)(&w.Author), &w.CreatedAt, &w.EditedAt, &w.Text, &w.Data,
		(*string)(&w.ReplyTo), (*string)(&w.RepostOf), &x.Deleted, (*int64)(&x.Rank), (*int64)(&x.Fingerprint), (*string)(&x.ReplyAuthor),
	}, func() error { return e.emit(&w) })
}

func (e exporter) readers(ctx context.Context) error {
	var w feed.ImportReader
	return e.each(ctx, `SELECT user_id, marker_rank, active_at FROM feedline.readers WHERE $1 = '' OR user_id = $1 ORDER BY user_id`,
		[]any{&w.User, &w.Marker, &w.ActiveAt}, func() error { return e.emit(&w) })
}
