package transfer

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/store"
)

// sampleLines is how far down a file its header may be.
const sampleLines = 100

// record is a row as text, with a cell for each field; in a refused one, the cells
// that could not be read are empty. Its fields are exported for the spill.
type record struct {
	Place
	Size    int
	Cells   []cell
	Refusal string
}

type records interface {
	next() (record, bool)
	notes() []string // what was passed over, once all are read
}

// parser makes rows of records.
type parser struct {
	kind    Kind
	fields  fields
	dates   *dates
	json    bool
	madeIDs int
}

// parse passes each of the file's rows to emit, the refused ones too.
func parse(file io.Reader, o Options, notes *[]string, emit func(row) error) (err error) {
	if o.Kind == All && (len(o.Columns) > 0 || o.NoHeader || o.TimeFormat != "") {
		return errors.New("an export names its own fields and dates: leave out --columns, --no-header and --time-format")
	}
	p := parser{kind: o.Kind}
	if p.fields, err = fieldsOf(o); err != nil {
		return err
	}
	if p.dates, err = newDates(o); err != nil {
		return err
	}
	text, err := openText(file, o.Encoding)
	if err != nil {
		return err
	}
	if o.Kind == All {
		return parseExport(newLines(text), emit)
	}
	head, _ := text.Peek(text.Size()) // the next read meets any error again
	if start := jsonStreamStart.FindSubmatch(head); start != nil {
		err = p.parseJSONStream(text, head, start[1], notes, emit)
	} else {
		err = p.parseLines(newLines(text), o, notes, emit)
	}
	if *notes = append(*notes, p.dates.notes()...); p.madeIDs > 0 {
		*notes = append(*notes, fmt.Sprintf("Posts without an id (%d) got one made from their author, date and content.", p.madeIDs))
	}
	return err
}

// parseJSONStream reads text that starts with head, which in turn starts with comments.
func (p *parser) parseJSONStream(text *bufio.Reader, head, comments []byte, notes *[]string, emit func(row) error) error {
	if firstObject, _, _ := strings.Cut(string(head), "}"); strings.Contains(withoutSpaces(firstObject), exportMark) {
		return errors.New("the file is a Feedline export that was reformatted: load the original with `feedctl import all`")
	}
	records, err := newJSONRecords(p.fields)
	if err != nil {
		return err
	}
	p.json = true
	source := newJSONStream(records, text, head[len(comments)], 1+countLineEnds(comments))
	_, _ = text.Discard(len(comments)) // they are in the buffer, so it cannot fail
	err = p.run(source, emit)
	*notes = append(*notes, source.notes()...)
	return cmp.Or(source.err(), err)
}

