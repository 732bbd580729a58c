package ops

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

const usersPerQuery = 1000

// Selection is the users that a backfill is for.
type Selection struct {
	Size    int64
	Unknown []feed.UserID // named, but with no post or relation, and so left out
	users   iter.Seq2[feed.UserID, error]
}

// Cohort is a selection that is read from Postgres a page at a time.
func (j *Jobs) Cohort(ctx context.Context, cohort store.Cohort) (Selection, error) {
	size, err := j.Store.CountUsers(ctx, cohort)
	return Selection{Size: size, users: func(yield func(feed.UserID, error) bool) {
		for after, more := feed.Nobody, true; more; {
			page, err := j.Store.Users(ctx, cohort, after, usersPerQuery)
			if err != nil {
				yield("", err)
				return
			}
			for _, user := range page {
				if after = user.Key; !yield(user.ID, nil) {
					return
				}
			}
			more = len(page) == usersPerQuery
		}
	}}, err
}

// Named is a selection of the given users, in their order and each once.
func (j *Jobs) Named(ctx context.Context, ids []feed.UserID) (a Selection, err error) {
	var known []feed.UserID
	seen := make(map[feed.UserID]bool, len(ids))
	for chunk := range slices.Chunk(ids, usersPerQuery) {
		unknown, err := j.Store.UnknownUsers(ctx, chunk)
		if err != nil {
			return a, err
		}
		for _, id := range unknown {
			if !seen[id] {
				seen[id], a.Unknown = true, append(a.Unknown, id)
			}
		}
		for _, id := range chunk {
			if !seen[id] {
				seen[id], known = true, append(known, id)
			}
		}
	}
	a.Size, a.users = int64(len(known)), func(yield func(feed.UserID, error) bool) {
		for _, id := range known {
			if !yield(id, nil) {
				return
			}
		}
	}
	return a, nil
}

// ReadUsers reads one id a line, skipping blank lines. Ids are compared
// exactly, so nothing else is trimmed.
func ReadUsers(r io.Reader) (ids []feed.UserID, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Split(scanLines)
	n := 1
	for ; lines.Scan(); n++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		id, err := feed.ParseID[feed.UserID](fmt.Sprintf("line %d", n), lines.Text())
		if err != nil {
			return nil, fmt.Errorf("%w (%s)", err, fileFormat)
		}
		ids = append(ids, id)
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is far too long for an id (%s)", n, fileFormat)
	}
	return ids, lines.Err()
}

// scanLines is bufio.ScanLines, for which a lone CR ends a line too.
func scanLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if i := bytes.IndexAny(data, "\r\n"); i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	return bufio.ScanLines(data, atEOF)
}

const fileFormat = "expected one id a line, in UTF-8 or in UTF-16 with a byte-order mark"
