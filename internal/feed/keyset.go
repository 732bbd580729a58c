package feed

import (
	"encoding/binary"
	"slices"
)

// KeySet is a sorted set of keys. It is packed into a string, so that it can be
// stored in Redis and searched in place, with nothing to decode on a read.
type KeySet[K ~int64] string

// The two kinds of set.
type (
	UserSet   = KeySet[UserKey]
	SourceSet = KeySet[SourceKey]
)

// keyBytes holds 2^40 keys, which is 17 billion users.
const keyBytes = 5

// NewKeySet packs keys, which it sorts in place. It leaves out the zero key, which is Nobody's.
func NewKeySet[K ~int64](keys []K) KeySet[K] {
	slices.Sort(keys)
	packed := make([]byte, 0, len(keys)*keyBytes)
	for _, k := range slices.Compact(keys) {
		if k != 0 {
			packed = append(packed, byte(k), byte(k>>8), byte(k>>16), byte(k>>24), byte(k>>32))
		}
	}
	return KeySet[K](packed)
}

// Len is the number of keys.
func (s KeySet[K]) Len() int { return len(s) / keyBytes }

// At returns the i-th smallest key.
func (s KeySet[K]) At(i int) K {
	b := s[i*keyBytes : i*keyBytes+keyBytes]
	return K(uint32(b[0])|uint32(b[1])<<8|uint32(b[2])<<16|uint32(b[3])<<24) | K(b[4])<<32
}

// Has reports whether k is in the set.
func (s KeySet[K]) Has(k K) bool {
	lo, n := 0, s.Len()
	if n == 0 {
		return false
	}
	// This is a binary search whose step is arithmetic rather than a branch. A processor cannot predict
	// that branch, and a page searches once for every post. A step never looks at the first key, so it
	// can take a key in one load, along with the three bytes before it.
	for n > 1 {
		half := n / 2
		end := (lo + half + 1) * keyBytes
		lo += half &^ int((k-K(binary.LittleEndian.Uint64([]byte(s[end-8:end]))>>24))>>63)
		n -= half
	}
	return s.At(lo) == k
}

// Keys unpacks the set.
func (s KeySet[K]) Keys() []K {
	keys := make([]K, s.Len())
	for i := range keys {
		keys[i] = s.At(i)
	}
	return keys
}
