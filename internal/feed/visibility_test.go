package feed

import (
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	me UserKey = iota + 1
	friend
	otherFriend
	mutedFriend
	stranger
	blocked
)

var viewer = &Viewer{
	Key:     me,
	Follows: NewKeySet([]UserKey{me, friend, otherFriend, mutedFriend}),
	Muted:   NewKeySet([]UserKey{mutedFriend}),
	Blocked: NewKeySet([]UserKey{blocked}),
}

var home = HomeTimeline(viewer, 40)

func reply(rank Rank, author, to UserKey) Entry {
	return Entry{Rank: rank, Post: &Post{Rank: rank, Author: author, ReplyAuthor: to}}
}

func post(rank Rank, author UserKey) Entry { return reply(rank, author, Nobody) }

func repost(rank Rank, author UserKey, of Entry) Entry {
	return Entry{Rank: rank, Post: &Post{Rank: rank, Author: author, Original: of.Rank}, Original: of.Post}
}

func TestJudge(t *testing.T) {
	tombstone, original := Entry{Rank: 1, Post: &Post{Rank: 1, Deleted: 9}}, post(1, otherFriend)
	for name, c := range map[string]struct {
		entry  Entry
		before []Entry
		want   Verdict
	}{
		"own":                        {post(5, me), nil, Visible},
		"followed":                   {post(5, friend), nil, Visible},
		"stranger's":                 {post(5, stranger), nil, NotFollowed},
		"not arrived":                {Entry{Rank: 5}, nil, IsDeleted},
		"deleted":                    {tombstone, nil, IsDeleted},
		"muted":                      {post(5, mutedFriend), nil, IsMuted},
		"blocked, so not followed":   {post(5, blocked), nil, IsBlocked},
		"reply to me":                {reply(5, friend, me), nil, Visible},
		"reply to its own author":    {reply(5, friend, friend), nil, Visible},
		"reply to someone followed":  {reply(5, friend, otherFriend), nil, Visible},
		"reply to a stranger":        {reply(5, friend, stranger), nil, ReplyToStranger},
		"reply to an erased user":    {reply(5, friend, ErasedUser), nil, ReplyToStranger},
		"reply to someone muted":     {reply(5, friend, mutedFriend), nil, IsMuted},
		"own reply to a stranger":    {reply(5, me, stranger), nil, Visible},
		"own reply to one blocked":   {reply(5, me, blocked), nil, IsBlocked},
		"stranger's reply to me":     {reply(5, stranger, me), nil, NotFollowed},
		"repost of a stranger":       {repost(5, friend, post(1, stranger)), nil, Visible},
		"repost by a stranger":       {repost(5, stranger, original), nil, NotFollowed},
		"repost by someone muted":    {repost(5, mutedFriend, original), nil, IsMuted},
		"repost of someone blocked":  {repost(5, friend, post(1, blocked)), nil, IsBlocked},
		"repost of a deleted post":   {repost(5, friend, tombstone), nil, IsDeleted},
		"repost of a missing post":   {repost(5, friend, Entry{Rank: 1}), nil, IsDeleted},
		"repost of a reply":          {repost(5, friend, reply(1, stranger, blocked)), nil, Visible},
		"repost after its original":  {repost(5, friend, original), []Entry{post(2, me), original}, RepeatedRepost},
		"repost after another":       {repost(5, me, original), []Entry{repost(3, friend, original)}, RepeatedRepost},
		"repost after unrelated":     {repost(5, friend, original), []Entry{post(2, me), repost(3, friend, post(2, me))}, Visible},
		"plain post after plain one": {post(5, friend), []Entry{original}, Visible},
	} {
		got := Judge(&home, viewer, c.entry)
		if got == Visible && Repeats(c.entry, c.before) {
			got = RepeatedRepost
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestHiddenSourcesAreNotRead(t *testing.T) {
	require.Equal(t, []SourceKey{me.Source(), friend.Source(), otherFriend.Source()}, home.SourcesFor(viewer))
}

func TestAnUnknownReaderSeesNothing(t *testing.T) {
	nobody := &Viewer{Follows: NewKeySet([]UserKey{Nobody})}
	empty := HomeTimeline(nobody, 40)
	require.Equal(t, NotFollowed, Judge(&empty, nobody, post(1, friend)))
	require.Empty(t, empty.SourcesFor(nobody))
}

func TestAnAuthorsTimelineHasAllTheirPostsAndNoOthers(t *testing.T) {
	posts, anonymous := AuthorTimeline(friend), new(Viewer)
	require.Equal(t, Visible, Judge(&posts, anonymous, reply(5, friend, stranger)))
	require.Equal(t, NotFollowed, Judge(&posts, anonymous, post(5, otherFriend)))
	require.Equal(t, IsBlocked, Judge(&posts, viewer, repost(5, friend, post(1, blocked))))
}
