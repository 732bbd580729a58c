package table_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/table"
)

func Example() {
	fields := []table.Field{
		{Name: "user", Type: table.ID, Required: true},
		{Name: "emoji", Type: table.Text, Required: true},
	}
	const file = "Reactions\nEmoji;User ID;Device\n👍;ada;phone\n🎉;NULL;phone\n"
	reader, err := table.NewReader(strings.NewReader(file), fields, table.Options{})
	if err != nil {
		panic(err)
	}
	err = reader.Records(func(r *table.Record) error {
		if r.Refusal != "" {
			fmt.Println(r.Place, "is refused:", r.Refusal)
		} else {
			fmt.Println(r.Place, r.Cells[0].Value(), r.Cells[1].Text)
		}
		return nil
	})
	fmt.Println(reader.Notes(), err)
	// Output:
	// line 3 ada 👍
	// line 4 is refused: "NULL" may be an id or a missing one: write it in quotes in a CSV file, or leave the cell empty
	// [Columns ignored: "Device".] <nil>
}

func readRecords(file string, fields []table.Field, o table.Options) (records []table.Record, err error) {
	reader, err := table.NewReader(strings.NewReader(file), fields, o)
	if err != nil {
		return nil, err
	}
	err = reader.Records(func(r *table.Record) error {
		records = append(records, *r)
		return nil
	})
	return records, err
}

func BenchmarkRecords(b *testing.B) {
	const rows = 10_000
	edge := []table.Field{{Name: "from", Type: table.ID, Required: true}, {Name: "to", Type: table.ID, Required: true}}
	message := []table.Field{{Name: "id", Type: table.ID, Required: true}, {Name: "at", Type: table.Date}, {Name: "text", Type: table.Text}}
	for _, c := range []struct {
		name, header, row string
		fields            []table.Field
	}{
		{"edge list", "", "%d 1%[1]d\n", edge},
		{"CSV", "id,at,text\n", `m%d,2019-04-03T10:30:00Z,"Some text, with a ""quote"" in it"` + "\n", message},
		{"JSON Lines", "", `{"id":"m%d","at":"2019-04-03T10:30:00Z","text":"Some text, with a \"quote\" in it"}` + "\n", message},
	} {
		file := []byte(c.header)
		for i := range rows {
			file = fmt.Appendf(file, c.row, i)
		}
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			for b.Loop() {
				reader, err := table.NewReader(bytes.NewReader(file), c.fields, table.Options{})
				require.NoError(b, err)
				good := 0
				require.NoError(b, reader.Records(func(r *table.Record) error {
					if r.Refusal == "" {
						good++
					}
					return nil
				}))
				require.Equal(b, rows, good)
			}
		})
	}
}
