package transfer

import (
	"fmt"
	"strings"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/table"
)

// Place is where a row starts in its file.
type Place = table.Place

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

// idsOf names a write's post, or else its users.
func idsOf(write feed.Write) string {
	var parts []string
	add := func(label, id string) {
		switch {
		case len(id) > feed.MaxIDBytes: // a valid id is shown whole, as ids that are URLs differ only at the end
			parts = append(parts, fmt.Sprintf("%s %.40q...", label, id))
		case id != "":
			parts = append(parts, fmt.Sprintf("%s %q", label, id))
		}
	}
	switch w := write.(type) {
	case *feed.ImportPost:
		if add("post", string(w.ID)); w.ID == "" {
			add("post by", string(w.Author))
		}
	case *feed.ImportReader:
		add("user", string(w.User))
	case *feed.Relate:
		user, target := "user", "target"
		if w.Relation == feed.Follows {
			user, target = "follower", "followee"
		}
		add(user, string(w.User))
		add(target, string(w.Target))
	}
	return strings.Join(parts, ", ")
}
