package feed

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseID(t *testing.T) {
	for _, id := range []string{"a", "...", " ", "a/b%", "🦊", "\uFFFD", strings.Repeat("€", 85)} {
		parsed, err := ParseID[UserID]("user", id)
		require.NoError(t, err)
		require.Equal(t, UserID(id), parsed)
	}
	for id, mention := range map[string]string{
		"": "empty", ".": "URLs", "..": "URLs", "\xff": "UTF-8", strings.Repeat("é", 128): "256 bytes",
		"\x00": "control", "a\nb": "control", "\x7f": "control", "\u0085": "control",
	} {
		_, err := ParseID[PostID]("reply_to", id)
		require.Equal(t, CodeInvalid, CodeOf(err))
		require.Regexp(t, "^reply_to .*"+mention, err.Error())
	}
}

// An id that is taken must survive everything that it travels in.
func FuzzParseID(f *testing.F) {
	for _, seed := range []string{"", "ada", ".", "..", "a/../b", "%2F", "\xff", "a\nb", "\x00", "🦊", strings.Repeat("x", 256)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		id, err := ParseID[UserID]("user", s)
		if err != nil {
			require.Equal(t, CodeInvalid, CodeOf(err))
			return
		}
		require.LessOrEqual(t, len(id), MaxIDBytes)
		require.False(t, strings.ContainsAny(s, "\x00\r\n"), "ids are joined with these")

		encoded, err := json.Marshal(id)
		require.NoError(t, err)
		var decoded string
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		require.Equal(t, s, decoded)

		resolved, err := new(url.URL).Parse("/users/" + url.PathEscape(s) + "/posts")
		require.NoError(t, err)
		require.Equal(t, "/users/"+s+"/posts", resolved.Path)
	})
}

func FuzzParseCursor(f *testing.F) {
	for _, seed := range []string{"", "null", Top.String(), Top.String() + "\n", Top.String()[1:], Cursor{Newer, 7, 9}.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if c, err := ParseCursor("cursor", s); err == nil {
			require.Equal(t, s, c.String())
		} else {
			require.Equal(t, CodeInvalid, CodeOf(err))
		}
	})
}

// The checksum keeps FuzzParseCursor from most well-formed cursors, so this one starts from the fields.
func FuzzCursorFields(f *testing.F) {
	for _, c := range []Cursor{Top, {Newer, 0, 0}, {Newer, MaxRank + 1, 0}, {Older, -1, 0}, {Newer, 1, -1}, {Newer, 1, Forever}, {'x', 1, 1}} {
		f.Add(byte(c.Direction), int64(c.Rank), int64(c.Seen))
	}
	f.Fuzz(func(t *testing.T, direction byte, rank, seen int64) {
		c := Cursor{Direction(direction), Rank(rank), Position(seen)}
		require.Equal(t, c.String(), url.QueryEscape(c.String()))
		parsed, err := ParseCursor("cursor", c.String())
		if (direction == 'o' || direction == 'n') && min(rank, seen) >= 0 && max(rank, seen) <= 1<<53 {
			require.NoError(t, err)
			require.Equal(t, c, parsed)
		} else {
			require.Equal(t, CodeInvalid, CodeOf(err))
		}
	})
}

func TestACutOrMistypedCursorIsRefused(t *testing.T) {
	good := Cursor{Newer, 1_798_884_000_123_456, 1_798_884_000_999_999}.String()
	for i := range good {
		_, err := ParseCursor("Last-Event-ID", good[:i])
		require.ErrorContains(t, err, "Last-Event-ID")
		for typo := range rune(128) {
			if bad := good[:i] + string(typo) + good[i+1:]; bad != good {
				_, err := ParseCursor("cursor", bad)
				require.Error(t, err, bad)
			}
		}
	}
}

// Clients hold cursors, and Postgres holds the rest, across upgrades.
func TestStoredFormatsDoNotChange(t *testing.T) {
	require.Equal(t, "bgAAAAAAAAPoAAAAAAAAB9BcercD", Cursor{Newer, 1000, 2000}.String())
	require.Equal(t, Partition(40), UserID("ada").Partition())
	require.Equal(t, UserSet("\x01\x00\x00\x00\x00\x05\x04\x03\x02\x01"), NewKeySet([]UserKey{0x0102030405, 1}))
	draft := CreatePost{Author: "ada", Text: new("hi"), Data: []byte(`{"b":1.0,"a":2}`), ReplyTo: "p1"}
	require.Equal(t, Fingerprint(-1169469209133695419), draft.Fingerprint())
}
