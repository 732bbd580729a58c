// Package cdn keeps shared HTTP caches up to date. It tags each public answer with
// surrogate keys, and purges the keys that each change in the log makes stale.
package cdn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/feedline/feedline/internal/feed"
)

// Key is a surrogate key. It is a short word of letters, digits and dashes
// whatever the ids hold, so a page of 200 reposts needs about 4 KiB of them.
type Key string

// everything is on all of Feedline's answers, and on nothing else in the cache.
const everything Key = "feedline"

func postKey(rank feed.Rank) Key { return Key("p-" + strconv.FormatInt(int64(rank), 36)) }

// writerKey is on every answer that shows a post by the user. Only their erasure purges it.
func writerKey(user feed.UserKey) Key { return Key("w-" + strconv.FormatInt(int64(user), 36)) }

// pagesKey is on an author's pages. It hashes the id, because a page can be cached before
// its author has a user key. Two ids with one hash would only purge each other's pages.
func pagesKey(author feed.UserID) Key {
	return Key("a-" + strconv.FormatUint(xxhash.Sum64String(string(author)), 36))
}

// Keys is a list of surrogate keys.
type Keys []Key

// String is the list as a header carries it.
func (k Keys) String() string {
	words := make([]string, len(k))
	for i, key := range k {
		words[i] = string(key)
	}
	return strings.Join(words, " ")
}

func (k Keys) with(more ...Key) Keys {
	for _, key := range more {
		if !slices.Contains(k, key) {
			k = append(k, key)
		}
	}
	return k
}

func (k Keys) withPost(p *feed.Post) Keys {
	if p == nil {
		return k
	}
	return k.with(postKey(p.Rank), writerKey(p.Author))
}

// PostKeys tags a single post.
func PostKeys(e feed.Entry) Keys { return Keys{everything}.withPost(e.Post).withPost(e.Original) }

// PageKeys tags a page of an author's posts. One key covers all that they wrote themselves.
func PageKeys(author feed.UserID, entries []feed.Entry) Keys {
	keys := Keys{everything, pagesKey(author)}
	for _, e := range entries {
		keys = keys.withPost(e.Original)
	}
	return keys
}

// outdatedBy lists the keys of the answers that a change makes wrong. A new
// post has no key to purge, because the 404 before it was not cacheable.
func outdatedBy(c feed.Change) Keys {
	switch {
	case c.IsPost():
		return Keys{pagesKey(c.User)}
	case c.RevisesPost():
		return Keys{pagesKey(c.User), postKey(c.Rank)}
	case c.Kind == feed.Erased && c.Key != feed.Nobody:
		return Keys{pagesKey(c.User), writerKey(c.Key)}
	case c.Kind == feed.ImportedPosts:
		return Keys{everything}
	}
	return nil
}
