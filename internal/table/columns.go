package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// absent is the column of a field that the file does not have.
const absent = -1

// field is a Field, and where to look for it in the file.
type field struct {
	Field
	column    string // the column's normalized name; empty if --columns says that there is none
	number    int    // or the column's number, from 1
	flagOrder int    // the field's position in --columns, from 1; 0 if it is not there
}

// mapped reports whether --columns mentions the field.
func (f field) mapped() bool { return f.flagOrder > 0 }

// needsColumn reports whether the file must have the column.
func (f field) needsColumn() bool { return f.Required || (f.mapped() && f.column != "") }

type fields []field

// newFields applies the field=column pairs of --columns to the wanted fields.
func newFields(wanted []Field, pairs []string) (fields, error) {
	fs, names := make(fields, len(wanted)), make([]string, len(wanted))
	for i, f := range wanted {
		fs[i], names[i] = field{Field: f, column: normalize(f.Name)}, f.Name
	}
	for n, pair := range pairs {
		name, column, paired := strings.Cut(pair, "=")
		i := slices.IndexFunc(fs, func(f field) bool { return normalize(f.Name) == normalize(name) })
		if i < 0 || !paired || (normalize(column) == "" && (column != "" || fs[i].Required)) || fs[i].mapped() {
			return nil, fmt.Errorf("--columns %q: give field=column once for each field, where the fields are %s", pair, strings.Join(names, ", "))
		}
		fs[i].column, fs[i].flagOrder = normalize(column), n+1
		if number, err := strconv.Atoi(column); err == nil && number > 0 {
			fs[i].number = number
		}
	}
	return fs, nil
}

// isEdge reports whether the fields are just two ids, as in an edge list.
func (fs fields) isEdge() bool { return len(fs) == 2 && fs[0].Type == ID && fs[1].Type == ID }

// normalize turns "created_at", "Created At" and "createdAt" into the same name.
func normalize(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// match is the result of looking for the fields among a header's names.
type match struct {
	columns   []int    // by field
	missing   []string // the fields that need a column and have none
	ambiguous error    // set if several columns have a field's name
}

// match finds each field's column among normalized names. If --columns maps several
// fields to a repeated name, they take its columns in the order of the flag.
func (fs fields) match(names []string) match {
	m := match{columns: make([]int, len(fs))}
	for i, f := range fs {
		m.columns[i] = absent
		found := fs.candidates(f, names)
		switch earlier, total := fs.countSameColumn(f); {
		case len(found) == 0 && f.needsColumn():
			m.missing = append(m.missing, f.Name)
		case len(found) == 1:
			m.columns[i] = found[0]
		case len(found) == total:
			m.columns[i] = found[earlier]
		case len(found) > 1:
			m.ambiguous = fmt.Errorf("columns %d and %d have the same name: choose one, as in --columns %s=%[1]d", found[0]+1, found[1]+1, f.Name)
		}
	}
	return m
}

// candidates lists the columns that could be f. If none has its name, it tries the
// name with "id" after it, so that "author_id" is author.
func (fs fields) candidates(f field, names []string) (found []int) {
	if f.column == "" {
		return nil
	} else if f.number > 0 && f.number <= len(names) {
		return []int{f.number - 1}
	}
	for _, suffix := range []string{"", "id"} {
		for i, name := range names {
			if rest, ok := strings.CutPrefix(name, f.column); ok && rest == suffix && (f.mapped() || !fs.isMapped(name, i)) {
				found = append(found, i)
			}
		}
		if len(found) > 0 || f.mapped() {
			break
		}
	}
	return found
}

// checkLookalikes fails if a field has no column while an unused column has one of
// its lookalike names. written holds the names as the file spells them.
func (fs fields) checkLookalikes(names, written []string, columns []int) error {
	for i, f := range fs {
		if columns[i] != absent || f.mapped() {
			continue
		}
		for column, name := range names {
			if slices.Contains(f.Lookalikes, name) && !slices.Contains(columns, column) {
				return fmt.Errorf("there is no %s, and %.40q may be it: give --columns %[1]s=%.40[2]q, or --columns %[1]s= if there is none", f.Name, written[column])
			}
		}
	}
	return nil
}

// isMapped reports whether --columns gives the column to some field.
func (fs fields) isMapped(name string, column int) bool {
	return slices.ContainsFunc(fs, func(f field) bool { return f.mapped() && (f.column == name || f.number == column+1) })
}

// countSameColumn counts the fields that look for the same column name as f: those
// that come before f in --columns, and all of them.
func (fs fields) countSameColumn(f field) (earlier, total int) {
	for _, other := range fs {
		if other.column == f.column {
			if total++; other.flagOrder < f.flagOrder {
				earlier++
			}
		}
	}
	return earlier, total
}

// byPosition finds the columns of a file without a header: by the numbers in
// --columns or, if that is not given, in the fields' own order.
func (fs fields) byPosition(width int) ([]int, error) {
	numbered := slices.ContainsFunc(fs, field.mapped)
	columns := make([]int, len(fs))
	for i, f := range fs {
		if columns[i] = i; numbered {
			columns[i] = f.number - 1
		}
		if columns[i] >= width || (f.NoDefaultPosition && !numbered) {
			columns[i] = absent
		}
		if columns[i] == absent && f.needsColumn() {
			return nil, fmt.Errorf("none of the file's %d columns is %s: give its number, as in --columns %[2]s=1", width, f.Name)
		}
	}
	return columns, nil
}
