package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

const planAttempts = 20

// Posts loads a chunk of history under the rules of CreatePost. A parent may
// be anywhere in the chunk; a row whose parent is missing gets ErrOrphan.
func (im *Importer) Posts(ctx context.Context, posts []*ImportedPost) ([]error, error) {
	for attempt := 1; ; attempt++ {
		pl, err := im.plan(ctx, posts)
		if err != nil {
			return nil, err
		}
		// An ordinary write cannot keep an exported post's rank, or the date of an edit.
		if len(pl.fresh) <= im.ordinary && !slices.ContainsFunc(pl.fresh, func(n *node) bool { return n.post.Rank != 0 || n.post.EditedAt != nil }) {
			return pl.verdicts, im.createEach(ctx, pl)
		}
		err = im.insert(ctx, pl.fresh)
		if sqlState(err) != uniqueViolation || attempt == planAttempts {
			return pl.verdicts, err
		}
		// Somebody else has taken an id or a rank since the plan was made.
	}
}

func (im *Importer) createEach(ctx context.Context, pl *plan) error {
	for _, n := range pl.fresh {
		im.ordinary--
		written, err := im.store.CreatePost(ctx, n.post.Draft)
		switch {
		case err != nil && !refusal(err):
			return err
		case err != nil:
			pl.verdicts[n.row] = err
		case !written.New:
			pl.verdicts[n.row] = ErrPresent
		}
	}
	return nil
}

func (im *Importer) insert(ctx context.Context, fresh []*node) error {
	if err := im.catchUp(ctx, ""); err != nil {
		return err
	}
	top, err := im.rank(ctx, fresh)
	if err != nil {
		return err
	}
	var c postArrays
	for _, n := range fresh {
		c.add(n)
	}
	if err := im.resolve(ctx, &c.users); err != nil {
		return err
	}
	began := time.Now()
	at, err := writeOne(ctx, im.store, statement{im.store.jobs, `
		SELECT feedline.import_posts($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
		[]any{im.since, c.users.ids, c.users.keys, c.users.partitions, top, c.ranks, c.ids, c.authors, c.created, c.edited,
			c.fingerprints, c.texts, c.data, c.replyTos, c.replyUsers, c.replyKeys, c.repostOfs, c.originals}}, pgx.RowTo[feed.Position])
	if err == nil {
		im.wroteChunk("posts", at, len(fresh), time.Since(began))
	}
	return err
}

// postArrays is a chunk by column, as feedline.import_posts takes it.
type postArrays struct {
	users                                     cast
	ranks, fingerprints, replyKeys, originals []int64
	ids, data, replyTos, repostOfs            []string
	authors, replyUsers                       []int32
	created, edited                           []*time.Time
	texts                                     []*string
}

func (c *postArrays) add(n *node) {
	d := &n.post.Draft
	var original node
	if n.original != nil {
		original = *n.original
	}
	replyUser, replyKey := n.replyAuthor()
	c.ranks, c.ids = append(c.ranks, int64(n.rank)), append(c.ids, string(n.id))
	c.authors, c.fingerprints = append(c.authors, c.users.place(d.Author)), append(c.fingerprints, int64(n.fingerprint))
	c.created, c.edited = append(c.created, d.CreatedAt), append(c.edited, n.post.EditedAt)
	c.texts, c.data = append(c.texts, d.Text), append(c.data, string(d.Data))
	c.replyTos = append(c.replyTos, string(d.ReplyTo))
	c.replyUsers, c.replyKeys = append(c.replyUsers, c.users.place(replyUser)), append(c.replyKeys, int64(replyKey))
	c.repostOfs, c.originals = append(c.repostOfs, string(original.id)), append(c.originals, int64(original.rank))
}

// replyAuthor returns whom a new post answers: by key if that is known, or else by id.
func (n *node) replyAuthor() (feed.UserID, feed.UserKey) {
	switch {
	case n.answers != nil && n.answers.post != nil:
		return n.answers.post.Draft.Author, feed.Nobody
	case n.answers != nil:
		return "", n.answers.author
	case n.post.Draft.ReplyTo != "" && n.post.ReplyAuthor == "":
		return "", feed.ErasedUser
	}
	return n.post.ReplyAuthor, feed.Nobody
}
