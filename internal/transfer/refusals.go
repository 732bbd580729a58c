package transfer

import (
	"fmt"
	"strings"

	"github.com/feedline/feedline/internal/feed"
)

// Place is where a row starts in its file.
type Place struct {
	Line int `json:"line"`
	Item int `json:"item,omitempty"` // its number in a JSON array, from 1, since many items may share a line
}

func (p Place) String() string {
	if p.Item > 0 {
		return fmt.Sprintf("line %d, item %d", p.Line, p.Item)
	}
	return fmt.Sprintf("line %d", p.Line)
}

// Refusal is a row that was not loaded.
type Refusal struct {
	Place
	IDs     string // the post or the users, as far as they could be read
	Cause   string
	Example bool // it is among the first few rows with its kind of cause
}

// String is one line that is safe to print: all text from the file is quoted and of bounded length.
func (r Refusal) String() string {
	if r.IDs == "" {
		return fmt.Sprintf("%s: %s", r.Place, r.Cause)
	}
	return fmt.Sprintf("%s: %s: %s", r.Place, r.IDs, r.Cause)
}

// ids names the row's post, or else its users.
func (r row) ids() string {
	var parts []string
	add := func(label, id string) {
		switch {
		case len(id) > feed.MaxIDBytes: // a valid id is shown whole, as ids that are URLs differ only at the end
			parts = append(parts, fmt.Sprintf("%s %.40q...", label, id))
		case id != "":
			parts = append(parts, fmt.Sprintf("%s %q", label, id))
		}
	}
	switch {
	case r.Post != nil && r.Post.Draft.ID != "":
		add("post", string(r.Post.Draft.ID))
	case r.Post != nil:
		add("post by", string(r.Post.Draft.Author))
	case r.Reader != nil:
		add("user", string(r.Reader.User))
	case r.Kind == Follows:
		add("follower", string(r.Pair.Actor))
		add("followee", string(r.Pair.Target))
	default:
		add("user", string(r.Pair.Actor))
		add("target", string(r.Pair.Target))
	}
	return strings.Join(parts, ", ")
}
