package recent

import (
	"maps"

	"github.com/feedline/feedline/internal/feed"
)

// maxImportedUsers bounds the index. Imports that concern more users than this make a miss of every older timeline.
const maxImportedUsers = 1_000_000

// importIndex says which timelines a bulk load has outdated. Imported rows are
// not fanned out, so a timeline that they concern is rebuilt when it is next read.
type importIndex struct {
	// The last chunk with a post by each user, and the last that changed each one's relations.
	authors, readers map[feed.UserKey]feed.Position
	everyone         feed.Position // the last chunk whose users are not listed
}

func newImportIndex() importIndex {
	return importIndex{authors: map[feed.UserKey]feed.Position{}, readers: map[feed.UserKey]feed.Position{}}
}

func (x *importIndex) add(chunk feed.ImportChunk) {
	if chunk.Everyone || len(x.authors)+len(x.readers) > maxImportedUsers {
		x.everyone = max(x.everyone, chunk.Position)
		x.expire(x.everyone)
		return
	}
	index := x.readers
	if chunk.Kind == feed.ImportedPosts {
		index = x.authors
	}
	for _, user := range chunk.Users {
		index[user] = max(index[user], chunk.Position)
	}
}

// expire forgets the chunks up to a position that no usable timeline is older than.
func (x *importIndex) expire(upto feed.Position) {
	old := func(_ feed.UserKey, position feed.Position) bool { return position <= upto }
	maps.DeleteFunc(x.authors, old)
	maps.DeleteFunc(x.readers, old)
}

func (x *importIndex) changedRelations(reader feed.UserKey, after feed.Position) bool {
	return max(x.everyone, x.readers[reader]) > after
}

func (x *importIndex) addedPosts(authors feed.UserSet, after feed.Position) bool {
	for i := 0; i < authors.Len() && len(x.authors) > 0; i++ {
		if x.authors[authors.At(i)] > after {
			return true
		}
	}
	return false
}

// ImportedRelations reports whether an import after position may have changed the reader's relations.
func (v *View) ImportedRelations(reader feed.UserKey, position feed.Position) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.imports.changedRelations(reader, position)
}

// importOutdates reports whether an import may have changed a timeline since it was built. The index
// can be ahead of the view, which at worst gives a needless miss, and never one for a timeline built at the view.
func (v *View) importOutdates(viewer *feed.Viewer, built feed.Position) bool {
	if built >= v.lastImport {
		return false
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.imports.changedRelations(viewer.Key, built) || v.imports.addedPosts(viewer.Follows, built)
}
