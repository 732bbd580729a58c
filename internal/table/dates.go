package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The values of --time-format that are not patterns.
const (
	dayFirst     = "day-first"
	monthFirst   = "month-first"
	seconds      = "seconds"
	milliseconds = "milliseconds"
)

var (
	// A day, then perhaps a time of day and a zone.
	dateParts = regexp.MustCompile(`(?i)^(.+?)(?:(?:T|,? +(?:at )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?(?: UTC)?)?)?$`)
	// A date such as 03/04/2019, where the day or the month may come first.
	numericDay = regexp.MustCompile(`^(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)\b`)
	epoch      = regexp.MustCompile(`^(\d+)(?:\.(\d+))?$`)

	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
		"Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006", "Mon Jan 2 2006", "Monday, January 2, 2006", "Monday, 2 January 2006",
	}
	// These are unambiguous and are what most files hold, so they are tried first.
	zonedLayouts = []string{time.RFC3339, "2006-01-02 15:04:05Z07", "2006-01-02T15:04:05Z0700", time.RubyDate}

	strftime = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday",
		"%H", "15", "%I", "03", "%M", "04", "%S", "05", ".%f", "", "%p", "PM", "%z", "Z0700", "%F", time.DateOnly, "%T", time.TimeOnly)
	unpadded = strings.NewReplacer("01", "1", "02", "2", "03", "3", "Z0700", "Z07:00")

	errNoDate = errors.New("is not a date in a known form: write it as 2019-04-03T10:30:00Z, or give --time-format")
)

// dates parses a file's dates. It refuses an ambiguous one rather than guess.
type dates struct {
	zone   *time.Location
	format string // one of the constants, or ""
	layout string // from a pattern

	sawDayFirst, sawMonthFirst, sawZoneless bool
}

func newDates(o Options) (*dates, error) {
	zone, err := time.LoadLocation(o.Timezone)
	if err != nil {
		return nil, fmt.Errorf("--timezone %q is unknown: give a name such as Europe/Paris", o.Timezone)
	}
	switch o.TimeFormat {
	case "", dayFirst, monthFirst, seconds, milliseconds:
		return &dates{zone: zone, format: o.TimeFormat}, nil
	}
	layout := strftime.Replace(o.TimeFormat)
	if strings.Contains(layout, "%") || strings.Contains(layout, "MST") || !strings.Contains(layout, "06") {
		return nil, fmt.Errorf("--time-format %q: give day-first, month-first, seconds, milliseconds or a pattern such as '%%d/%%m/%%Y %%H:%%M'", o.TimeFormat)
	}
	return &dates{zone: zone, layout: layout}, nil
}

// observe records whether s shows the day or the month to come first, as 25/04/2019
// does. It reports whether s is written in a form that depends on that order.
func (d *dates) observe(s string) bool {
	if s = strings.TrimSpace(s); d.format != "" || d.layout != "" || len(s) < 4 || allDigits(s[:4]) {
		return false
	}
	m := numericDay.FindStringSubmatch(s)
	if m == nil || len(m[3]) != 4 {
		return false
	}
	a, b := atoi(m[1]), atoi(m[2])
	d.sawDayFirst = d.sawDayFirst || (a > 12 && a <= 31 && b <= 12)
	d.sawMonthFirst = d.sawMonthFirst || (b > 12 && b <= 31 && a <= 12)
	return true
}

func (d *dates) notes() (notes []string) {
	switch {
	case d.sawDayFirst && !d.sawMonthFirst:
		notes = append(notes, "Dates were read day first, as some can only be.")
	case d.sawMonthFirst && !d.sawDayFirst:
		notes = append(notes, "Dates were read month first, as some can only be.")
	}
	if d.sawZoneless {
		notes = append(notes, fmt.Sprintf("Dates without a zone were read as %s; --timezone sets that.", d.zone))
	}
	return notes
}

// parse returns the instant in whole microseconds, which is what Postgres keeps.
// field names the date in the error.
func (d *dates) parse(field, s string) (time.Time, error) {
	if s = strings.TrimSpace(s); s == "" {
		return time.Time{}, fmt.Errorf("%s is missing or empty: history is placed by its date", field)
	}
	t, err := d.instant(s)
	if err != nil {
		return t, fmt.Errorf("%s %.60q %w", field, s, err)
	}
	return t.UTC().Truncate(time.Microsecond), nil
}

