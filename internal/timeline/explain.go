package timeline

import (
	"context"
	"slices"

	"github.com/feedline/feedline/internal/cache"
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
	InCache        Delivery = "cached"
	Pulled         Delivery = "pulled"
	AwaitingFanout Delivery = "awaiting_fanout"
	InPostgres     Delivery = "postgres" // the timeline is cold, or the post is below its floor
	Undelivered    Delivery = "none"
)

var explanations = map[feed.Verdict]Explanation{
	feed.Visible:         {Visible: true, Reason: "visible", Detail: "The post is in this timeline."},
	feed.IsDeleted:       {Reason: "deleted", Detail: "The post, or the one it reposts, was deleted or its author erased."},
	feed.IsBlocked:       {Reason: "blocked", Detail: "There is a block between the reader and the author, the original's author or the person replied to."},
	feed.IsMuted:         {Reason: "muted", Detail: "The reader mutes the author, the original's author or the person replied to."},
	feed.NotFollowed:     {Reason: "not_followed", Detail: "The reader does not follow the author."},
	feed.ReplyToStranger: {Reason: "reply_rule", Detail: "It is a reply to someone the reader does not follow."},
	feed.RepeatedRepost:  {Reason: "repost_window", Detail: "The original, or another repost of it, comes shortly before."},
}

// Explain judges one post for one user's home timeline, as a page would. It does not warm the timeline.
func (s *Service) Explain(ctx context.Context, user feed.UserID, id feed.PostID) (Explanation, error) {
	var post feed.Entry
	open := func(view *recent.View) (_ *pageReader, err error) {
		if post, view, err = s.find(ctx, view, id); err != nil {
			return nil, err
		}
		snapshot, err := s.store.Rebuild(ctx, view.Point, user, 1)
		if err != nil {
			return nil, err
		}
		w := windowOfSnapshot(&snapshot)
		if view, err = s.viewForRebuilt(ctx, view, w); err != nil {
			return nil, err
		}
		return s.newWindowReader(view, w, s.settings.RepostWindow+spareRanks), nil
	}
	return readAtOnePosition(ctx, s.log, open, func(r *pageReader) (Explanation, error) {
		verdict, err := r.judgeWithWindow(ctx, post)
		explanation := explanations[verdict]
		explanation.Delivery = s.delivery(ctx, r, post)
		return explanation, err
	})
}

func (r *pageReader) judgeWithWindow(ctx context.Context, e feed.Entry) (feed.Verdict, error) {
	if err := r.findBlockers(ctx, []feed.Entry{e}); err != nil {
		return feed.Undecided, err
	}
	verdict := r.judge(e)
	if verdict != feed.Visible || e.Original == nil {
		return verdict, nil
	}
	size := r.timeline.RepostWindow
	window, err := r.newWalk(feed.Cursor{Direction: feed.Older, Rank: e.Rank}, size).lookAhead(ctx, 0, size, 0, maxHidden)
	if feed.Repeats(e, window) {
		verdict = feed.RepeatedRepost
	}
	return verdict, err
}

func (s *Service) delivery(ctx context.Context, r *pageReader, e feed.Entry) Delivery {
	if !r.timeline.Sources.Has(e.Post.Author.Source()) {
		return Undelivered
	}
	cached, _ := s.Peek(ctx, r.viewer.ID, cache.Whole) // a failure counts as a miss
	switch {
	case cached.Status == Hit && slices.Contains(cached.Ranks, e.Rank):
		return InCache
	case e.Post.Pulled:
		return Pulled
	case cached.Status == Hit && e.Rank > cached.Ranks[0] && e.Post.Position > max(cached.Built, cached.Through):
		return AwaitingFanout
	}
	return InPostgres
}
