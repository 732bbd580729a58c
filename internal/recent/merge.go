package recent

import (
	"slices"

	"github.com/feedline/feedline/internal/feed"
)

// Coverage says how much of the log a stored timeline includes.
type Coverage struct {
	Built   feed.Position // it was read from Postgres here, with every kind of post
	Through feed.Position // fan-out has added posts up to here, but never pulled ones
}

func (c Coverage) newest() feed.Position { return max(c.Built, c.Through) }

// CanComplete reports whether Merge can bring the viewer's stored home timeline up to this view.
func (v *View) CanComplete(viewer *feed.Viewer, coverage Coverage) bool {
	after := coverage.newest()
	if !v.leadsOnFrom(after) || coverage.Built < v.horizon() || v.importOutdates(viewer, coverage.Built) {
		return false
	}
	// stale-reader: the timeline was built from relations that have changed since.
	return !v.revisesViewer(viewer.ID, after)
}

// revisesViewer reports whether a change after a position outdates what is cached of a user.
func (v *View) revisesViewer(user feed.UserID, after feed.Position) bool {
	v.mu.RLock()
	last, indexedAfter := v.revised[user], v.newest.start
	v.mu.RUnlock()
	if after >= indexedAfter && last <= v.Position {
		return last > after
	}
	changes, _ := v.Since(after) // the index has moved on from this view
	return slices.ContainsFunc(changes, func(c feed.Change) bool { return c.RevisesViewer() && c.User == user })
}

// Merge adds to a stored timeline's answer the posts of its sources that it lacks
// (recent-merge): those that fan-out has yet to deliver, and pulled ones. It reuses stored.Ranks.
func (v *View) Merge(stored feed.Candidates, span feed.Span, sources feed.SourceSet, coverage Coverage) feed.Candidates {
	v.mu.RLock()
	defer v.mu.RUnlock()
	stored = v.mergeKind(&v.pushed, stored, span, sources, coverage.newest())
	return v.mergeKind(&v.pulled, stored, span, sources, coverage.Built)
}

// mergeKind adds the posts of one kind that came after a position. It goes through the
// sources or through the changes, whichever are fewer, unless only one way has them all.
func (v *View) mergeKind(index *sourceIndex, c feed.Candidates, span feed.Span, sources feed.SourceSet, after feed.Position) feed.Candidates {
	if index.newest <= after {
		return c
	}
	last := len(v.changes) - 1
	fewerChanges := v.leadsOnFrom(after) && (last < sources.Len() || v.changes[last-sources.Len()].Position <= after)
	if !fewerChanges && after >= index.start {
		return index.merge(c, span, sources, after)
	}
	for i := last; i >= 0 && v.changes[i].Position > after; i-- {
		if change := &v.changes[i]; change.Kind == index.kind && sources.Has(change.Source()) {
			c.Ranks, _ = span.Add(c.Ranks, change.Rank)
		}
	}
	return c
}
