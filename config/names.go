package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/caarlos0/env/v11"
	"github.com/hbollon/go-edlib"
)

const namePrefix = "FEEDLINE_"

var (
	// Read by the guide's examples, the Compose file and the benchmark.
	otherVariables = []string{"FEEDLINE_URL", "FEEDLINE_PUBLISH", "FEEDLINE_BENCH_BASELINES"}

	// What Kubernetes sets in every pod for a Service named feedline or feedline-something.
	serviceLink = regexp.MustCompile(`^FEEDLINE_(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)?)$`)
)

// CheckNames looks through KEY=value pairs for FEEDLINE_ variables that are not
// settings. Those that resemble one are errors, since the default would silently
// apply. The rest may be an app's own, and are returned.
func CheckNames(environ []string) (unrelated []string, err error) {
	values, settings := env.ToMap(environ), settingNames()
	var misspelt []error
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !strings.HasPrefix(strings.ToUpper(name), namePrefix) ||
			slices.Contains(settings, name) || slices.Contains(otherVariables, name) || serviceLink.MatchString(name) {
			continue
		}
		likely, found := likelySetting(name, settings)
		// An app with a DATABASE_URL of its own may keep Feedline's in FEEDLINE_DATABASE_URL, and pass it on.
		passedOn := name == namePrefix+likely && values[likely] != ""
		if found && !passedOn {
			misspelt = append(misspelt, fmt.Errorf("%s is not a setting: did you mean %s? Rename it or unset it", name, likely))
		} else {
			unrelated = append(unrelated, name)
		}
	}
	return unrelated, errors.Join(misspelt...)
}

func settingNames() (names []string) {
	for field := range reflect.TypeFor[Config]().Fields() {
		names = append(names, field.Tag.Get("env"))
	}
	return names
}

// likelySetting returns the nearest of the settings that name resembles.
func likelySetting(name string, settings []string) (likely string, found bool) {
	typed, nearest := strings.TrimPrefix(strings.ToUpper(name), namePrefix), 0
	for _, setting := range settings {
		meant := strings.TrimPrefix(setting, namePrefix)
		edits := edlib.OSADamerauLevenshteinDistance(typed, meant) // swapping two neighbours is one edit
		resembles := edits <= maxEdits(meant) || abbreviates(typed, meant) || abbreviates(meant, typed)
		if resembles && (!found || edits < nearest) {
			likely, nearest, found = setting, edits, true
		}
	}
	return likely, found
}

// maxEdits is lower for short names, which two edits turn into other words: DRAIN into DOMAIN.
func maxEdits(name string) int {
	if len(name) < 8 {
		return 1
	}
	return 2
}

// abbreviates reports whether short is long with its last word cut off
// part-way, as in JWT_AUD for JWT_AUDIENCE or READ_CONNS for READ_CONNECTIONS.
func abbreviates(short, long string) bool {
	rest, ok := strings.CutPrefix(long, strings.TrimSuffix(short, "S"))
	return ok && len(short) >= 4 && !strings.Contains(rest, "_")
}
