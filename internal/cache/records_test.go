package cache

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
)

func TestAViewerComesBackAsItWasPublished(t *testing.T) {
	c := open(t, rand.Text())
	set := func(keys ...feed.UserKey) feed.UserSet { return feed.NewKeySet(keys) }
	const space = ' ' // as a byte of a set, it must not end a field
	viewer := feed.Viewer{ID: "ada", Key: 7, Follows: set(7, space), Muted: set(8), Blocked: set(9, space<<8), ManyBlockers: true}
	built := feed.Point{Generation: generation, Position: 1<<53 - 1}
	require.NoError(t, c.Publish(t.Context(), feed.Snapshot{Viewer: viewer, Built: built, Depth: 140, Ranks: []feed.Rank{1}}, ""))

	got, err := c.Read(t.Context(), generation, "ada", Whole, false)
	require.NoError(t, err)
	require.Equal(t, viewer, got.Viewer)
	require.Equal(t, 140, got.Depth)
	require.Equal(t, []feed.Position{built.Position, built.Position, built.Position}, []feed.Position{got.Built, got.Through, got.Seen})
}

func TestARecordOfAnotherVersionCountsAsMissing(t *testing.T) {
	const user feed.UserID = "ada"
	for _, otherVersion := range []string{"v1 ", "v20 ", ""} {
		for _, kind := range []KeyKind{CheckpointKey, ReaderKey} {
			c, ctx := open(t, rand.Text()), t.Context()
			peek := func() Lookup {
				got, err := c.Read(ctx, generation, user, Whole, false)
				require.NoError(t, err)
				return got
			}
			publish(t, c, user, 1)
			before, k := peek(), c.keys(generation, user.Partition())
			key := map[KeyKind]string{CheckpointKey: k.checkpoint(), ReaderKey: k.reader(user)}[kind]
			record := strings.Replace(c.client.Get(ctx, key).Val(), recordVersion+" ", otherVersion, 1)
			require.NoError(t, c.client.Set(ctx, key, record, 0).Err())

			require.False(t, peek().Found)
			inspected, err := c.Inspect(ctx, generation, []feed.UserID{user})
			require.NoError(t, err)
			require.Zero(t, inspected[0].Built)
			if kind == CheckpointKey {
				require.ErrorIs(t, apply(ctx, c, before.Checkpoint, 2000).Err, ErrOvertaken)
			}

			publish(t, c, user, 1)
			require.True(t, peek().Found)
			require.Equal(t, kind == ReaderKey, peek().Epoch == before.Epoch)
		}
	}
}

func TestAMalformedReaderRecordCountsAsMissing(t *testing.T) {
	const stamp = "123456789012"
	_, ok := decodeReader(recordVersion + " e 1 7 9 0 0 0 " + stamp)
	require.True(t, ok)
	for _, rest := range []string{"", "e 1 7 9 0 0 0 short", "e x 7 9 0 0 0 " + stamp, "e 1 7 9 0 -5 0 " + stamp, "e 1 7 9 0 5 99 " + stamp} {
		_, ok := decodeReader(recordVersion + " " + rest)
		require.False(t, ok, rest)
	}
}
