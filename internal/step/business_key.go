package step

import (
	"encoding/json"
	"strconv"
	"strings"
	"unicode"

	"github.com/perdure-run/agents/internal/core/journal"
)

// businessKey returns what tells a call from those about something else, or "" if an argument for it
// is missing or is no single value. Two spellings of one thing must give one key, or a repeat would pass
// the hold; two things that give one key only wait a little. So letter case, spacing, punctuation and
// the spelling of a number do not count.
func businessKey(names []string, arguments json.RawMessage) string {
	var object map[string]json.RawMessage
	if len(names) == 0 || json.Unmarshal(arguments, &object) != nil {
		return ""
	}
	values := make([]string, len(names))
	for i, name := range names {
		text := string(object[name])
		if text == "" || text == "null" || text[0] == '{' || text[0] == '[' {
			return ""
		}
		_ = json.Unmarshal(object[name], &text) // what is no string stays as it was written
		if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		values[i] = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return unicode.ToLower(r)
			}
			return -1
		}, text)
		if values[i] == "" {
			return ""
		}
	}
	return journal.BusinessKey(names, values)
}
