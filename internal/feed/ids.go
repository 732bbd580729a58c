// Package feed is Feedline's vocabulary and its visibility rule. It does no I/O.
package feed

import (
	"hash/crc32"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// UserID is the caller's own name for a user.
type UserID string

// PostID is the caller's own name for a post.
type PostID string

// MaxIDBytes bounds user and post ids.
const MaxIDBytes = 255

// ParseID checks a user or post id. field names it in the error.
func ParseID[ID UserID | PostID](field, s string) (ID, error) {
	switch {
	case s == "":
		return "", Invalid("%s is missing or empty: give an id of 1 to %d bytes", field, MaxIDBytes)
	case len(s) > MaxIDBytes:
		return "", Invalid("%s is %d bytes long: an id has at most %d", field, len(s), MaxIDBytes)
	case !utf8.ValidString(s):
		return "", Invalid("%s is not valid UTF-8", field)
	case strings.ContainsFunc(s, unicode.IsControl):
		return "", Invalid("%s contains a control character: remove it", field)
	case s == "." || s == "..":
		return "", Invalid("%s cannot be %q, which URLs do not preserve: choose another id", field, s)
	}
	return ID(s), nil
}

// UserKey is a user's internal number. Erasure retires it for good, so an id
// that comes back gets a new one. Its low bits are the user's Partition, which
// lets a worker pick its own followers straight from the index.
type UserKey int64

// Nobody is the key of a user Postgres does not know. No set contains it.
const Nobody UserKey = 0

// ErasedUser stands for the erased author that a reply answers. Like Nobody it
// is in no set, but the post remains a reply.
const ErasedUser UserKey = -1

// Partition is a group of readers that share a checkpoint and a Redis hash tag.
type Partition int16

// Partitions is part of the stored format: every UserKey embeds one.
const Partitions = 64

// AllPartitions lists them in order.
func AllPartitions() []Partition {
	all := make([]Partition, Partitions)
	for i := range all {
		all[i] = Partition(i)
	}
	return all
}

// Partition returns the group that the user's timeline belongs to.
func (u UserID) Partition() Partition {
	return Partition(crc32.ChecksumIEEE([]byte(u)) % Partitions)
}

// Partition returns the partition of the user's id.
func (k UserKey) Partition() Partition { return Partition(k % Partitions) }

// Position is a place in the change log: microseconds since 1970, or the last
// position plus one if that is larger. Position order is commit order.
type Position int64

// Add moves p by a duration on the log's clock.
func (p Position) Add(d time.Duration) Position { return p + Position(d.Microseconds()) }

// Rank is a post's place in every timeline: the position it arrived at or, for
// history, its date. It is unique, never changes and is never above that position.
type Rank int64

// Ranks lie strictly between these, where a ZSET score is exact.
const (
	MinRank Rank = 0
	MaxRank Rank = 1 << 53
)

// Generation names one unbroken history of the database. Positions, ranks and
// keys of different generations have nothing to do with each other.
type Generation string

// Point is a position in a generation.
type Point struct {
	Generation Generation
	Position   Position
}

// Forever is later than every position.
const Forever Position = math.MaxInt64
