package timeline

import (
	"context"
	"fmt"
	"hash/crc32"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

var errOneself = feed.Invalid("user and other are the same: name somebody else")

// Relate makes user follow, mute or block other.
func (s *Service) Relate(ctx context.Context, rel feed.Relation, user, other feed.UserID) (feed.Position, error) {
	if user == other {
		return 0, errOneself
	}
	defer s.active.note(user, false) // by then the user exists
	return s.wrote(s.store.Relate(ctx, rel, user, other))
}

// Unrelate undoes Relate.
func (s *Service) Unrelate(ctx context.Context, rel feed.Relation, user, other feed.UserID) (feed.Position, error) {
	if user == other {
		return 0, errOneself
	}
	return s.wrote(s.store.Unrelate(ctx, rel, user, other))
}

// EraseUser removes a user's posts, relations and marker.
func (s *Service) EraseUser(ctx context.Context, user feed.UserID) (feed.Position, error) {
	return s.wrote(s.store.EraseUser(ctx, user))
}

// Related pages a list of users, newest account first. rest is nil at its end.
// A list's cursor holds a user key where a timeline's holds a rank, and names its list.
func (s *Service) Related(ctx context.Context, list store.List, user feed.UserID, cursor feed.Cursor, limit int) (users []store.User, rest *feed.Cursor, err error) {
	name := listNumber(list, user)
	if cursor.Seen != name && cursor.Seen != 0 {
		return nil, nil, feed.Invalid("cursor belongs to another list of users: send one from this list")
	}
	view, err := s.log.Current(ctx)
	if err != nil {
		return nil, nil, err
	}
	users, err = s.store.Related(ctx, view.Point, list, user, feed.UserKey(cursor.Rank), limit+1)
	if len(users) <= limit {
		return users, nil, err
	}
	return users[:limit], &feed.Cursor{Direction: feed.Listed, Rank: feed.Rank(users[limit-1].Key), Seen: name}, nil
}

// listNumber is never 0, and is part of cursors that callers hold.
func listNumber(list store.List, user feed.UserID) feed.Position {
	return feed.Position(crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %t %s", list.Relation, list.Incoming, user))) + 1
}
