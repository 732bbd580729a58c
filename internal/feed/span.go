package feed

import (
	"slices"
	"sort"
)

// Span asks for the first Limit ranks strictly between After and Before,
// going in Direction.
type Span struct {
	Direction     Direction
	After, Before Rank
	Limit         int
}

// Span returns the next limit ranks beyond the cursor.
func (c Cursor) Span(limit int) Span {
	if c.Direction == Older {
		return Span{Older, MinRank, c.Rank, limit}
	}
	return Span{Newer, c.Rank, MaxRank, limit}
}

// Candidates is a store's answer to a span: ranks that may be in a timeline, in walking order.
type Candidates struct {
	Ranks []Rank
	Floor Rank // the answer is complete only from here up
}

// Of answers the span from a list in ascending order. The answer has room for what Add may add.
func (s Span) Of(ascending []Rank) []Rank {
	start, _ := slices.BinarySearch(ascending, s.After+1)
	end, _ := slices.BinarySearch(ascending, s.Before)
	within, ranks := ascending[min(start, end):end], make([]Rank, 0, s.Limit)
	if s.Direction == Newer {
		return append(ranks, within[:min(len(within), s.Limit)]...)
	}
	ranks = append(ranks, within[max(len(within)-s.Limit, 0):]...)
	slices.Reverse(ranks)
	return ranks
}

// Add inserts r into ranks, which is the span's answer so far in walking order, and drops
// whatever no longer fits the limit. kept is false if r lies outside the span, or does not fit itself.
func (s Span) Add(ranks []Rank, r Rank) (best []Rank, kept bool) {
	if r <= s.After || r >= s.Before {
		return ranks, false
	}
	i := len(ranks)
	if i > 0 && s.precedes(r, ranks[i-1]) { // most ranks belong at the far end, or are turned down there
		i = sort.Search(i-1, func(j int) bool { return s.precedes(r, ranks[j]) })
	}
	switch {
	case i > 0 && ranks[i-1] == r:
		return ranks, true
	case i == s.Limit:
		return ranks, false
	case len(ranks) < s.Limit:
		ranks = append(ranks, 0)
	}
	copy(ranks[i+1:], ranks[i:])
	ranks[i] = r
	return ranks, true
}

// Merge adds a list in ascending order to ranks, as Add would one by one, but
// looks only at the part that can matter.
func (s Span) Merge(ranks, ascending []Rank) []Rank {
	kept := true
	if s.Direction == Older {
		end, _ := slices.BinarySearch(ascending, s.Before)
		for i := end - 1; i >= 0 && kept; i-- {
			ranks, kept = s.Add(ranks, ascending[i])
		}
		return ranks
	}
	start, _ := slices.BinarySearch(ascending, s.After+1)
	for i := start; i < len(ascending) && kept; i++ {
		ranks, kept = s.Add(ranks, ascending[i])
	}
	return ranks
}

func (s Span) precedes(a, b Rank) bool {
	if s.Direction == Older {
		return a > b
	}
	return a < b
}
