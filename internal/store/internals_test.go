package store

import "github.com/feedline/feedline/internal/feed"

// OutcomeOf shows the tests what a result from SQL means.
func (s *Store) OutcomeOf(r string, w feed.Write) (feed.Outcome, error) {
	return s.outcome(result(r), w)
}
