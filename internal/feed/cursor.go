package feed

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// Direction is the way a walk moves through a timeline.
type Direction byte

// The directions. The values are part of cursors that callers hold.
const (
	Older Direction = 'o'
	Newer Direction = 'n'
	// Listed goes down a list of users, and no timeline takes it.
	Listed Direction = 'l'
)

// Cursor is a place in a timeline, whichever store serves it: the posts
// strictly beyond Rank in its direction.
type Cursor struct {
	Direction Direction
	Rank      Rank
	// Seen is the position through which the holder knows of edits and
	// deletes, so that a stream can replay the later ones. In a Listed
	// cursor it is a number that names the list, or 0 if any list takes it.
	Seen Position
}

// Top is the cursor of a first page.
var Top = Cursor{Direction: Older, Rank: MaxRank}

const cursorBytes = 1 + 8 + 8 + 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli) // processors compute this one directly

// String encodes the cursor with a checksum, so that a cut or mistyped one is
// refused rather than taken for another place.
func (c Cursor) String() string {
	b := append(make([]byte, 0, cursorBytes), byte(c.Direction))
	b = binary.BigEndian.AppendUint64(b, uint64(c.Rank))
	b = binary.BigEndian.AppendUint64(b, uint64(c.Seen))
	b = binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
	return base64.RawURLEncoding.EncodeToString(b)
}

// ParseCursor decodes what String made. field names it in the error.
func ParseCursor(field, s string) (Cursor, error) {
	if b, err := base64.RawURLEncoding.DecodeString(s); err == nil && len(b) == cursorBytes {
		c := Cursor{Direction(b[0]), Rank(binary.BigEndian.Uint64(b[1:])), Position(binary.BigEndian.Uint64(b[9:]))}
		inRange := c.Rank >= MinRank && c.Rank <= MaxRank && c.Seen >= 0 && c.Seen <= Position(MaxRank)
		if inRange && (c.Direction == Older || c.Direction == Newer || c.Direction == Listed) && c.String() == s {
			return c, nil
		}
	}
	return Cursor{}, Invalid("%s is not a cursor from this service: send one back unchanged", field)
}
