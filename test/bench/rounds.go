package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// series is one contender's figure in each round.
type series []float64

// interleave gives every contender a turn in each round, starting one further
// on each time, so that a noisy moment or a place in the order favours nobody.
func interleave(rounds int, contenders ...func() float64) []series {
	results := make([]series, len(contenders))
	for round := range rounds {
		for i := range contenders {
			next := (round + i) % len(contenders)
			results[next] = append(results[next], contenders[next]())
		}
	}
	return results
}

// saturating is a contender that keeps the usual connections busy for a turn.
// It has a turn at once, which does not count, to fill pools and caches.
func (t *trial) saturating(l *load) func() float64 {
	contender := func() float64 { return t.during(l, connections, t.lasting(turn)) }
	contender()
	return contender
}

// over divides round by round.
func (s series) over(other series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / other[i]
	}
	return ratios
}

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// times words ratios as their median and spread.
func (s series) times() string {
	return fmt.Sprintf("%sx (%s to %s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// percentile returns the lowest of values that p percent of them do not exceed.
func percentile[T cmp.Ordered](values []T, p float64) T {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[max(0, int(math.Ceil(p*float64(len(sorted))/100))-1)]
}