func (p *parser) parseLines(lines *lines, o Options, notes *[]string, emit func(row) error) error {
	source, err := p.open(lines, o, notes)
	if err == nil {
		err = p.run(source, emit)
		*notes = append(*notes, source.notes()...)
	}
	return cmp.Or(lines.err(), err)
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// open tells JSON Lines from a table.
func (p *parser) open(lines *lines, o Options, notes *[]string) (records, error) {
	sample := lines.peek(sampleLines)
	var first string
	if i := slices.IndexFunc(sample, func(l line) bool { return !isComment(l.text) }); i >= 0 {
		first = withoutSpaces(sample[i].text)
	}
	switch {
	case len(sample) == 0: // as a failed export leaves it
		return nil, errors.New("the file is empty: check the command that made it")
	case strings.HasPrefix(first, "PK\x03\x04"):
		return nil, errors.New("the file is a workbook or a zip archive: save the sheet as CSV, or unpack it")
	case strings.Contains(first, exportMark):
		return nil, errors.New("the file is a Feedline export: load it with `feedctl import all`")
	case strings.HasPrefix(first, `{"`):
		p.json = true
		records, err := newJSONRecords(p.fields)
		return &jsonLines{jsonRecords: records, lines: lines}, err
	}
	found, err := findLayout(sample, p.fields, o, notes)
	aligned := slices.ContainsFunc(sample, func(l line) bool { return l.number == found.start && psqlRule.MatchString(l.text) })
	if aligned && (found.has(postText) || found.has(postData)) {
		return nil, errors.New("the file is psql's aligned output, which pads and wraps text: run the query again with psql --csv")
	}
	return &table{layout: found, lines: lines}, err
}

// run emits rows as it reads them, until a date such as 03/04/2019. Only the
// whole file can say what that means, so from there the records wait on disk.
func (p *parser) run(source records, emit func(row) error) error {
	var held spill[record]
	defer held.close()
	for r, ok := source.next(); ok; r, ok = source.next() {
		var err error
		if p.observeDates(r) || held.count > 0 {
			err = held.add(r, r.Size)
		} else {
			err = emit(p.row(r))
		}
		if err != nil {
			return err
		}
	}
	return held.each(false, func(r record) error { return emit(p.row(r)) })
}

// observeDates notes what a record shows of the order of day and month, and
// reports whether either of its dates depends on that order.
func (p *parser) observeDates(r record) bool {
	if p.kind != Posts || r.Refusal != "" {
		return false
	}
	created, edited := p.dates.observe(r.Cells[postCreatedAt].Text), p.dates.observe(r.Cells[postEditedAt].Text)
	return created || edited
}

func (p *parser) row(r record) row {
	out := row{Place: r.Place, Size: r.Size, Kind: p.kind, Refusal: r.Refusal}
	var err error
	switch {
	case r.Refusal != "":
	case p.kind == Posts:
		out.Post, err = p.post(r.Cells)
	default:
		var targetErr error
		out.Pair.Actor, err = parseID[feed.UserID](p, r.Cells, 0)
		out.Pair.Target, targetErr = parseID[feed.UserID](p, r.Cells, 1)
		err = cmp.Or(err, targetErr)
	}
	if err != nil {
		out.Refusal = err.Error()
	}
	if out.Refusal != "" {
		out.keepIDs(r.Cells)
	}
	return out
}

// keepIDs gives a refused row its ids as the file has them.
func (r *row) keepIDs(cells []cell) {
	if r.Kind == Posts {
		r.Post = &store.ImportedPost{Draft: feed.Draft{ID: feed.PostID(cells[postID].value()), Author: feed.UserID(cells[postAuthor].value())}}
	} else {
		r.Pair = store.Pair{Actor: feed.UserID(cells[0].value()), Target: feed.UserID(cells[1].value())}
	}
}

func (p *parser) post(cells []cell) (*store.ImportedPost, error) {
	d := feed.Draft{History: true, Data: []byte(cells[postData].value())}
	if text := cells[postText]; text.Text != "" || text.Quoted {
		d.Text = &text.Text
	}
	var errs [5]error
	d.ID, errs[0] = parseID[feed.PostID](p, cells, postID)
	d.Author, errs[1] = parseID[feed.UserID](p, cells, postAuthor)
	d.ReplyTo, errs[2] = parseID[feed.PostID](p, cells, postReplyTo)
	d.RepostOf, errs[3] = parseID[feed.PostID](p, cells, postRepostOf)
	d.CreatedAt = new(time.Time)
	*d.CreatedAt, errs[4] = p.dates.parse("created_at", cells[postCreatedAt].Text)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if err := d.Check(time.Now()); err != nil {
		return nil, err
	}
	editedAt, err := p.editedAt(cells[postEditedAt].Text, *d.CreatedAt)
	if err != nil {
		return nil, err
	}
	post := &store.ImportedPost{Draft: d, Fingerprint: d.Fingerprint(), EditedAt: editedAt}
	if d.ID == "" {
		p.madeIDs++
		post.Draft.ID = stableID(post)
	}
	return post, nil
}

// editedAt is nil for a post that was never edited. An edit may seem to come just
// before its post, as two clocks may have dated them; Feedline's own posts can too.
func (p *parser) editedAt(text string, createdAt time.Time) (*time.Time, error) {
	if isNoDate(text) {
		return nil, nil
	}
	switch t, err := p.dates.parse("edited_at", text); {
	case err != nil:
		return nil, err
	case t.Before(createdAt.Add(-feed.MaxClockSkew)):
		return nil, fmt.Errorf("edited_at %.60q is before created_at: correct it, or leave it empty if the post was never edited", text)
	case t.After(time.Now().Add(feed.MaxClockSkew)):
		return nil, fmt.Errorf("edited_at %.60q is in the future: check its time zone and its unit", text)
	default:
		return &t, nil
	}
}

// stableID names a post by what it is, not where it is in the file. Stored ids
// come from it: a change would double the posts of a repeated import.
func stableID(p *store.ImportedPost) feed.PostID {
	name := fmt.Appendf(nil, "feedline:%s:%d:%d", p.Draft.Author, p.Draft.CreatedAt.UnixMicro(), p.Fingerprint)
	return feed.PostID(uuid.NewSHA1(uuid.NameSpaceURL, name).String())
}

// What a spreadsheet or a data frame makes of a long number: 5.70306E+17, 1042.0 or 1,042.
var (
	rounded     = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$|^\d\.\d+[eE]\d+$`)
	reformatted = regexp.MustCompile(`^\d+[.,]0+$|^\d{1,3}(,\d{3})+$`)
)

func parseID[ID feed.UserID | feed.PostID](p *parser, cells []cell, i int) (ID, error) {
	f, s := &p.fields[i], cells[i].value()
	switch {
	case s == "" && !f.essential:
		return "", nil
	case !strings.ContainsAny(s, ".,+"):
	case rounded.MatchString(s):
		return "", fmt.Errorf("%s %.40q is a number that a spreadsheet has rounded: export the file again with that column as text", f.name, s)
	case reformatted.MatchString(s) && (!p.json || !cells[i].Quoted):
		return "", fmt.Errorf("%s %.40q is an id formatted as a number: export the file again with that column as text", f.name, s)
	}
	return feed.ParseID[ID](f.name, s)
}
