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

var reader = &Reader{
	Key:     me,
	Follows: NewKeySet([]UserKey{me, friend, otherFriend, mutedFriend}),
	Hidden:  NewKeySet([]UserKey{mutedFriend, blocked}),
}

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
		want   Reason
	}{
		"own":                        {post(5, me), nil, Visible},
		"followed":                   {post(5, friend), nil, Visible},
		"stranger's":                 {post(5, stranger), nil, NotFollowed},
		"not arrived":                {Entry{Rank: 5}, nil, IsDeleted},
		"deleted":                    {tombstone, nil, IsDeleted},
		"muted":                      {post(5, mutedFriend), nil, FromHidden},
		"blocked, so not followed":   {post(5, blocked), nil, FromHidden},
		"reply to me":                {reply(5, friend, me), nil, Visible},
		"reply to its own author":    {reply(5, friend, friend), nil, Visible},
		"reply to someone followed":  {reply(5, friend, otherFriend), nil, Visible},
		"reply to a stranger":        {reply(5, friend, stranger), nil, StrangerReply},
		"reply to an erased user":    {reply(5, friend, ErasedUser), nil, StrangerReply},
		"reply to someone muted":     {reply(5, friend, mutedFriend), nil, FromHidden},
		"own reply to a stranger":    {reply(5, me, stranger), nil, Visible},
		"own reply to one blocked":   {reply(5, me, blocked), nil, FromHidden},
		"stranger's reply to me":     {reply(5, stranger, me), nil, NotFollowed},
		"repost of a stranger":       {repost(5, friend, post(1, stranger)), nil, Visible},
		"repost by a stranger":       {repost(5, stranger, original), nil, NotFollowed},
		"repost by someone muted":    {repost(5, mutedFriend, original), nil, FromHidden},
		"repost of someone blocked":  {repost(5, friend, post(1, blocked)), nil, FromHidden},
		"repost of a deleted post":   {repost(5, friend, tombstone), nil, IsDeleted},
		"repost of a missing post":   {repost(5, friend, Entry{Rank: 1}), nil, IsDeleted},
		"repost of a reply":          {repost(5, friend, reply(1, stranger, blocked)), nil, Visible},
		"repost after its original":  {repost(5, friend, original), []Entry{post(2, me), original}, RepeatedRepost},
		"repost after another":       {repost(5, me, original), []Entry{repost(3, friend, original)}, RepeatedRepost},
		"repost after unrelated":     {repost(5, friend, original), []Entry{post(2, me), repost(3, friend, post(2, me))}, Visible},
		"plain post after plain one": {post(5, friend), []Entry{original}, Visible},
	} {
		require.Equal(t, c.want, Judge(reader, c.entry, c.before), name)
	}
}

func TestAuthorsLeavesOutTheHidden(t *testing.T) {
	require.Equal(t, []UserKey{me, friend, otherFriend}, reader.Authors())
}

func TestAnUnknownReaderSeesNothing(t *testing.T) {
	nobody := &Reader{Follows: NewKeySet([]UserKey{Nobody})}
	require.Equal(t, NotFollowed, Judge(nobody, post(1, friend), nil))
	require.Empty(t, nobody.Authors())
}
