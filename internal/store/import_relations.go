package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// Pair is a relation between two different users.
type Pair struct{ Actor, Target feed.UserID }

// Relations loads a chunk of follows, mutes or blocks under the rules of Relate.
func (im *Importer) Relations(ctx context.Context, rel feed.Relation, pairs []Pair) ([]error, error) {
	distinct, first := make([]Pair, 0, len(pairs)), make([]int, len(pairs))
	seen := make(map[Pair]int, len(pairs))
	for i, p := range pairs {
		n, ok := seen[p]
		if !ok {
			n, distinct = len(distinct), append(distinct, p)
			seen[p] = n
		}
		first[i] = n
	}
	judged, err := im.relate(ctx, rel, distinct)
	if err != nil {
		return nil, err
	}
	verdicts := make([]error, len(pairs))
	for i, n := range first {
		verdicts[i], judged[n] = judged[n], cmp.Or(judged[n], ErrPresent)
	}
	return verdicts, nil
}

func (im *Importer) relate(ctx context.Context, rel feed.Relation, pairs []Pair) ([]error, error) {
	letters, written, err := im.offerRelations(ctx, rel, pairs)
	if err != nil {
		return nil, err
	}
	meaning := map[byte]error{'h': ErrPresent, 'b': errBlocked, 'l': im.store.errLimit(rel)}
	verdicts := make([]error, len(pairs))
	for i, p := range pairs {
		switch {
		case letters[i] != 'n':
			verdicts[i] = meaning[letters[i]]
		case !written:
			im.ordinary--
			if _, verdicts[i] = im.store.Relate(ctx, rel, p.Actor, p.Target); verdicts[i] != nil && !refusal(verdicts[i]) {
				return nil, verdicts[i]
			}
		default:
			if user, ok := im.users[p.Actor]; ok {
				im.users[p.Actor] = knownUser{user.key, user.held + 1}
			}
		}
	}
	return verdicts, nil
}

// offerRelations has Postgres judge the pairs, and write the new ones unless they are few.
func (im *Importer) offerRelations(ctx context.Context, rel feed.Relation, pairs []Pair) (letters string, written bool, err error) {
	var users cast
	actors, targets := make([]int32, len(pairs)), make([]int32, len(pairs))
	for i, p := range pairs {
		actors[i], targets[i] = users.place(p.Actor), users.place(p.Target)
	}
	if err := im.catchUp(ctx, rel); err != nil {
		return "", false, err
	}
	if err := im.resolve(ctx, &users); err != nil {
		return "", false, err
	}
	var at feed.Position
	began := time.Now()
	letters, err = writeOne(ctx, im.store, statement{im.store.jobs, `
		SELECT coalesce(pos, 0), letters FROM feedline.import_relations($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		[]any{im.since, users.ids, users.keys, users.partitions, rel, actors, targets, im.spare(&users, actors),
			im.store.committer.cfg.MaxRelations, im.ordinary}}, func(row pgx.CollectableRow) (letters string, err error) {
		err = row.Scan(&at, &letters)
		return letters, err
	})
	if err != nil {
		return "", false, err
	}
	if at != 0 {
		im.wroteChunk(string(rel), at, len(pairs), time.Since(began))
	}
	return letters, at != 0, nil
}

// spare returns the room that each user would have left if every row were new.
func (im *Importer) spare(users *cast, actors []int32) []int64 {
	spare := make([]int64, len(users.ids))
	for _, place := range actors {
		spare[place-1]--
	}
	for i, id := range users.ids {
		if spare[i] == 0 {
			spare[i] = math.MaxInt64 // only a target
		} else {
			spare[i] += int64(im.store.committer.cfg.MaxRelations) - im.users[feed.UserID(id)].held
		}
	}
	return spare
}
