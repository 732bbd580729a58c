package feed

import "time"

// Marker is where a user stopped reading. If it is not Set, Cursor is the beginning of the timeline.
type Marker struct {
	Cursor Cursor
	Set    bool
}

// MarkerSnapshot says which moves of markers had been committed at some moment. Only Postgres can read it.
type MarkerSnapshot string

// MarkerMoves is whose markers have moved between two snapshots.
type MarkerMoves struct {
	Users   []UserHash
	TooMany bool // to list them all
	Upto    MarkerSnapshot
}

// MarkerMoveLife is how long Postgres keeps the record of a move.
const MarkerMoveLife = 2 * time.Minute
