package feed

import "slices"

// KeySet is a sorted set of user keys, packed so that it is stored in Redis
// and searched in place, with nothing to decode on a read.
type KeySet string

// keyBytes holds 2^40 keys, which is 17 billion users.
const keyBytes = 5

// NewKeySet packs keys, which it sorts in place. It leaves out Nobody.
func NewKeySet(keys []UserKey) KeySet {
	slices.Sort(keys)
	packed := make([]byte, 0, len(keys)*keyBytes)
	for _, k := range slices.Compact(keys) {
		if k != Nobody {
			packed = append(packed, byte(k), byte(k>>8), byte(k>>16), byte(k>>24), byte(k>>32))
		}
	}
	return KeySet(packed)
}

// Len is the number of keys.
func (s KeySet) Len() int { return len(s) / keyBytes }

// At returns the i-th smallest key.
func (s KeySet) At(i int) UserKey {
	b := s[i*keyBytes : i*keyBytes+keyBytes]
	return UserKey(uint32(b[0])|uint32(b[1])<<8|uint32(b[2])<<16|uint32(b[3])<<24) | UserKey(b[4])<<32
}

// Has reports whether k is in the set.
func (s KeySet) Has(k UserKey) bool {
	lo, n := 0, s.Len()
	if n == 0 {
		return false
	}
	// The step is arithmetic, not a branch, because its direction is
	// unpredictable, and a page makes a search for every post.
	for n > 1 {
		half := n / 2
		lo += half &^ int((k-s.At(lo+half))>>63)
		n -= half
	}
	return s.At(lo) == k
}

// Keys unpacks the set.
func (s KeySet) Keys() []UserKey {
	keys := make([]UserKey, s.Len())
	for i := range keys {
		keys[i] = s.At(i)
	}
	return keys
}
