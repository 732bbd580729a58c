package store

import (
	"fmt"
	"time"

	"github.com/feedline/feedline/internal/feed"
)

// request is a feed.Write as the SQL type feedline.request takes it.
type request struct {
	Op              string           `json:"op,omitempty"` // a feedline.op
	Relation        feed.Relation    `json:"relation,omitempty"`
	ID              feed.PostID      `json:"id,omitempty"`
	Actor           feed.UserID      `json:"actor,omitempty"`
	ActorPartition  *feed.Partition  `json:"actor_partition,omitempty"`
	Target          feed.UserID      `json:"target,omitempty"`
	TargetPartition *feed.Partition  `json:"target_partition,omitempty"`
	KeepText        bool             `json:"keep_text,omitempty"`
	Text            *string          `json:"text,omitempty"`
	KeepData        bool             `json:"keep_data,omitempty"`
	Data            string           `json:"data,omitempty"`
	CreatedAt       *time.Time       `json:"created_at,omitempty"`
	History         bool             `json:"history,omitempty"`
	ReplyTo         feed.PostID      `json:"reply_to,omitempty"`
	RepostOf        feed.PostID      `json:"repost_of,omitempty"`
	ParentID        feed.PostID      `json:"parent_id,omitempty"`
	Fingerprint     feed.Fingerprint `json:"fingerprint,omitempty"`
	Row             int              `json:"row,omitempty"` // in an imported chunk, from 1
}

func requestFor(write feed.Write) (r request, err error) {
	switch w := write.(type) {
	case *feed.CreatePost:
		r = request{
			Op: "create_post", ID: w.ID, Actor: w.Author, Text: w.Text, Data: string(w.Data), CreatedAt: w.CreatedAt,
			History: w.History, ReplyTo: w.ReplyTo, RepostOf: w.RepostOf, Fingerprint: w.Fingerprint(),
		}
		r.ParentID, _ = w.Parent()
	case *feed.EditPost:
		r = request{Op: "edit_post", ID: w.ID, KeepText: !w.SetText, Text: w.Text, KeepData: !w.SetData, Data: string(w.Data)}
	case *feed.DeletePost:
		r = request{Op: "delete_post", ID: w.ID}
	case *feed.Relate:
		if r = (request{Op: "relate", Relation: w.Relation, Actor: w.User, Target: w.Target}); w.Undo {
			r.Op = "unrelate"
		}
	case *feed.EraseUser:
		r = request{Op: "erase_user", Actor: w.User}
	default:
		return r, fmt.Errorf("the store cannot apply a %T", write)
	}
	// Postgres cannot work these out, and needs them for the key of a new user.
	r.ActorPartition, r.TargetPartition = new(r.Actor.Partition()), new(r.Target.Partition())
	return r, nil
}

// result is a value of the SQL type feedline.result.
type result string

const (
	applied   result = "applied"
	unchanged result = "unchanged"
)

// outcome is the one place where a result gets its meaning. A result that it does not know is an error, never a success.
func (s *Store) outcome(r result, write feed.Write) (feed.Outcome, error) {
	var refusal error
	switch r {
	case applied, unchanged:
	case "unknown_post":
		refusal = feed.ErrPostUnknown
	case "gone_post":
		refusal = feed.ErrPostGone
	case "unknown_parent":
		refusal = feed.Errorf(feed.CodeNotFound, "%s names no post: create that one first", parentField(write))
	case "gone_parent":
		refusal = feed.Errorf(feed.CodeGone, "%s names a post that was deleted", parentField(write))
	case "other_content":
		refusal = feed.Errorf(feed.CodeConflict, "id belongs to a post with other content: PATCH to edit it, or use a new id if this is another post")
	case "other_date":
		refusal = feed.Errorf(feed.CodeConflict, "id belongs to this same post with another created_at, which cannot change: it is stored already")
	case "text_on_repost":
		refusal = feed.Invalid("a repost has no text: edit its original")
	case "blocked":
		refusal = feed.Errorf(feed.CodeBlocked, "one of the two users blocks the other: remove the block first")
	case "limit_reached":
		refusal = feed.Errorf(feed.CodeLimit, "user already has %d %s, which is the limit: remove one first", s.maxRelations, write.(*feed.Relate).Relation)
	default:
		return feed.Outcome{}, fmt.Errorf("a write had the unknown result %q", r)
	}
	return feed.Outcome{Refusal: refusal, Changed: r == applied}, nil
}

func parentField(write feed.Write) string {
	_, field := write.(interface{ Parent() (feed.PostID, string) }).Parent()
	return field
}
