package transfer

import "regexp"

const (
	examplesPerCause = 5
	maxCauses        = 50 // bounds memory and output, whatever the file holds
	otherCauses      = "other causes"
)

// Cause counts the rows that were refused for one kind of cause. Its place and
// its message are those of the first of them.
type Cause struct {
	Count int `json:"count"`
	Place
	Message string `json:"message"`
}

// values matches what differs between messages of one kind: text in quotes or backticks, a quoted character or a number.
var values = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^\\]|\\.\w*)'|\x60[^\x60]*\x60|\d+`)

// countCause adds a refusal to the summary's causes, and returns how many of its kind there now are.
func (t *tally) countCause(at Place, message string) int {
	kind := values.ReplaceAllLiteralString(message, "")
	i, known := t.causes[kind]
	switch {
	case known:
	case len(t.causes) < maxCauses:
		i = len(t.Causes)
		t.causes[kind], t.Causes = i, append(t.Causes, Cause{Place: at, Message: message})
	default:
		if i = maxCauses; len(t.Causes) == maxCauses {
			t.Causes = append(t.Causes, Cause{Place: at, Message: otherCauses})
		}
	}
	t.Causes[i].Count++
	return t.Causes[i].Count
}
