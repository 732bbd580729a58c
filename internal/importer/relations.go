package importer

import (
	"context"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

func (im *Importer) relations(ctx context.Context, relations []*feed.Relate) ([]feed.Outcome, error) {
	if err := im.users.load(ctx, im.store, relations); err != nil {
		return nil, err
	}
	outcomes, err := im.store.CheckRelations(ctx, relations, func(id feed.UserID) feed.UserKey { return im.users.get(id).Key })
	if err != nil {
		return nil, err
	}
	var fresh []int
	firstRow := make(map[feed.Relate]int, len(relations))
	for row, r := range relations {
		if _, repeated := firstRow[*r]; !repeated && outcomes[row].Changed {
			fresh, firstRow[*r] = append(fresh, row), row
		}
	}
	err = applyRows(outcomes, relations, fresh, func(some []*feed.Relate) ([]feed.Outcome, error) { return im.newRelations(ctx, some) })
	if len(fresh) < len(relations) {
		for row, r := range relations { // a repeat of a fresh row changes nothing, and shares any refusal
			if first, ok := firstRow[*r]; ok && first != row {
				outcomes[row] = feed.Outcome{Refusal: outcomes[first].Refusal}
			}
		}
	}
	return outcomes, err
}

func (im *Importer) newRelations(ctx context.Context, relations []*feed.Relate) ([]feed.Outcome, error) {
	if len(relations) <= im.ordinaryLeft {
		writes := make([]feed.Write, len(relations))
		for i, r := range relations {
			writes[i] = r
		}
		return im.ordinary(ctx, writes)
	}
	outcomes, err := im.bulk(string(relations[0].Relation), func() ([]feed.Outcome, error) {
		return im.store.ImportRelations(ctx, relations, im.users.get, im.users.asOf.Position)
	})
	im.users.noteChunk(relations, outcomes)
	return outcomes, err
}

const (
	maxCachedUsers = 500_000
	maxChangesRead = 10_000 // past this many live changes between two chunks, it is cheaper to forget everybody
)

// userCache remembers users' keys and how many relations each has, as of one position.
// Without it, each chunk would count its users' relations again to enforce the limit.
type userCache struct {
	relation  feed.Relation
	asOf      feed.Point
	ownChunks int // written since asOf, and already counted in users
	users     map[feed.UserID]store.RelatedUser
}

// get returns the zero value for a user who does not exist.
func (c *userCache) get(id feed.UserID) store.RelatedUser { return c.users[id] }

// load brings the cache up to date, and adds the users of relations.
func (c *userCache) load(ctx context.Context, s *store.Store, relations []*feed.Relate) error {
	if err := c.forgetChanged(ctx, s, relations[0].Relation); err != nil {
		return err
	}
	var missing []feed.UserID
	for _, r := range relations {
		for _, id := range [...]feed.UserID{r.User, r.Target} {
			if _, cached := c.users[id]; !cached {
				missing = append(missing, id)
			}
		}
	}
	found, err := s.CountRelations(ctx, c.relation, missing)
	for _, user := range found {
		c.users[user.ID] = user
	}
	return err
}

// forgetChanged drops the users whom others have changed since asOf, or everybody if it cannot tell who those are.
func (c *userCache) forgetChanged(ctx context.Context, s *store.Store, relation feed.Relation) error {
	changes, err := s.Changes(ctx, c.asOf, maxChangesRead)
	if err != nil && !feed.IsLogGap(err) { // the first call has a gap too, having no generation yet
		return err
	}
	for _, change := range changes {
		if c.asOf.Position = change.Position; change.RevisesViewer() {
			delete(c.users, change.User)
		} else if change.Kind == feed.ImportedRelations {
			c.ownChunks--
		}
	}
	if err == nil && c.ownChunks == 0 && len(changes) < maxChangesRead && relation == c.relation && len(c.users) <= maxCachedUsers {
		return nil
	}
	head, err := s.Head(ctx)
	*c = userCache{relation: relation, asOf: head.Point, users: map[feed.UserID]store.RelatedUser{}}
	return err
}

// noteChunk counts the relations that this import has just written.
func (c *userCache) noteChunk(relations []*feed.Relate, outcomes []feed.Outcome) {
	for i, outcome := range outcomes {
		if !outcome.Changed {
			continue
		}
		c.ownChunks = 1
		if user, cached := c.users[relations[i].User]; cached {
			user.Count++
			c.users[user.ID] = user
		}
	}
}
