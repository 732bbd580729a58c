package transfer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEditedAt(t *testing.T) {
	const (
		header   = "id,author,created_at,edited_at\n"
		unedited = `p a 2019-04-03T00:00:00Z ""`
		edited   = unedited + " edited 2019-04-05T00:00:00Z"
	)
	for _, c := range []struct {
		file, want string // the first row is judged
		o          Options
	}{
		{header + "p,a,2019-04-03,2019-04-05 02:00:00+02", edited, Options{}},
		{`{"id":"p","author":"a","created_at":"2019-04-03","editedAt":1554422400}`, edited, Options{}},
		{`{"id":"p","author":"a","created_at":"2019-04-03","edited_at":null}`, unedited, Options{}},
		{header + "p,a,2019-04-03,2019-04-02T23:59:00Z", unedited + " edited 2019-04-02T23:59:00Z", Options{}},
		// Either column settles the order of day and month for both.
		{header + "p,a,03/04/2019,05/04/2019\nq,a,03/04/2019,25/04/2019", edited, Options{}},
		{header + "p,a,2019-04-03,04/05/2019\nq,a,04/25/2019,", edited, Options{}},
		{"id,author,created_at,updated_at\np,a,2019-04-03,2019-04-05", unedited, Options{}},
		{"id,author,created_at,updated_at\np,a,2019-04-03,2019-04-05", edited, Options{Columns: []string{"edited_at=updated_at"}}},
		{header + "p,a,2019-04-03,soon", unedited, Options{Columns: []string{"edited_at="}}},
		{"p,a,2019-04-03,,,,,2019-04-05", unedited, Options{NoHeader: true}},
		{"p,a,2019-04-03,2019-04-05", edited, Options{NoHeader: true, Columns: strings.Fields("id=1 author=2 created_at=3 edited_at=4")}},
		{"id,author,created_at,text,edited_at\np,a,2019-04-03,NULL,NULL", `p a 2019-04-03T00:00:00Z "NULL"`, Options{}},
	} {
		c.o.Kind = Posts
		rows, err := read(c.file, c.o)
		require.NoError(t, err, c.file)
		assert.Equal(t, c.want, rows[0], c.file)
	}
	for _, never := range []string{"", " ", `\N`, "NULL", `"NULL"`, "None", "NaT", "0", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z"} {
		rows, err := read(header+"p,a,2019-04-03,"+never, Options{Kind: Posts})
		require.NoError(t, err)
		assert.Equal(t, []string{unedited}, rows, never)
	}
	for date, cause := range map[string]string{
		"soon": "is not a date", "05/06/2019": "could be day first", "2019-04-02": "is before created_at", "2999-01-01": "is in the future",
	} {
		rows, err := read(header+"p,a,2019-04-03,"+date, Options{Kind: Posts})
		require.NoError(t, err)
		assert.Contains(t, rows[0], `edited_at "`+date+`" `+cause)
	}
}

func TestEditedAtDoesNotChangeAMadeID(t *testing.T) {
	rows, err := read("author,created_at,edited_at\na,2019-04-03,\na,2019-04-03,2019-04-05", Options{Kind: Posts})
	require.NoError(t, err)
	assert.Equal(t, rows[0]+" edited 2019-04-05T00:00:00Z", rows[1])
}
