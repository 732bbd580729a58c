package transfer

import (
	"fmt"
	"strings"

	"github.com/feedline/feedline/internal/feed"
)

// Summary counts the rows that were processed: Read is the sum of Applied,
// Skipped and Refused, also after an error. A dry run applies nothing, and has
// Valid in that sum instead.
type Summary struct {
	DryRun bool `json:"dry_run,omitempty"`
	Valid  *int `json:"valid,omitempty"` // in a dry run, the rows that an import would try to store

	Read    int      `json:"read"`
	Applied int      `json:"applied"`
	Skipped int      `json:"skipped"`
	Refused int      `json:"refused"`
	Self    int      `json:"self"`   // of the skipped, relations of a user to themselves
	Causes  []Cause  `json:"causes"` // of the refused, in the order in which they were met
	Notes   []string `json:"notes"`  // what was assumed about the file

	Position feed.Position `json:"position,omitempty"` // a read at this position shows what was loaded
}

// String is the summary as a person reads it, in whole lines.
func (s Summary) String() string {
	var b strings.Builder
	if s.DryRun {
		fmt.Fprintf(&b, "dry run: read %d, valid %d, skipped %d, refused %d\n", s.Read, *s.Valid, s.Skipped, s.Refused)
	} else {
		fmt.Fprintf(&b, "read %d, applied %d, skipped %d, refused %d\n", s.Read, s.Applied, s.Skipped, s.Refused)
	}
	switch {
	case s.Skipped == 0:
	case s.DryRun: // it has no database, so it cannot know which rows are already stored
		fmt.Fprintf(&b, "Skipped: %d from a user to themselves.\n", s.Self)
	default:
		fmt.Fprintf(&b, "Skipped: %d already present, %d from a user to themselves.\n", s.Skipped-s.Self, s.Self)
	}
	for _, c := range s.Causes {
		fmt.Fprintf(&b, "Refused %d like %s: %s\n", c.Count, c.Place, c.Message)
	}
	for _, note := range s.Notes {
		fmt.Fprintln(&b, note)
	}
	if s.Applied > 0 && s.Position > 0 {
		fmt.Fprintf(&b, "Reads show it within 100 ms, or at once with Feedline-Min-Position: %d\n", s.Position)
	}
	return b.String()
}
