package feed

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// escapes matches each escape of a JSON string in turn, and captures a surrogate that is in no pair.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// CheckEscapes refuses a JSON string with half a surrogate pair, which has
// silently been decoded as U+FFFD. field names it in the error.
func CheckEscapes(field string, literal []byte, decoded string) error {
	if !strings.Contains(decoded, string(utf8.RuneError)) {
		return nil
	}
	for _, match := range escapes.FindAllSubmatch(literal, -1) {
		if match[1] != nil {
			return Invalid("%s has half a surrogate pair, which is not UTF-8: cut strings between characters", field)
		}
	}
	return nil
}
