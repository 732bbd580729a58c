package cache

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/feedline/feedline/internal/feed"
)

// Redis holds two kinds of string record, with fields separated by spaces:
//
//	checkpoint:  version epoch through seen target stamp
//	reader:      version epoch built key depth manyBlockers followsLen mutedLen sets
//
// sets is the bytes of the followed, muted and blocked users, and then the stamp.
// Only this file and lua/records.lua know these formats. Scripts write every
// checkpoint, and a reader's first three fields, because they choose the epoch.

// recordVersion must change whenever a format does. A record of another
// version counts as missing, so it is rebuilt instead of being misread.
const recordVersion = "v2"

// Stamp is a random value that identifies one publish of a timeline, or one step of fan-out.
type Stamp string

const stampBytes = 12

func newStamp() Stamp { return Stamp(rand.Text()[:stampBytes]) }

// decodeCheckpoint returns a Checkpoint with no Epoch if record is missing, malformed or of another version.
func decodeCheckpoint(p feed.Partition, record string) Checkpoint {
	f := fields{rest: record}
	version, epoch, through, seen := f.word(), f.word(), f.number(), f.number()
	f.word() // only scripts use the target
	if version != recordVersion || through == 0 || seen == 0 || f.malformed {
		return Checkpoint{Partition: p}
	}
	return Checkpoint{p, Epoch(epoch), feed.Position(through), feed.Position(seen), Stamp(f.rest)}
}

// readerRecord is what Redis holds beside a timeline's ranks.
type readerRecord struct {
	epoch  Epoch
	built  feed.Position
	depth  int
	viewer feed.Viewer // without its ID, which is in the key
	stamp  Stamp
}

// encodeReaderBody returns the fields of a reader record that follow built.
func encodeReaderBody(snapshot feed.Snapshot, stamp Stamp) string {
	v, manyBlockers := &snapshot.Viewer, "0"
	if v.ManyBlockers {
		manyBlockers = "1"
	}
	return decimal(v.Key) + " " + strconv.Itoa(snapshot.Depth) + " " + manyBlockers + " " +
		strconv.Itoa(len(v.Follows)) + " " + strconv.Itoa(len(v.Muted)) + " " +
		string(v.Follows) + string(v.Muted) + string(v.Blocked) + string(stamp)
}

// decodeReader reports false if record is missing, malformed or of another version.
func decodeReader(record string) (r readerRecord, ok bool) {
	f := fields{rest: record}
	version := f.word()
	r.epoch, r.built = Epoch(f.word()), feed.Position(f.number())
	r.viewer.Key, r.depth, r.viewer.ManyBlockers = feed.UserKey(f.number()), f.number(), f.number() != 0
	followsLen, mutedLen := f.number(), f.number()
	r.viewer.Follows, r.viewer.Muted = feed.UserSet(f.bytes(followsLen)), feed.UserSet(f.bytes(mutedLen))
	r.viewer.Blocked = feed.UserSet(f.bytes(len(f.rest) - stampBytes))
	r.stamp = Stamp(f.rest)
	return r, version == recordVersion && r.epoch != "" && !f.malformed
}

// fields takes values from the front of a record without copying them.
type fields struct {
	rest      string
	malformed bool // some value could not be read
}

func (f *fields) word() (w string) {
	w, f.rest, _ = strings.Cut(f.rest, " ")
	return w
}

func (f *fields) number() int {
	n, err := strconv.Atoi(f.word()) // several times faster than ParseInt
	f.malformed = f.malformed || err != nil || n < 0
	return n
}

func (f *fields) bytes(n int) (b string) {
	if n < 0 || n > len(f.rest) {
		f.malformed = true
		return ""
	}
	b, f.rest = f.rest[:n], f.rest[n:]
	return b
}
