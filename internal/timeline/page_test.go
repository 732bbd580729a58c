package timeline

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/memstore"
)

// BenchmarkWarmPage reads the first page of a reader who follows 200 authors, from the reader cache.
func BenchmarkWarmPage(b *testing.B) {
	const reader, authors = 1, 200
	for _, c := range []struct {
		name          string
		repostPercent int
	}{{"posts", 0}, {"reposts", 20}} {
		b.Run(c.name, func(b *testing.B) {
			f, random := newFixture(b, 500, 40, 65536, 1<<20), rand.New(rand.NewPCG(1, 1))
			var originals []feed.Rank
			for author := range feed.UserKey(authors) {
				f.db.Relate(reader, memstore.Follows, author+1, true)
				originals = append(originals, f.db.Add(feed.Post{Author: author + 1}))
			}
			for range 1000 {
				post := feed.Post{Author: feed.UserKey(1 + random.IntN(authors))}
				if random.IntN(100) < c.repostPercent {
					post.Original = originals[random.IntN(authors)]
				}
				f.db.Add(post)
			}
			err := f.Warm(b.Context(), []feed.UserID{memstore.ID(reader)}, f.settings.Cap)[0].Err
			require.NoError(b, err)

			var page Page
			b.ReportAllocs()
			for b.Loop() {
				if page, err = f.Home(b.Context(), memstore.ID(reader), feed.Top, DefaultLimit); err != nil {
					b.Fatal(err)
				}
			}
			require.Equal(b, FromCache, page.Origin)
			require.Len(b, page.Entries, DefaultLimit)
		})
	}
}
