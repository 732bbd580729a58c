package feed

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

const (
	// RevocationLife is how long the erasure of an id is remembered by itself.
	// After that it counts against every user's tokens that are older still.
	RevocationLife = 365 * 24 * time.Hour
	// UndatedTokenBan is how long after an erasure a token without iat is refused, in case it is an old one.
	UndatedTokenBan = 24 * time.Hour
)

// UserHash is all that is remembered of an erased id.
type UserHash int64

// EveryUser stands for the erased ids whose own hashes have been forgotten.
const EveryUser UserHash = 0

// Hash is stored, and the SQL function feedline.hash_id gives the same number.
func (u UserID) Hash() UserHash {
	sum := sha256.Sum256([]byte(u))
	return UserHash(binary.BigEndian.Uint64(sum[:]))
}

// Revoked reports whether a token may belong to a user who was erased at
// erasedAt, and not to whoever has the id now. Either time is zero if there is none.
func Revoked(issued, erasedAt time.Time) bool {
	if issued.IsZero() {
		return time.Since(erasedAt) < UndatedTokenBan
	}
	return issued.Before(erasedAt)
}
