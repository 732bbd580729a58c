package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/recent"
)

// Explanation says why a post is or is not in a timeline, and how it gets there.
type Explanation struct {
	Visible  bool     `json:"visible"`
	Reason   string   `json:"reason"`
	Detail   string   `json:"detail"`
	Delivery Delivery `json:"delivery"`
}

// Delivery is where a read would find a post.
type Delivery string

// The states of delivery.
const (
	Cached         Delivery = "cached"
	Pulled         Delivery = "pulled"
	AwaitingFanout Delivery = "awaiting_fanout"
	InPostgres     Delivery = "postgres" // the timeline is cold, or the post is below its floor
	Undelivered    Delivery = "none"
)

var (
	explanations = map[feed.Reason]Explanation{
		feed.Visible:        {Visible: true, Reason: "visible", Detail: "The post is in this timeline."},
		feed.IsDeleted:      {Reason: "deleted", Detail: "The post, or the one it reposts, was deleted or its author erased."},
		feed.NotFollowed:    {Reason: "not_followed", Detail: "The reader does not follow the author."},
		feed.FromHidden:     {Reason: "muted", Detail: "The reader mutes the author, the original's author or the person replied to."},
		feed.StrangerReply:  {Reason: "reply_rule", Detail: "It is a reply to someone the reader does not follow."},
		feed.RepeatedRepost: {Reason: "repost_window", Detail: "The original, or another repost of it, comes shortly before."},
	}
	blocked = Explanation{Reason: "blocked", Detail: "There is a block between the reader and the author, the original's author or the person replied to."}
)

// Explain judges one post for one reader, as a page would. It does not warm the timeline.
func (s *Service) Explain(ctx context.Context, user feed.UserID, id feed.PostID) (Explanation, error) {
	return consistently(ctx, s, func(view *recent.View) (Explanation, *reading, error) {
		e, view, err := s.find(ctx, view, id)
		if err != nil {
			return Explanation{}, nil, err
		}
		line, err := s.store.Rebuild(ctx, view.Point, user, 1)
		if err != nil {
			return Explanation{}, nil, err
		}
		if view, err = s.catchUp(ctx, view, line.Built.Position); err != nil {
			return Explanation{}, nil, err
		}
		r := s.fromRebuild(view, user, feed.Top.Span(s.cfg.RepostWindow+narrowMargin), built{line: line})
		x, err := r.explain(ctx, e)
		x.Delivery = s.delivery(ctx, view, user, &line.Reader, e)
		return x, r, err
	})
}

func (r *reading) explain(ctx context.Context, e feed.Entry) (Explanation, error) {
	if err := r.findBlockers(ctx, []feed.Entry{e}); err != nil {
		return Explanation{}, err
	}
	var window []feed.Entry
	if e.Original != nil {
		older := r.newWalk(feed.Cursor{Direction: feed.Older, Rank: e.Rank}, r.window)
		var err error
		if window, err = older.stretch(ctx, 0, r.window, 0, maxHidden); err != nil {
			return Explanation{}, err
		}
	}
	reason := feed.Judge(&r.reader, e, window)
	if reason == feed.FromHidden {
		if isBlock, err := r.service.store.Blocked(ctx, r.reader.Key, feed.Hides(&r.reader, e)); isBlock || err != nil {
			return blocked, err
		}
	}
	return explanations[reason], nil
}

func (s *Service) delivery(ctx context.Context, view *recent.View, user feed.UserID, reader *feed.Reader, e feed.Entry) Delivery {
	if !reader.Follows.Has(e.Post.Author) {
		return Undelivered
	}
	w, _ := s.cache.Peek(ctx, view.Generation, user, feed.Cursor{Direction: feed.Older, Rank: e.Rank + 1}.Span(1))
	at, _, _ := s.trust(ctx, view, user, w)
	switch {
	case at != nil && slices.Contains(w.Ranks, e.Rank):
		return Cached
	case e.Post.Pulled:
		return Pulled
	case at != nil && e.Rank > w.Floor && e.Post.Position > max(w.Built, w.Through):
		return AwaitingFanout
	}
	return InPostgres
}
