package table

// Field describes one value that the caller wants from each row. A file without a
// header has the fields in the order in which they are listed. If they are exactly
// two IDs, the file may also be an edge list: two ids a line, separated by spaces.
type Field struct {
	// Name matches a column or a JSON key, whatever its case and punctuation, and
	// with or without "id" at its end: "author" matches "Author ID".
	Name string
	Type Type
	// Required means that a header must have the column.
	Required bool
	// Lookalikes are other programs' names for an optional field, in lower case and
	// without punctuation. If the field has no column and an unused one has such a
	// name, the reader asks for --columns rather than drop the data.
	Lookalikes []string
	// NoDefaultPosition means that a file without a header has the field only if
	// Options.Columns gives its number.
	NoDefaultPosition bool
	// ExcludesText means that a row with a value here has no Text, so an unquoted
	// NULL in its Text field is not the word.
	ExcludesText bool
}

// Type is the kind of value that a field holds. Among other things it decides what
// an unquoted NULL means in CSV, where it may be a missing value or the word.
type Type int

// The types of field.
const (
	// ID identifies something; read it with Record.ID. An unquoted NULL, None, NaN
	// or the like refuses the row, because it could be an id or a missing one.
	ID Type = iota
	// Reference is an id that rows often lack; read it with Record.ID. NULL is empty.
	Reference
	// Text is free text. NULL is the word, unless the row has NULL in a Reference
	// or JSON field too, or has a value in a field that ExcludesText.
	Text
	// JSON is a raw JSON value, which in a JSON file may be an object. NULL is empty.
	JSON
	// Date is an instant; read it with Record.Time.
	Date
)
