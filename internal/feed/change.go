package feed

import "time"

// ChangeKind says what a Change did. The numbers are stored, and the SQL function feedline.kind has the same ones.
type ChangeKind int16

// The kinds of change.
const (
	Posted            ChangeKind = 1 // a post to fan out
	PostedPulled      ChangeKind = 2 // a post that readers pull
	Edited            ChangeKind = 3
	Deleted           ChangeKind = 4
	Related           ChangeKind = 5 // the user is new, or whom they follow or hide has changed
	Erased            ChangeKind = 6 // Key is Nobody if the id had no user
	ImportedPosts     ChangeKind = 7 // a chunk of a bulk load; its ImportChunk says whom it concerns
	ImportedRelations ChangeKind = 8
	NewGeneration     ChangeKind = 9
	Swept             ChangeKind = 10 // the last row of an erased user has gone
)

// Change is one row of the change log.
type Change struct {
	Position Position
	Kind     ChangeKind
	Reposted bool    // the edited or deleted post has reposts
	Key      UserKey // the post's author, or the user concerned
	Rank     Rank    // the post, if any
	User     UserID  // the id of Key
	LoggedAt time.Time
}

// Source returns the source of the post that the change is about, or that of its user.
func (c *Change) Source() SourceKey { return c.Key.Source() }

// IsPost reports whether the change made a post.
func (c *Change) IsPost() bool { return c.Kind == Posted || c.Kind == PostedPulled }

// RevisesPost reports whether the change edited or deleted a post.
func (c *Change) RevisesPost() bool { return c.Kind == Edited || c.Kind == Deleted }

// IsImport reports whether the change is a chunk of a bulk load.
func (c *Change) IsImport() bool { return c.Kind == ImportedPosts || c.Kind == ImportedRelations }

// RevisesViewer reports whether the change outdates what is cached of c.User as a Viewer.
func (c *Change) RevisesViewer() bool { return c.Kind == Related || c.Kind == Erased }
