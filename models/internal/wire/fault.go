package wire

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// A fault is what a provider said about a failure.
type fault struct {
	// status is the HTTP status, or the one that an error in a stream stands for.
	status              int
	code, kind, message string
	// explicit says that the body is marked as an error.
	explicit bool
}

// faultBody covers the shapes in use: fields under "error" or at the top, and
// each of them a string, a number or an object as the provider likes.
type faultBody struct {
	Error      json.RawMessage `json:"error"`
	Object     json.RawMessage `json:"object"`
	Message    json.RawMessage `json:"message"`
	Detail     json.RawMessage `json:"detail"`
	Code       json.RawMessage `json:"code"`
	Type       json.RawMessage `json:"type"`
	StatusCode json.RawMessage `json:"status_code"`
}

func parseFault(body []byte) fault {
	whole := strings.TrimSpace(string(body))
	var outer, inner faultBody
	if json.Unmarshal(body, &outer) != nil {
		return fault{message: whole}
	}
	if textOf(outer.Error) == "" || json.Unmarshal(outer.Error, &inner) != nil {
		inner = outer
	}
	f := fault{
		code:     textOf(inner.Code),
		kind:     textOf(inner.Type),
		message:  cmp.Or(textOf(inner.Message), textOf(inner.Detail), textOf(outer.Error), whole),
		explicit: textOf(outer.Error) != "" || textOf(outer.Object) == "error",
	}
	if status, err := strconv.Atoi(cmp.Or(textOf(inner.StatusCode), f.code)); err == nil && status >= 400 && status <= 599 {
		f.status = status
	}
	return f
}

// textOf gives a JSON string's value, nothing for null, and other JSON as written.
func textOf(raw json.RawMessage) string {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

// reason prefers a word to a number.
func (f fault) reason() string {
	if _, err := strconv.Atoi(f.code); err == nil {
		return cmp.Or(f.kind, f.code)
	}
	return cmp.Or(f.code, f.kind)
}

// labelled says whether the code or type holds one of the lower-case words.
func (f fault) labelled(words ...string) bool { return holdsAny(f.code+" "+f.kind, words) }

// says is labelled for the message.
func (f fault) says(phrases ...string) bool { return holdsAny(f.message, phrases) }

func holdsAny(text string, parts []string) bool {
	text = strings.ToLower(text)
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}
