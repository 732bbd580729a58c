package transfer

import (
	"errors"

	"github.com/feedline/feedline/internal/feed"
)

// tally counts rows into a Summary, and reports the refused ones.
type tally struct {
	Summary
	refused func(Refusal)
	causes  map[string]int // each kind's index in Causes
}

func newTally(o Options) tally {
	return tally{Causes: []Cause{}, refused: o.Refused, causes: map[string]int{}}
}

func (t *tally) count(r row, outcome feed.Outcome) {
	t.Read++
	switch {
	case outcome.Changed:
		t.Applied++
	case outcome.Refusal == nil:
		t.Skipped++
	case errors.Is(outcome.Refusal, feed.ErrSelfRelation): // real graphs are full of these
		t.Skipped++
		t.Self++
	default:
		t.Refused++
		cause := outcome.Refusal.Error()
		if n := t.countCause(r.Place, cause); t.refused != nil {
			t.refused(Refusal{Place: r.Place, IDs: idsOf(r.write), Cause: cause, Example: n <= examplesPerCause})
		}
	}
}
