package feed

import (
	"errors"
	"time"
)

// Why the change log cannot be read on from a point.
var (
	ErrPruned        = errors.New("the change log has been pruned past this position")
	ErrNewGeneration = errors.New("the database has a new generation")
	ErrDiverged      = errors.New("the database has crashed, failed over or been restored")
)

// IsLogGap reports whether err is one of those. No retry fixes them: the reader of the log must start afresh.
func IsLogGap(err error) bool {
	return errors.Is(err, ErrPruned) || errors.Is(err, ErrNewGeneration) || errors.Is(err, ErrDiverged)
}

// ErrSchemaNewer means that a later release has upgraded the database. This one
// would overlook whatever that added, so it must neither read nor write.
var ErrSchemaNewer = Errorf(CodeUnavailable, "the feedline schema is newer than this program: upgrade the program")

// Head is the state of the change log.
type Head struct {
	Point
	Pruned       Position // changes up to here have left the log
	OldestUsable Position // a timeline built before this is a miss
	Diverged     bool     // the database may have lost commits since its generation began
}

// LogSnapshot is what a process must know of the past before it can tail the log.
type LogSnapshot struct {
	Head
	Start       Position // Changes holds every change after it
	Changes     []Change
	Pulled      []Change // the pulled posts that a cached timeline may lack, by rank
	Erasures    []Erasure
	Revocations []Revocation
	Markers     MarkerSnapshot
}

// Tail is the changes that follow a point in the log, with no gap.
type Tail struct {
	After   Point
	Changes []Change
	Posts   []*Post // some of the posts that have arrived since, read after Changes
}

// Erasure is a retired user key.
type Erasure struct {
	Key      UserKey
	Position Position
	Swept    Position // when the user's last row was removed, or Forever
}

// Revocation is the last erasure of an id, or of any id if User is EveryUser.
type Revocation struct {
	User     UserHash
	ErasedAt time.Time
}

// ImportChunk is one transaction of a bulk import.
type ImportChunk struct {
	Position Position
	Kind     ChangeKind
	// Users are the authors of its posts, or those whose relations it changed.
	Users []UserKey
	// Everyone stands for chunks up to Position whose users are no longer known, or are too many to list.
	Everyone bool
}

// Answer is what Postgres found for a read at some position. Postgres keeps only
// its latest state, so it cannot always answer for an earlier one.
type Answer[T any] struct {
	Items []T
	// ExactFrom is 0 if Items holds for the position asked about. Otherwise the read must start again from there.
	ExactFrom Position
}
