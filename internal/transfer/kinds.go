package transfer

import (
	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/table"
)

// Kind is what a file holds.
type Kind string

// The kinds of file.
const (
	Follows = Kind(feed.Follows)
	Mutes   = Kind(feed.Mutes)
	Blocks  = Kind(feed.Blocks)
	Posts   = Kind("posts")
	All     = Kind("all") // what Export wrote
)

// schema says how to read one kind of file.
type schema struct {
	fields []table.Field
	// parse makes a checked write of a record. Its error refuses the row, and the write then has the ids as the file has them.
	parse func(*table.Record) (feed.Write, error)
}

// schemas has every kind of file but All, which has a format of its own.
var schemas = map[Kind]schema{
	Follows: {relationFields("follower", "followee"), parseRelation(feed.Follows)},
	Mutes:   {relationFields("user", "target"), parseRelation(feed.Mutes)},
	Blocks:  {relationFields("user", "target"), parseRelation(feed.Blocks)},
	Posts:   {postFields, parsePost},
}

// The indexes of a relation's fields.
const (
	relationActor = iota
	relationTarget
)

func relationFields(actor, target string) []table.Field {
	return []table.Field{
		relationActor:  {Name: actor, Type: table.ID, Required: true},
		relationTarget: {Name: target, Type: table.ID, Required: true},
	}
}

// The indexes of a post's fields, which are also their order in a file without a header.
const (
	postID = iota
	postAuthor
	postCreatedAt
	postText
	postData
	postReplyTo
	postRepostOf
	postEditedAt
)

// A field has lookalikes if importing again cannot fix a post that was stored without it.
var postFields = []table.Field{
	postID: {Name: "id", Type: table.ID,
		Lookalikes: []string{"postid", "statusid", "tweetid", "messageid", "uuid", "guid"}},
	postAuthor:    {Name: "author", Type: table.ID, Required: true},
	postCreatedAt: {Name: "created_at", Type: table.Date, Required: true},
	postText: {Name: "text", Type: table.Text,
		Lookalikes: []string{"content", "body", "message", "caption", "posttext", "fulltext", "tweet"}},
	postData: {Name: "data", Type: table.JSON},
	postReplyTo: {Name: "reply_to", Type: table.Reference,
		Lookalikes: []string{"parent", "parentid", "parentpostid", "inreplyto", "inreplytoid", "inreplytostatusid", "replyid"}},
	postRepostOf: {Name: "repost_of", Type: table.Reference, ExcludesText: true,
		Lookalikes: []string{"repostid", "reblogofid", "renoteid", "boostofid", "retweetof", "retweetofid", "retweetedstatusid"}},
	// Files without a header that users already load may hold anything in an eighth column.
	postEditedAt: {Name: "edited_at", Type: table.Date, NoDefaultPosition: true},
}
