package feed

import "slices"

// SourceKey names a source: a sequence of ranks that posts are written to.
// Each author is one source, which has the author's own key.
type SourceKey int64

// Source returns the source that the user's posts are written to.
func (k UserKey) Source() SourceKey { return SourceKey(k) }

// Timeline is a set of sources, merged by rank. It says what a page may
// contain, and nothing about who is looking: that is the Viewer.
type Timeline struct {
	Sources SourceSet
	// FilterReplies leaves out replies to people who are not among the sources.
	FilterReplies bool
	// RepostWindow is how many entries back a repost counts as a repeat. With 0, none does.
	RepostWindow int
}

// HomeTimeline merges the viewer's own posts with those of everyone whom they follow.
func HomeTimeline(v *Viewer, repostWindow int) Timeline {
	return Timeline{Sources: v.HomeSources(), FilterReplies: true, RepostWindow: repostWindow}
}

// AuthorTimeline has all of one author's posts, replies and reposts.
func AuthorTimeline(author UserKey) Timeline {
	return Timeline{Sources: NewKeySet([]SourceKey{author.Source()})}
}

// SourcesFor lists the sources that are worth reading for a viewer. It leaves
// out those whose every post the viewer's mutes and blocks would hide.
func (t *Timeline) SourcesFor(v *Viewer) []SourceKey {
	return slices.DeleteFunc(t.Sources.Keys(), func(s SourceKey) bool { return v.Hides(UserKey(s)) })
}

// Viewer is whoever is looking at posts. The zero value is the anonymous
// visitor, who follows nobody and hides nobody.
type Viewer struct {
	ID      UserID
	Key     UserKey // Nobody if the id has no user
	Follows UserSet // includes Key
	Muted   UserSet
	Blocked UserSet // those whom the viewer blocks, and those who block the viewer
	// ManyBlockers means that Blocked leaves out those who block the viewer, as they are too many
	// to cache. Before an entry is judged, any of its PossibleBlockers who do must be added.
	ManyBlockers bool
}

// HomeSources returns the sources of the viewer's home timeline.
func (v *Viewer) HomeSources() SourceSet { return SourceSet(v.Follows) }

// Hides reports whether a mute or a block hides a user's posts from the viewer.
func (v *Viewer) Hides(user UserKey) bool { return v.Muted.Has(user) || v.Blocked.Has(user) }

// PossibleBlockers lists the people in entries whom the viewer does not follow.
// Nobody else can be blocking the viewer, because a block ends follows both ways.
func (v *Viewer) PossibleBlockers(entries []Entry) (users []UserKey) {
	for _, e := range entries {
		if !e.Gone() {
			users = append(users, e.Post.Author, e.OtherAuthor())
		}
	}
	return slices.DeleteFunc(users, func(user UserKey) bool { return user <= Nobody || v.Follows.Has(user) })
}

// Snapshot is a user's home timeline as Postgres had it at one position.
type Snapshot struct {
	Viewer Viewer
	Built  Point
	Depth  int // how many ranks were asked for
	// Ranks ascend, and are complete from the first one up, so the first is the floor.
	// A snapshot that reaches the beginning of history starts with MinRank.
	Ranks []Rank
}
