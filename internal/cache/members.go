package cache

import (
	"encoding/binary"
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// A member of a timeline's ZSET holds several neighbouring ranks, and is scored by the lowest. Redis keeps a ZSET
// as a compact listpack up to 128 members of 64 bytes, and as a skiplist of ten times the size beyond that.
//
// A rank is seven bytes, big-endian. The first changes once in nine years, so the ranks of a member share it:
//
//	member:  first byte, then the other six bytes of each rank, ascending
//
// Only this file, lua/members.lua and lua/apply.lua know the format.
const (
	rankBytes    = 7
	lowBytes     = 6
	lowBits      = 8 * lowBytes
	maxPerMember = 10
)

// ranksPerMember is smaller for a tiny cap, since trimming keeps the space of one member free.
func ranksPerMember(timelineCap int) int { return min(max(timelineCap/2, 1), maxPerMember) }

// appendRank appends the last n bytes of a rank.
func appendRank(b []byte, rank feed.Rank, n int) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(rank))
	return append(b, whole[8-n:]...)
}

// appendMembers appends ZADD's scores and members for ascending ranks, newest first.
func appendMembers(args []any, ranks []feed.Rank, perMember int) []any {
	for len(ranks) > 0 {
		first := max(len(ranks)-perMember, 0)
		for ranks[first]>>lowBits != ranks[len(ranks)-1]>>lowBits {
			first++
		}
		member := appendRank(make([]byte, 0, 1+perMember*lowBytes), ranks[first], rankBytes)
		for _, rank := range ranks[first+1:] {
			member = appendRank(member, rank, lowBytes)
		}
		args, ranks = append(args, int64(ranks[first]), member), ranks[:first]
	}
	return args
}

// decodeMembers takes members newest first, and returns their ranks in ascending order.
// ok is false if Feedline cannot have written them.
func decodeMembers(members []string) (ranks []feed.Rank, ok bool) {
	ranks = make([]feed.Rank, 0, len(members)*maxPerMember)
	last := feed.Rank(-1)
	for _, member := range slices.Backward(members) {
		if len(member) < rankBytes || (len(member)-1)%lowBytes != 0 {
			return nil, false
		}
		shared := feed.Rank(member[0]) << lowBits
		for b := member[1:]; len(b) >= lowBytes; b = b[lowBytes:] {
			rank := shared | feed.Rank(binary.BigEndian.Uint16([]byte(b[:2])))<<32 | feed.Rank(binary.BigEndian.Uint32([]byte(b[2:6])))
			if rank <= last {
				return nil, false
			}
			ranks, last = append(ranks, rank), rank
		}
	}
	return ranks, last < feed.MaxRank
}

// encodeRanks writes whole ranks one after another, which is how lua/apply.lua takes a delivery.
func encodeRanks(ranks []feed.Rank) []byte {
	b := make([]byte, 0, len(ranks)*rankBytes)
	for _, rank := range ranks {
		b = appendRank(b, rank, rankBytes)
	}
	return b
}
