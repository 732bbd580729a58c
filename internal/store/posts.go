package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/feedline/feedline/internal/feed"
)

// Written is a post as a create or an edit left it.
type Written struct {
	Position feed.Position
	New      bool
	JSON     []byte
}

// CreatePost stores a checked draft, or finds that it has been stored before.
func (s *Store) CreatePost(ctx context.Context, d feed.Draft) (Written, error) {
	if d.CreatedAt != nil { // Postgres would round
		d.CreatedAt = new(d.CreatedAt.UTC().Truncate(time.Microsecond))
	}
	o, err := s.committer.write(ctx, request{
		Op: "create", ID: d.ID, Actor: d.Author, Text: d.Text, Data: string(d.Data), CreatedAt: d.CreatedAt,
		History: d.History, ReplyTo: d.ReplyTo, RepostOf: d.RepostOf, Fingerprint: d.Fingerprint(),
	})
	if err != nil {
		return Written{}, err
	}
	if o.CreatedAt == nil || d.RepostOf != "" {
		return s.written(ctx, o)
	}
	encoded, err := feed.Content{
		ID: d.ID, Author: d.Author, Text: d.Text, Data: d.Data, CreatedAt: *o.CreatedAt, ReplyTo: d.ReplyTo,
	}.Encode()
	return Written{o.Position, true, encoded}, err
}

// EditPost applies a checked edit.
func (s *Store) EditPost(ctx context.Context, e feed.Edit) (Written, error) {
	o, err := s.committer.write(ctx, request{
		Op: "edit", ID: e.ID, SetText: e.SetText, Text: e.Text, SetData: e.SetData, Data: string(e.Data),
	})
	if err != nil {
		return Written{}, err
	}
	return s.written(ctx, o)
}

// DeletePost leaves a tombstone in place of the post, if there is one.
func (s *Store) DeletePost(ctx context.Context, id feed.PostID) (feed.Position, error) {
	o, err := s.committer.write(ctx, request{Op: "delete", ID: id})
	return o.Position, err
}

