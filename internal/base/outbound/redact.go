// Package outbound is what the clients of providers, MCP servers and notifiers share: it keeps
// secrets out of what they report, and reads a server's word on when to try again.
package outbound

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
)

// A shorter secret is a placeholder, and hiding it would garble ordinary words.
const minSecret = 4

// A Redactor hides some secrets, in the spellings in which a server may echo them.
type Redactor struct {
	replacer *strings.Replacer
}

// NewRedactor returns a redactor. Of secrets that start alike, give the longer first.
func NewRedactor(secrets ...string) Redactor {
	const mark = "[redacted]"
	var pairs []string
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		for _, spelling := range []string{secret, string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(secret, "/", `\/`), url.QueryEscape(secret)} {
			pairs = append(pairs, spelling, mark)
		}
	}
	if pairs == nil {
		return Redactor{}
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// Text hides the secrets in text. Cut it afterwards: a part of a secret would not match.
func (r Redactor) Text(text string) string {
	if r.replacer == nil {
		return text
	}
	return r.replacer.Replace(text)
}

// JSON hides the secrets in the strings of valid JSON, however those are
// escaped, and leaves all other bytes as they were.
func (r Redactor) JSON(text json.RawMessage) json.RawMessage {
	if r.replacer == nil {
		return text
	}
	var hidden json.RawMessage
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return append(hidden, text...)
		}
		end := start + 1
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(text))
		hidden = append(append(hidden, text[:start]...), r.literal(text[start:end])...)
		text = text[end:]
	}
}

func (r Redactor) literal(quoted []byte) []byte {
	var text string
	if json.Unmarshal(quoted, &text) == nil {
		if hidden := r.Text(text); hidden != text {
			quoted, _ = json.Marshal(hidden) // a string always encodes
		}
	}
	return quoted
}
