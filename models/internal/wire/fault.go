package wire

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// A fault is what a provider said about a failure.
type fault struct {
	// status is the HTTP status, or the one that an error in a stream stands for.
	status              int
	code, kind, message string
	// explicit says that the body is marked as an error.
	explicit bool
	// delay is the wait that the body asks for.
	delay time.Duration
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
	// Status and Details are Google's.
	Status  json.RawMessage `json:"status"`
	Details json.RawMessage `json:"details"`
}

func parseFault(body []byte) fault {
	whole := strings.TrimSpace(string(body))
	// Google sometimes sends the error as a list of one.
	if list := []json.RawMessage(nil); json.Unmarshal(body, &list) == nil && len(list) == 1 {
		body = list[0]
	}
	var outer, inner faultBody
	if json.Unmarshal(body, &outer) != nil {
		return fault{message: whole}
	}
	if textOf(outer.Error) == "" || json.Unmarshal(outer.Error, &inner) != nil {
		inner = outer
	}
	f := fault{
		code:     textOf(inner.Code),
		kind:     cmp.Or(textOf(inner.Type), textOf(inner.Status)),
		message:  cmp.Or(textOf(inner.Message), textOf(inner.Detail), textOf(outer.Error), whole),
		explicit: textOf(outer.Error) != "" || textOf(outer.Object) == "error",
	}
	if status, err := strconv.Atoi(cmp.Or(textOf(inner.StatusCode), f.code)); err == nil && status >= 400 && status <= 599 {
		f.status = status
	}
	var details []struct{ Reason, RetryDelay string }
	_ = json.Unmarshal(inner.Details, &details) // details of any other shape add nothing
	for _, detail := range details {
		f.code = cmp.Or(detail.Reason, f.code)
		if delay, err := time.ParseDuration(detail.RetryDelay); err == nil && delay > 0 {
			f.delay = min(delay, maxRetryAfter)
		}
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
