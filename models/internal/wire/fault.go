package wire

import (
	"cmp"
	"encoding/json"
	"regexp"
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
	// window is the context window, where the body has a field for it.
	window int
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
	Param      json.RawMessage `json:"param"`
	// Window is llama.cpp's.
	Window json.RawMessage `json:"n_ctx"`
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
	if param := textOf(inner.Param); !strings.Contains(f.message, param) {
		// OpenAI's message may name only the value that it refuses.
		f.message += " (parameter " + param + ")"
	}
	if window, err := strconv.Atoi(textOf(inner.Window)); err == nil {
		f.window = max(window, 0)
	}
	f.delay = delayIn(f.message)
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

// delayInWords matches "try again in 1m30.5s" and "retry after 7 seconds".
var delayInWords = regexp.MustCompile(`(?:try again|retry) (?:in|after) (?:((?:[\d.]+(?:ms|[hms]))+)\b|([\d.]+) (second|minute|hour))`)

// delayIn reads a wait from a message, as an error in a stream has no header for one.
func delayIn(message string) time.Duration {
	match := delayInWords.FindStringSubmatch(strings.ToLower(message))
	if match == nil {
		return 0
	}
	text := match[1]
	if text == "" {
		text = match[2] + match[3][:1]
	}
	delay, _ := time.ParseDuration(text) // what cannot be read asks for no wait
	return min(delay, maxRetryAfter)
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
