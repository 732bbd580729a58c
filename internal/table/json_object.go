package table

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Object is the text of a row that should be one JSON object.
type Object struct {
	Place
	Text string
}

// Decode is json.Unmarshal, with errors that are fit to be a row's refusal.
func (o Object) Decode(into any) error {
	if !utf8.ValidString(o.Text) {
		return errors.New(notUTF8)
	}
	if err := json.Unmarshal([]byte(o.Text), into); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // its own message names Go's types
			err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "it"), mismatch.Value)
		}
		// Cut the message, because it may quote a value of any length.
		return fmt.Errorf("the row is not one valid JSON object: %.200s", err.Error())
	}
	return nil
}

// LeadingMembers returns the members that come before any syntax error, so that
// the refusal of a broken object can show its ids.
func (o Object) LeadingMembers() map[string]json.RawMessage {
	members := map[string]json.RawMessage{}
	decoder := json.NewDecoder(strings.NewReader(o.Text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return members
	}
	for {
		var value json.RawMessage
		token, _ := decoder.Token()
		key, ok := token.(string)
		// A value at the very end may be a number that was cut short.
		if !ok || decoder.Decode(&value) != nil || decoder.InputOffset() == int64(len(o.Text)) {
			return members
		}
		members[key] = value
	}
}
