package feed

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestADraftsDateMayBeFrom1970ToFiveMinutesAhead(t *testing.T) {
	now := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	for date, ok := range map[time.Time]bool{
		time.Unix(0, 0): true, time.Unix(0, -1): false, now.Add(5 * time.Minute): true, now.Add(5*time.Minute + 1): false,
	} {
		require.Equal(t, ok, (&CreatePost{Author: "ada", CreatedAt: &date}).Check(now) == nil, date)
	}
}

func TestAFingerprintCoversContentButNotItsSpelling(t *testing.T) {
	seen := map[Fingerprint]bool{}
	for _, d := range []CreatePost{
		{Author: "a"}, {Author: "ab"}, {Author: "a", Text: new("b")}, {Author: "a", ReplyTo: "b"}, {Author: "a", RepostOf: "b"},
		{Author: "a", Text: new("{}")}, {Author: "a", Data: []byte(`{}`)},
		{Author: "a", Data: []byte(`{"n":9007199254740992}`)}, {Author: "a", Data: []byte(`{"n":9007199254740993}`)},
	} {
		require.False(t, seen[d.Fingerprint()], "%+v", d)
		seen[d.Fingerprint()] = true
	}
	require.Equal(t, (&CreatePost{Data: []byte(`{"a":"é","b":2}`)}).Fingerprint(), (&CreatePost{Data: []byte(`{"b":2,"a":"\u00e9"}`)}).Fingerprint())
}

func TestDepthCountsNestingAlone(t *testing.T) {
	for data, want := range map[string]int{`{}`: 1, `{"a":"[[{{"}`: 1, `{"a":[],"b":[{}],"c":[]}`: 3, `{"a":[[]],"a":1}`: 3, `{"a":1e999,"b":[]}`: 2} {
		require.Equal(t, want, depth([]byte(data)), data)
	}
}

// Content that is taken must come back the same, and on one line, since it goes into streams as it is.
func FuzzContent(f *testing.F) {
	f.Add("a\r\n\ndata: b", "{\n\"n\": 12345678901234567890123, \"s\": \"<\\u0000\u2028\"}")
	f.Add("\xff", `{}`)
	f.Add("", "{\"a\":\"\xff\"}")
	f.Add("\x00", `null`)
	f.Add("x", `[1]`)
	f.Fuzz(func(t *testing.T, text, data string) {
		d := CreatePost{Author: "ada", Text: &text, Data: []byte(data)}
		if err := d.Check(time.Now()); err != nil {
			require.Equal(t, CodeInvalid, CodeOf(err))
			return
		}
		encoded, err := Content{Text: d.Text, Data: d.Data}.Encode()
		require.NoError(t, err)
		joined := Entry{Post: &Post{JSON: `{"id":"r1"}`}, Original: &Post{JSON: string(encoded)}}.AppendJSON(nil)
		require.False(t, strings.ContainsAny(string(joined), "\r\n"))

		var back struct{ Original Content }
		require.NoError(t, json.Unmarshal(joined, &back))
		require.Equal(t, text, *back.Original.Text)
		sent, _ := decodeData([]byte(data)) // no data decodes as nil
		got, _ := decodeData(back.Original.Data)
		require.Equal(t, sent, got)
	})
}

func TestAnImportedEditIsDatedAsPostgresKeepsIt(t *testing.T) {
	now := time.Date(2020, 1, 5, 0, 0, 0, 123_456_900, time.FixedZone("", 16*60*60))
	post := ImportPost{Author: "ada", CreatedAt: &now, EditedAt: &now}
	require.NoError(t, post.Check(now))
	require.Equal(t, "2020-01-04T08:00:00.123456Z", post.EditedAt.Format(time.RFC3339Nano))
	post.EditedAt = new(time.Time)
	require.ErrorContains(t, post.Check(now), "edited_at")
}
