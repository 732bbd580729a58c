package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/feedline/feedline/internal/feed"
)

// These are the statements of a bulk import. They apply the same rules as Apply, to a
// whole chunk at a time, and log it as one change. Package importer decides what goes in a chunk.

// ErrTaken means that a live write took an id or a rank after StoredPosts or TakenRanks had found it free.
var ErrTaken = errors.New("an id or a rank has been taken since the chunk was planned")

// rowsByResult is the SQL type feedline.rows_by_result: the rows of a chunk, from 1, that had a result other than applied.
type rowsByResult struct {
	Result result
	Rows   []int32
}

func outcomesOf[W feed.Write](s *Store, writes []W, exceptions []rowsByResult, err error) ([]feed.Outcome, error) {
	if err != nil {
		return nil, unavailable(err)
	}
	outcomes := make([]feed.Outcome, len(writes))
	for i := range outcomes {
		outcomes[i].Changed = true
	}
	for _, group := range exceptions {
		for _, row := range group.Rows {
			if outcomes[row-1], err = s.outcome(group.Result, writes[row-1]); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, nil
}

// check runs a rule over a chunk, without the log lock and without writing.
func check[W feed.Write](ctx context.Context, s *Store, writes []W, sql string, args ...any) ([]feed.Outcome, error) {
	rows, _ := s.jobs.Query(ctx, sql, args...)
	exceptions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[rowsByResult])
	return outcomesOf(s, writes, exceptions, err)
}

// load writes a chunk.
func load[W feed.Write](ctx context.Context, s *Store, writes []W, sql string, args ...any) ([]feed.Outcome, error) {
	exceptions, err := write(ctx, s, statement{s.jobs, sql, args}, pgx.RowToStructByPos[rowsByResult])
	return outcomesOf(s, writes, exceptions, err)
}

func partitionsOf(users []feed.UserID) []int32 {
	return column(users, func(user feed.UserID) int32 { return int32(user.Partition()) })
}

// texts changes the type of ids. pgx handles []string without reflection.
func texts[ID ~string](ids []ID) []string {
	return column(ids, func(id ID) string { return string(id) })
}

// Analyze renews the planner's statistics of a table.
func (s *Store) Analyze(ctx context.Context, table string) error {
	_, err := s.jobs.Exec(ctx, `ANALYZE `+pgx.Identifier{"feedline", table}.Sanitize())
	return err
}

// StoredPosts returns those of ids that a post has, or had, and whether each is gone.
func (s *Store) StoredPosts(ctx context.Context, ids []feed.PostID) (map[feed.PostID]bool, error) {
	var (
		isGone = map[feed.PostID]bool{}
		id     feed.PostID
		gone   bool
	)
	rows, _ := s.jobs.Query(ctx, `SELECT * FROM feedline.import_find_posts($1)`, texts(ids))
	_, err := pgx.ForEachRow(rows, []any{(*string)(&id), &gone}, func() error {
		isGone[id] = gone
		return nil
	})
	return isGone, err
}

// TakenRun is a run of consecutive ranks that posts have.
type TakenRun struct{ First, NextFree feed.Rank }

// TakenRanks returns the runs that begin among the given ranks, in order.
func (s *Store) TakenRanks(ctx context.Context, ranks []feed.Rank) ([]TakenRun, error) {
	rows, _ := s.jobs.Query(ctx, `SELECT * FROM feedline.import_find_ranks($1) ORDER BY 1`, convert[int64](ranks))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[TakenRun])
}

// NextPosition returns the position that a change would get now.
func (s *Store) NextPosition(ctx context.Context) (next feed.Position, err error) {
	err = s.jobs.QueryRow(ctx, `SELECT feedline.after(feedline.head())`).Scan(&next)
	return next, err
}

// PlannedPost is a post of a chunk, with its place in timelines and in the order of insertion.
type PlannedPost struct {
	*feed.ImportPost
	Rank  feed.Rank
	Depth int // how many of its ancestors are in the same chunk
}

// CheckPosts says what would become of each post on its own.
func (s *Store) CheckPosts(ctx context.Context, posts []*feed.ImportPost) ([]feed.Outcome, error) {
	requests := make([]request, len(posts))
	for i, p := range posts {
		requests[i] = request{Row: i + 1, ID: p.ID, Actor: p.Author, CreatedAt: p.CreatedAt, ParentID: p.Prerequisite(), Fingerprint: p.Fingerprint()}
	}
	return check(ctx, s, posts, `SELECT result::text, rows FROM feedline.import_check_posts($1)`, requests)
}

// userList gives users their subscripts in an SQL array, which count from 1. No user, "", is 0.
type userList struct {
	ids        []feed.UserID
	subscripts map[feed.UserID]int32
}

func (l *userList) subscript(id feed.UserID) int32 {
	if l.subscripts == nil {
		l.subscripts = map[feed.UserID]int32{}
	}
	if id != "" && l.subscripts[id] == 0 {
		l.ids = append(l.ids, id)
		l.subscripts[id] = int32(len(l.ids))
	}
	return l.subscripts[id]
}