// written reads back what a write left, on connections that neither reads nor commits use.
// Its Position is set even with an error, as the write may well have committed.
func (s *Store) written(ctx context.Context, o outcome) (Written, error) {
	w := Written{Position: o.Position, New: o.CreatedAt != nil}
	if o.Refusal != "" {
		return w, postRefusal(o.Refusal)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	rows, _ := s.writes.Query(ctx, `SELECT `+postColumns+` FROM feedline.posts
		WHERE rank IN ($1, (SELECT original FROM feedline.posts WHERE rank = $1)) ORDER BY rank <> $1`, o.Rank)
	posts, err := pgx.CollectRows(rows, newPostScanner())
	if err != nil {
		return w, unavailable(err)
	}
	if len(posts) == 0 {
		return w, unavailable(pgx.ErrNoRows) // the database has just been restored
	}
	entry := feed.Entry{Post: posts[0]}
	if len(posts) > 1 {
		entry.Original = posts[1]
	}
	if entry.Gone() {
		return w, ErrPostGone
	}
	w.JSON = entry.AppendJSON(nil)
	return w, nil
}

// The answers for an id that names no live post.
var (
	ErrPostUnknown = feed.Errorf(feed.CodeNotFound, "no post has this id")
	ErrPostGone    = feed.Errorf(feed.CodeGone, "the post with this id, or the one it reposts, was deleted, and an id is never used again")
)

func postRefusal(refusal string) error {
	switch cause, field, _ := strings.Cut(refusal, " "); {
	case cause == "conflict":
		return feed.Errorf(feed.CodeConflict, "id belongs to a post with other content: PATCH to edit it, or use a new id if this is another post")
	case cause == "redated":
		return feed.Errorf(feed.CodeConflict, "id belongs to this same post with another created_at, which cannot change: it is stored already")
	case cause == "repost":
		return feed.Invalid("a repost has no text: edit its original")
	case refusal == "unknown":
		return ErrPostUnknown
	case refusal == "gone":
		return ErrPostGone
	case cause == "unknown":
		return feed.Errorf(feed.CodeNotFound, "%s names no post: create that one first", field)
	default:
		return feed.Errorf(feed.CodeGone, "%s names a post that was deleted", field)
	}
}

const postColumns = `rank, position, deleted, author, reply_author, original, pulled,
	id, author_id, text, data, created_at, edited_at, reply_to, repost_of`

// newPostScanner reads postColumns. It reuses its targets, which pgx knows
// without reflection: hydration spends most of its time here.
func newPostScanner() pgx.RowToFunc[*feed.Post] {
	var (
		rank, position, deleted, author, replyAuthor, original pgtype.Int8
		pulled                                                 bool
		id, authorID, text, data, replyTo, repostOf            pgtype.Text
		createdAt, editedAt                                    pgtype.Timestamptz
	)
	targets := []any{&rank, &position, &deleted, &author, &replyAuthor, &original, &pulled,
		&id, &authorID, &text, &data, &createdAt, &editedAt, &replyTo, &repostOf}
	return func(row pgx.CollectableRow) (*feed.Post, error) {
		err := row.Scan(targets...)
		p := &feed.Post{
			Rank: feed.Rank(rank.Int64), ID: feed.PostID(id.String), Pulled: pulled,
			Position: feed.Position(position.Int64), Deleted: feed.Position(deleted.Int64),
			Author: feed.UserKey(author.Int64), ReplyAuthor: feed.UserKey(replyAuthor.Int64), Original: feed.Rank(original.Int64),
		}
		if err != nil || deleted.Valid {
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

// Posts loads the posts and tombstones at ranks, as of need or later, in no order.
func (s *Store) Posts(ctx context.Context, need feed.Point, ranks []feed.Rank) ([]*feed.Post, error) {
	return collect(ctx, s, query{s.lookups, need, `SELECT ` + postColumns + ` FROM feedline.posts_at($1)`,
		[]any{convert[int64](ranks)}}, newPostScanner())
}

// Locate returns a post's rank, and the position at which it arrived or was deleted.
func (s *Store) Locate(ctx context.Context, need feed.Point, id feed.PostID) (feed.Rank, feed.Position, error) {
	type place struct {
		Rank     feed.Rank
		Position feed.Position
	}
	found, err := collect(ctx, s, query{s.lookups, need,
		`SELECT rank, coalesce(deleted, position) FROM feedline.posts WHERE id = $1`, []any{id}}, pgx.RowToStructByPos[place])
	if err != nil {
		return 0, 0, err
	}
	if len(found) == 0 {
		return 0, 0, ErrPostUnknown
	}
	return found[0].Rank, found[0].Position, nil
}

// Repost is one repost of a post.
type Repost struct {
	Author feed.UserKey
	Rank   feed.Rank
}

const repostsSQL = `SELECT author, rank FROM feedline.posts WHERE original = $1`

// SomeReposts lists up to limit reposts of the post at rank.
func (s *Store) SomeReposts(ctx context.Context, need feed.Point, rank feed.Rank, limit int) ([]Repost, error) {
	return collect(ctx, s, query{s.lookups, need, repostsSQL + ` LIMIT $2`, []any{rank, limit}}, scanRepost)
}

// AllReposts lists every repost of the post at rank. That may take seconds, so it uses no request's connection.
func (s *Store) AllReposts(ctx context.Context, rank feed.Rank) ([]Repost, error) {
	rows, _ := s.jobs.Query(ctx, repostsSQL, rank)
	reposts, err := pgx.CollectRows(rows, scanRepost)
	return reposts, unavailable(err)
}

func scanRepost(row pgx.CollectableRow) (r Repost, err error) {
	err = row.Scan((*int64)(&r.Author), (*int64)(&r.Rank))
	return r, err
}
