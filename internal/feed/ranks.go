package feed

import "slices"

// Add offers r to ranks, which holds the span's best answer so far in walking
// order, and returns the new best. kept is false if r lies outside the span or
// beyond a full answer.
func (s Span) Add(ranks []Rank, r Rank) (best []Rank, kept bool) {
	if r <= s.After || r >= s.Before {
		return ranks, false
	}
	i := len(ranks) // from the far end, where most offers are turned down or belong
	for i > 0 && s.precedes(r, ranks[i-1]) {
		i--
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

// Line is a reader's timeline as one Postgres snapshot had it.
type Line struct {
	Reader Reader
	Built  Point
	// Ranks ascend, and are complete from the first one up: it is the floor.
	// A line that reaches the beginning of history starts with MinRank.
	Ranks []Rank
}
