package store

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/feedline/feedline/internal/feed"
)

// ReadBack returns the post that a write has just left at rank. It uses connections of its
// own, so a flood of reads cannot fail a write that has committed, nor hold up the next commit.
func (s *Store) ReadBack(ctx context.Context, rank feed.Rank) (feed.Entry, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	rows, _ := s.writes.Query(ctx, `SELECT `+postColumns+`, text, data, false FROM feedline.posts
		WHERE rank IN ($1, (SELECT original FROM feedline.posts WHERE rank = $1)) ORDER BY rank <> $1`, rank)
	posts, err := pgx.CollectRows(rows, newPostScanner())
	if len(posts) == 0 { // with no error, the database has just been restored
		return feed.Entry{}, unavailable(cmp.Or(err, pgx.ErrNoRows))
	}
	entry := feed.Entry{Rank: rank, Post: posts[0]}
	if len(posts) > 1 {
		entry.Original = posts[1]
	}
	return entry, nil
}

const postColumns = `rank, position, deleted, author, reply_author, original, pulled,
	id, author_id, created_at, edited_at, reply_to, repost_of`

// newPostScanner reads postColumns, then text, data, and whether those two were skipped. It reuses
// its targets, which pgx knows without reflection: hydration spends most of its time here.
func newPostScanner() pgx.RowToFunc[*feed.Post] {
	var (
		rank, position, deleted, author, replyAuthor, original pgtype.Int8
		pulled, skipped                                        bool
		id, authorID, text, data, replyTo, repostOf            pgtype.Text
		createdAt, editedAt                                    pgtype.Timestamptz
	)
	targets := []any{&rank, &position, &deleted, &author, &replyAuthor, &original, &pulled,
		&id, &authorID, &createdAt, &editedAt, &replyTo, &repostOf, &text, &data, &skipped}
	return func(row pgx.CollectableRow) (*feed.Post, error) {
		err := row.Scan(targets...)
		p := &feed.Post{
			Rank: feed.Rank(rank.Int64), ID: feed.PostID(id.String), Pulled: pulled,
			Position: feed.Position(position.Int64), Deleted: feed.Position(deleted.Int64),
			Author: feed.UserKey(author.Int64), ReplyAuthor: feed.UserKey(replyAuthor.Int64), Original: feed.Rank(original.Int64),
		}
		if err != nil || deleted.Valid || skipped {
			return p, err
		}
		content := feed.Content{
			ID: p.ID, Author: feed.UserID(authorID.String), Data: []byte(data.String), CreatedAt: createdAt.Time,
			ReplyTo: feed.PostID(replyTo.String), RepostOf: feed.PostID(repostOf.String),
		}
		if text.Valid {
			content.Text = &text.String
		}
		if editedAt.Valid {
			content.EditedAt = &editedAt.Time
		}
		encoded, err := content.Encode()
		p.JSON = string(encoded)
		return p, err
	}
}

// largeBody is the size of text and data from which a second query costs less than loading the body of a post that is not shown.
const largeBody = 4 << 10

// Posts loads the posts and tombstones at ranks, as of at or later, in no order.
func (s *Store) Posts(ctx context.Context, at feed.Point, ranks []feed.Rank, skipLargeBodies bool) ([]*feed.Post, error) {
	return collect(ctx, s, query{s.lookups, at, postsSQL(`feedline.posts_at($3)`), []any{skipLargeBodies, largeBody, convert[int64](ranks)}}, newPostScanner())
}

// postsSQL selects from some posts what newPostScanner reads. $1 says whether to skip large bodies, and $2 is largeBody.
func postsSQL(posts string) string {
	return `SELECT ` + postColumns + `, CASE WHEN NOT skip THEN text END, CASE WHEN NOT skip THEN data END, skip
		FROM ` + posts + `, LATERAL (SELECT $1 AND coalesce(octet_length(text), 0) + coalesce(octet_length(data), 0) >= $2) body (skip)`
}

// Locate returns a post's rank, and the position at which it arrived or was deleted.
func (s *Store) Locate(ctx context.Context, at feed.Point, id feed.PostID) (feed.Rank, feed.Position, error) {
	type place struct {
		Rank     feed.Rank
		Position feed.Position
	}
	found, err := collect(ctx, s, query{s.lookups, at,
		`SELECT rank, coalesce(deleted, position) FROM feedline.posts WHERE id = $1`, []any{id}}, pgx.RowToStructByPos[place])
	if err != nil {
		return 0, 0, err
	}
	if len(found) == 0 {
		return 0, 0, feed.ErrPostUnknown
	}
	return found[0].Rank, found[0].Position, nil
}

const repostsSQL = `SELECT author, rank FROM feedline.posts WHERE original = $1`

// SomeReposts lists up to limit reposts of the post at rank.
func (s *Store) SomeReposts(ctx context.Context, at feed.Point, rank feed.Rank, limit int) ([]feed.Repost, error) {
	return collect(ctx, s, query{s.lookups, at, repostsSQL + ` LIMIT $2`, []any{rank, limit}}, scanRepost)
}

// AllReposts lists every repost of the post at rank. That may take seconds, so it uses no request's connection.
func (s *Store) AllReposts(ctx context.Context, rank feed.Rank) ([]feed.Repost, error) {
	rows, _ := s.jobs.Query(ctx, repostsSQL, rank)
	reposts, err := pgx.CollectRows(rows, scanRepost)
	return reposts, unavailable(err)
}

func scanRepost(row pgx.CollectableRow) (r feed.Repost, err error) {
	err = row.Scan((*int64)(&r.Source), (*int64)(&r.Rank))
	return r, err
}