func (d *dates) instant(s string) (time.Time, error) {
	if d.layout != "" {
		t, ok := parseAny(s, d.layout, unpadded.Replace(d.layout))
		switch {
		case !ok:
			return t, errors.New("does not match --time-format")
		case strings.Contains(d.layout, "07"):
			return t, nil
		}
		return d.local(t)
	}
	if t, ok := parseAny(s, zonedLayouts...); ok {
		return t, nil
	}
	if m := epoch.FindStringSubmatch(s); m != nil {
		return d.sinceEpoch(m[1], m[2])
	}
	m := dateParts.FindStringSubmatch(strings.Join(strings.Fields(s), " "))
	if m == nil {
		return time.Time{}, errNoDate
	}
	day, err := d.day(m[1])
	if err != nil {
		return day, err
	}
	return d.withTime(day, m[2]+strings.ToUpper(m[3]), strings.ToUpper(m[4]))
}

// sinceEpoch parses a Unix time. Unless --time-format gives the unit, the number of
// digits does, where only one unit gives a likely date.
func (d *dates) sinceEpoch(whole, fraction string) (time.Time, error) {
	_, compact := parseAny(whole, "200601021504")
	var places int // from the unit down to microseconds
	switch n := len(whole); {
	case d.format == seconds || (d.format != milliseconds && (n == 9 || n == 10)):
		places = 6
	case d.format == milliseconds || n == 13 || (n == 12 && !compact):
		places = 3
	case n != 16:
		return time.Time{}, errors.New("is a number of unclear meaning: give --time-format seconds, milliseconds or a pattern such as %Y%m%d")
	}
	micros, err := strconv.ParseInt(whole+(fraction + "000000")[:places], 10, 64)
	if err != nil {
		return time.Time{}, errNoDate
	}
	return time.UnixMicro(micros), nil
}

func (d *dates) day(s string) (time.Time, error) {
	layouts := dayLayouts
	if m := numericDay.FindStringSubmatch(s); m != nil && m[0] == s {
		order, err := d.order(atoi(m[1]), atoi(m[2]), m[3])
		if err != nil {
			return time.Time{}, err
		}
		s, layouts = strings.Join(m[1:], "/"), []string{order + "/2006", order + "/06"}
	}
	if t, ok := parseAny(s, layouts...); ok {
		return t, nil
	}
	return time.Time{}, errNoDate
}

// order returns the layout of a day and month written as a and then b.
func (d *dates) order(a, b int, year string) (string, error) {
	const dayMonth, monthDay = "2/1", "1/2"
	switch {
	case d.format == dayFirst:
		return dayMonth, nil
	case d.format == monthFirst:
		return monthDay, nil
	case len(year) == 2:
		return "", errors.New("does not show which part is the year: give --time-format day-first, month-first or a pattern")
	case d.sawDayFirst && !d.sawMonthFirst, a > 12, a == b:
		return dayMonth, nil
	case d.sawMonthFirst && !d.sawDayFirst, b > 12:
		return monthDay, nil
	}
	return "", errors.New("could be day first or month first, and the file does not settle which: give --time-format day-first or month-first")
}

// withTime adds a time of day and a zone, either of which may be empty, to a day.
func (d *dates) withTime(day time.Time, clock, zone string) (time.Time, error) {
	if clock != "" {
		t, ok := parseAny(clock, "15:04:05", "15:04", "3:04:05PM", "3:04PM")
		if !ok {
			return t, errNoDate
		}
		day = day.Add(t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))
	}
	if zone == "" {
		return d.local(day)
	}
	if zone = strings.Trim(zone, "ZUTCGM "); zone == "" {
		return day, nil
	}
	t, ok := parseAny(zone, "-07", "-0700", "-07:00")
	if !ok {
		return t, errNoDate
	}
	_, offset := t.Zone()
	return day.Add(-time.Duration(offset) * time.Second), nil
}

// local returns the instant at which the zone's clocks showed wall. It fails if a
// daylight saving change repeated or skipped that time.
func (d *dates) local(wall time.Time) (found time.Time, err error) {
	d.sawZoneless = true
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(d.zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := t.In(d.zone).Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(t) {
			return t, fmt.Errorf("came twice in %s, when the clocks went back: add its offset", d.zone)
		}
		found = t
	}
	if found.IsZero() && !wall.IsZero() {
		return found, fmt.Errorf("never came in %s, as the clocks went forward: add its offset, or check --timezone", d.zone)
	}
	return found, nil
}

func parseAny(s string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, s); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// atoi reads digits that a pattern has matched.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
