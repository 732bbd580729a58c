package feed

import (
	"cmp"
	"time"
)

// The writes here carry what only a file can say, so only an import makes them.

// ImportPost is a CreatePost for history, which may have been edited or exported.
type ImportPost struct {
	CreatePost
	EditedAt *time.Time
	Exported *Exported // nil unless it comes from an export
}

// Exported is what an export records of a post, besides its content.
type Exported struct {
	Rank        Rank
	Deleted     bool        // only the id and the rank are left
	Fingerprint Fingerprint // of the content that it was created with
	ReplyAuthor UserID      // "" if they have been erased
}

// Check validates the post, unless it is a deleted one.
func (w *ImportPost) Check(now time.Time) error {
	if w.History = true; w.Exported == nil || !w.Exported.Deleted {
		if err := w.CreatePost.Check(now); err != nil {
			return err
		}
	}
	if w.EditedAt != nil {
		if w.EditedAt = new(w.EditedAt.UTC().Truncate(time.Microsecond)); w.EditedAt.Year() < 1969 || w.EditedAt.Year() > 9999 {
			return Invalid("edited_at is out of range: give the real date")
		}
	}
	if w.Exported != nil && (w.Exported.Rank <= MinRank || w.Exported.Rank >= MaxRank) {
		return Invalid("rank is missing or out of range: leave it as it was exported")
	}
	return nil
}

// Fingerprint prefers the exported one, since the content may have been edited.
func (w *ImportPost) Fingerprint() Fingerprint {
	if w.Exported != nil && w.Exported.Fingerprint != 0 {
		return w.Exported.Fingerprint
	}
	return w.CreatePost.Fingerprint()
}

// Prerequisite returns the post that must be stored before this one, if any.
// An exported reply names whom it answers, so it needs no parent, which may have been deleted since.
func (w *ImportPost) Prerequisite() PostID {
	if w.Exported != nil {
		return w.RepostOf
	}
	return cmp.Or(w.ReplyTo, w.RepostOf)
}

// ReplyAuthor returns whom an exported reply answers, or "".
func (w *ImportPost) ReplyAuthor() UserID {
	if w.Exported == nil {
		return ""
	}
	return w.Exported.ReplyAuthor
}

// ImportReader restores a user's marker and the time of their last activity.
type ImportReader struct {
	User     UserID
	Marker   *Rank
	ActiveAt *time.Time
}

// Check refuses a marker that is no rank.
func (w *ImportReader) Check(time.Time) error {
	if w.Marker != nil && *w.Marker < MinRank {
		return Invalid("marker is negative: give a rank")
	}
	return nil
}
