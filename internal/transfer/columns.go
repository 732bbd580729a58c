package transfer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The places of a post's fields in a record, and their order in a file without a header.
const (
	postID = iota
	postAuthor
	postCreatedAt
	postText
	postData
	postReplyTo
	postRepostOf
	postEditedAt // in a file without a header, only where --columns numbers it
)

const absent = -1

// field is something that a row holds, and where the file has it.
type field struct {
	name      string
	essential bool   // every row needs a value
	source    string // the column's name, folded; empty if --columns says that there is none
	number    int    // or its number, from 1
	given     int    // its place in --columns, from 1
}

// required reports whether the file must have the column.
func (f field) required() bool { return f.essential || (f.given > 0 && f.source != "") }

type fields []field

func fieldsOf(o Options) (fields, error) {
	names, essential := []string{"user", "target"}, []int{0, 1}
	switch o.Kind {
	case Follows:
		names = []string{"follower", "followee"}
	case Posts:
		names, essential = []string{"id", "author", "created_at", "text", "data", "reply_to", "repost_of", "edited_at"}, []int{postAuthor, postCreatedAt}
	default:
	}
	fs := make(fields, len(names))
	for i, name := range names {
		fs[i] = field{name: name, essential: slices.Contains(essential, i), source: fold(name)}
	}
	for n, pair := range o.Columns {
		name, source, paired := strings.Cut(pair, "=")
		i := slices.IndexFunc(fs, func(f field) bool { return fold(f.name) == fold(name) })
		if i < 0 || !paired || (fold(source) == "" && (source != "" || fs[i].essential)) || fs[i].given > 0 {
			return nil, fmt.Errorf("--columns %q: give field=column once for each field, where the fields are %s", pair, strings.Join(names, ", "))
		}
		fs[i].source, fs[i].given = fold(source), n+1
		if number, err := strconv.Atoi(source); err == nil && number > 0 {
			fs[i].number = number
		}
	}
	return fs, nil
}

// fold makes one name of "created_at", "Created At" and "createdAt".
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// locate finds each field's column among folded names, and names the required
// fields that have none. A repeated name goes to the fields that --columns gives
// it to, in that order; any other repeat is an error.
func (fs fields) locate(names []string) (columns []int, missing []string, err error) {
	columns = make([]int, len(fs))
	for i, f := range fs {
		columns[i] = absent
		found := fs.candidates(f, names)
		switch turn, sharing := fs.sharers(f); {
		case len(found) == 0 && f.required():
			missing = append(missing, f.name)
		case len(found) == 1:
			columns[i] = found[0]
		case len(found) == sharing:
			columns[i] = found[turn]
		case len(found) > 1:
			err = fmt.Errorf("columns %d and %d have the same name: choose one, as in --columns %s=%[1]d", found[0]+1, found[1]+1, f.name)
		}
	}
	return columns, missing, err
}

// candidates lists the columns that could be f. Failing its own name, "author_id" is author.
func (fs fields) candidates(f field, names []string) (found []int) {
	if f.source == "" {
		return nil
	} else if f.number > 0 && f.number <= len(names) {
		return []int{f.number - 1}
	}
	for _, suffix := range []string{"", "id"} {
		for i, name := range names {
			if rest, ok := strings.CutPrefix(name, f.source); ok && rest == suffix && (f.given > 0 || !fs.claims(name, i)) {
				found = append(found, i)
			}
		}
		if len(found) > 0 || f.given > 0 {
			break
		}
	}
	return found
}

// lookalikes are other programs' names for the fields that a post can do without.
var lookalikes = map[string][]string{
	"id":        {"postid", "statusid", "tweetid", "messageid", "uuid", "guid"},
	"text":      {"content", "body", "message", "caption", "posttext", "fulltext", "tweet"},
	"reply_to":  {"parent", "parentid", "parentpostid", "inreplyto", "inreplytoid", "inreplytostatusid", "replyid"},
	"repost_of": {"repostid", "reblogofid", "renoteid", "boostofid", "retweetof", "retweetofid", "retweetedstatusid"},
}

// overlooked objects if a field has no column while an unused one looks like it. A post
// that is stored without one of these cannot be mended by importing again.
// written holds the names as the file has them.
func (fs fields) overlooked(names, written []string, columns []int) error {
	for i, f := range fs {
		if columns[i] != absent || f.given > 0 {
			continue
		}
		for column, name := range names {
			if slices.Contains(lookalikes[f.name], name) && !slices.Contains(columns, column) {
				return fmt.Errorf("there is no %s, and %.40q may be it: give --columns %[1]s=%.40[2]q, or --columns %[1]s= if there is none", f.name, written[column])
			}
		}
	}
	return nil
}

// claims reports whether --columns gives the column to some field.
func (fs fields) claims(name string, column int) bool {
	return slices.ContainsFunc(fs, func(f field) bool { return f.given > 0 && (f.source == name || f.number == column+1) })
}

// sharers counts the fields that have f's source, and those of them given before f.
func (fs fields) sharers(f field) (before, all int) {
	for _, other := range fs {
		if other.source == f.source {
			if all++; other.given < f.given {
				before++
			}
		}
	}
	return before, all
}

// byPosition places the fields of a file without a header: as --columns numbers
// them or, if it is not given, in their own order. That order ends at repost_of:
// files that users already load may hold anything in an eighth column.
func (fs fields) byPosition(width int) ([]int, error) {
	numbered := slices.ContainsFunc(fs, func(f field) bool { return f.given > 0 })
	columns := make([]int, len(fs))
	for i, f := range fs {
		if columns[i] = i; numbered {
			columns[i] = f.number - 1
		}
		if columns[i] >= width || (i == postEditedAt && !numbered) {
			columns[i] = absent
		}
		if columns[i] == absent && f.required() {
			return nil, fmt.Errorf("none of the file's %d columns is %s: give its number, as in --columns %[2]s=1", width, f.name)
		}
	}
	return columns, nil
}