// column returns one field of every row.
func column[R, F any](rows []R, field func(R) F) []F {
	values := make([]F, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// ImportPosts writes a chunk of posts, whose ids are distinct and not stored.
func (s *Store) ImportPosts(ctx context.Context, posts []PlannedPost) ([]feed.Outcome, error) {
	var users userList
	columns := []any{
		column(posts, func(p PlannedPost) int32 { return int32(p.Depth) }),
		column(posts, func(p PlannedPost) int64 { return int64(p.Rank) }),
		column(posts, func(p PlannedPost) string { return string(p.ID) }),
		column(posts, func(p PlannedPost) int32 { return users.subscript(p.Author) }),
		column(posts, func(p PlannedPost) int32 { return users.subscript(p.ReplyAuthor()) }),
		column(posts, func(p PlannedPost) *string { return p.Text }),
		column(posts, func(p PlannedPost) string { return string(p.Data) }),
		column(posts, func(p PlannedPost) *time.Time { return p.CreatedAt }),
		column(posts, func(p PlannedPost) *time.Time { return p.EditedAt }),
		column(posts, func(p PlannedPost) string { return string(p.ReplyTo) }),
		column(posts, func(p PlannedPost) string { return string(p.RepostOf) }),
		column(posts, func(p PlannedPost) string { return string(p.Prerequisite()) }),
		column(posts, func(p PlannedPost) int64 { return int64(p.Fingerprint()) }),
	}
	outcomes, err := load(ctx, s, posts, `SELECT result::text, rows FROM feedline.import_posts($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		append([]any{texts(users.ids), partitionsOf(users.ids)}, columns...)...)
	if sqlState(err) == uniqueViolation {
		return nil, ErrTaken
	}
	return outcomes, err
}

// ImportReaders writes markers and times of activity, and returns the users whose rows changed.
// It makes those who do not exist, since nothing is stored for an id that has no user.
func (s *Store) ImportReaders(ctx context.Context, readers []*feed.ImportReader) ([]feed.UserID, error) {
	users, markers, active := make([]feed.UserID, len(readers)), make([]*feed.Rank, len(readers)), make([]*time.Time, len(readers))
	for i, r := range readers {
		users[i], markers[i], active[i] = r.User, r.Marker, r.ActiveAt
	}
	unknown, err := s.UnknownUsers(ctx, slices.Compact(slices.Sorted(slices.Values(users))))
	if err == nil && len(unknown) > 0 {
		err = s.exec(ctx, `SELECT feedline.import_users($1, $2)`, texts(unknown), partitionsOf(unknown))
	}
	if err != nil {
		return nil, err
	}
	return write(ctx, s, statement{s.jobs, `SELECT feedline.import_readers($1, $2, $3)`, []any{texts(users), markers, active}}, pgx.RowTo[feed.UserID])
}

// RelatedUser is a user, and how many relations of one kind they have.
type RelatedUser struct {
	feed.User
	Count int64
}

// CountRelations returns those of users who exist.
func (s *Store) CountRelations(ctx context.Context, rel feed.Relation, users []feed.UserID) ([]RelatedUser, error) {
	rows, _ := s.jobs.Query(ctx, `SELECT * FROM feedline.import_find_users($1, $2)`, texts(users), rel)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (u RelatedUser, err error) {
		err = row.Scan((*string)(&u.ID), (*int64)(&u.Key), &u.Count)
		return u, err
	})
}

// CheckRelations says what would become of each relation on its own, the limit aside. keyOf gives feed.Nobody for a new user.
func (s *Store) CheckRelations(ctx context.Context, relations []*feed.Relate, keyOf func(feed.UserID) feed.UserKey) ([]feed.Outcome, error) {
	actors, targets := make([]int64, len(relations)), make([]int64, len(relations))
	for i, r := range relations {
		actors[i], targets[i] = int64(keyOf(r.User)), int64(keyOf(r.Target))
	}
	return check(ctx, s, relations, `SELECT result::text, rows FROM feedline.import_check_relations($1, $2, $3)`, relations[0].Relation, actors, targets)
}

// ImportRelations writes a chunk of distinct relations of one kind, which CheckRelations has allowed since asOf. known gives what was true of
// a user at position asOf, which spares Postgres looking up and counting those who have not changed since.
func (s *Store) ImportRelations(ctx context.Context, relations []*feed.Relate, known func(feed.UserID) RelatedUser, asOf feed.Position) ([]feed.Outcome, error) {
	var users userList
	actors := column(relations, func(r *feed.Relate) int32 { return users.subscript(r.User) })
	targets := column(relations, func(r *feed.Relate) int32 { return users.subscript(r.Target) })
	keys := column(users.ids, func(id feed.UserID) int64 { return int64(known(id).Key) })
	room := column(users.ids, func(id feed.UserID) int64 { return int64(s.maxRelations) - known(id).Count })
	for _, actor := range actors {
		room[actor-1]--
	}
	return load(ctx, s, relations, `SELECT result::text, rows FROM feedline.import_relations($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		relations[0].Relation, actors, targets, asOf, texts(users.ids), partitionsOf(users.ids), keys, room, s.maxRelations)
}
