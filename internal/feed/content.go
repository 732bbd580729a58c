package feed

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits on a post's content.
const (
	MaxTextChars = 20_000
	MaxDataBytes = 32 << 10
	MaxDataDepth = 32
	MaxClockSkew = 5 * time.Minute
)

// Fingerprint identifies what a post was created with, so that a repeated
// create is recognised even after an edit. It is stored: do not change it.
type Fingerprint int64

// Fingerprint covers the author, content and parents of a checked write. The
// order of keys in Data does not matter.
func (w *CreatePost) Fingerprint() Fingerprint {
	var text string
	if w.Text != nil {
		text = *w.Text
	}
	var data []byte
	if w.Data != nil {
		value, _ := decodeData(w.Data) // Check has found it valid
		data, _ = json.Marshal(value)
	}
	// No part can contain NUL, so the joined form is unambiguous.
	parts := []string{string(w.Author), text, string(data), string(w.ReplyTo), string(w.RepostOf)}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return Fingerprint(binary.BigEndian.Uint64(sum[:]))
}

func checkText(text *string) error {
	switch {
	case text == nil:
		return nil
	case !utf8.ValidString(*text):
		return Invalid("text is not valid UTF-8")
	case strings.ContainsRune(*text, 0):
		return Invalid("text contains a NUL character: remove it")
	case utf8.RuneCountInString(*text) > MaxTextChars:
		return Invalid("text has %d characters: shorten it to %d", utf8.RuneCountInString(*text), MaxTextChars)
	}
	return nil
}

// compactData returns data on one line, its values byte for byte, or nil for null.
func compactData(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	if err := json.Compact(&out, data); err != nil || !utf8.Valid(data) {
		return nil, Invalid("data is not valid JSON in UTF-8")
	}
	switch data = out.Bytes(); {
	case string(data) == "null":
		return nil, nil
	case data[0] != '{':
		return nil, Invalid("data must be a JSON object: wrap the value in one")
	case len(data) > MaxDataBytes:
		return nil, Invalid("data is %d bytes long: shorten it to %d", len(data), MaxDataBytes)
	case depth(data) > MaxDataDepth:
		return nil, Invalid("data is nested too deeply: keep to %d levels", MaxDataDepth)
	}
	return data, nil
}

func decodeData(data []byte) (value any, err error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&value)
	return value, err
}

// depth measures valid JSON by its tokens: decoding would drop the first of two values under one key.
func depth(data []byte) (deepest int) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	for level := 0; ; deepest = max(deepest, level) {
		switch token, err := dec.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			level++
		case token == json.Delim('}') || token == json.Delim(']'):
			level--
		}
	}
}
