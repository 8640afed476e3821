package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/perdure-run/agents"
)

const (
	maxRetryAfter = 15 * time.Minute
	// statusNoCapacity is Groq's own.
	statusNoCapacity = 498
)

// Transient returns a failure that has no HTTP status and is worth a retry.
func Transient(format string, args ...any) *agents.ModelError {
	return failure(agents.CodeCompletionFailed, true, format, args...)
}

// Permanent returns a failure that has no HTTP status and that a retry cannot mend.
func Permanent(format string, args ...any) *agents.ModelError {
	return failure(agents.CodeCompletionFailedPermanently, false, format, args...)
}

// Filtered returns the failure of a reply that the provider stopped for its content.
func Filtered(reason string) *agents.ModelError {
	return Because(reason, Permanent("the provider's content filter stopped the reply"))
}

// Because gives a failure the provider's own word for it.
func Because(reason string, err *agents.ModelError) *agents.ModelError {
	err.Details.Reason = reason
	return err
}

func failure(code agents.Code, retryable bool, format string, args ...any) *agents.ModelError {
	return &agents.ModelError{Failure: agents.Failure{Code: code, Retryable: retryable, Message: fmt.Sprintf(format, args...)}}
}

// StreamError classifies an error that came in a response with status 200.
func StreamError(data []byte) *agents.ModelError {
	f := parseFault(data)
	err := f.modelError("the provider reported an error")
	if f.code == "tool_use_failed" {
		// The fault is in what the model wrote, not in the request, and another
		// attempt may write a better call.
		err.Code, err.Retryable = agents.CodeCompletionFailed, true
	}
	return err
}

func statusError(status int, header http.Header, body []byte) *agents.ModelError {
	f := parseFault(body)
	f.status = status
	if status/100 == 3 {
		f.message = "redirects are not followed; set the base URL to the final address"
	}
	f.message = cmp.Or(f.message, http.StatusText(status))
	err := f.modelError(fmt.Sprintf("the provider answered %d", status))
	if should, parseErr := strconv.ParseBool(header.Get("X-Should-Retry")); parseErr == nil && err.Code == agents.CodeCompletionUnavailable {
		// The server knows best whether its own outage is transient.
		err.Retryable = should
	}
	if err.Retryable {
		err.RetryAfter = cmp.Or(retryAfter(header, time.Now()), f.delay)
	}
	return err
}

func (f fault) modelError(lead string) *agents.ModelError {
	code, retryable := f.classify()
	err := failure(code, retryable, "%s: %s", lead, f.message)
	err.Details = agents.FailureDetails{Status: f.status, Reason: f.reason()}
	if retryable {
		err.RetryAfter = f.delay
	}
	return err
}

func (f fault) classify() (code agents.Code, retryable bool) {
	status := cmp.Or(f.status, f.impliedStatus())
	switch {
	// By label, not by message: some rate limits are worded as billing matters.
	case status == http.StatusPaymentRequired, f.labelled("insufficient_quota", "billing"),
		status == http.StatusBadRequest && f.says("credit balance is too low", "specified api usage limits", "enable billing"):
		return agents.CodeCompletionBillingDenied, false
	case status == http.StatusUnauthorized, status == http.StatusForbidden, f.labelled("invalid_api_key", "api_key_invalid"),
		status == http.StatusBadRequest && f.says("incorrect api key", "api key not valid"):
		return agents.CodeCompletionUnauthorized, false
	case status == http.StatusTooManyRequests && !f.overloaded():
		return agents.CodeCompletionRateLimited, true
	case status == http.StatusTooManyRequests, status == http.StatusConflict, status == statusNoCapacity:
		return agents.CodeCompletionUnavailable, true
	case f.overflowed():
		return agents.CodeCompletionContextTooLarge, false
	case status == http.StatusRequestTimeout:
		return agents.CodeCompletionTimedOut, true
	case status >= http.StatusInternalServerError:
		return agents.CodeCompletionUnavailable, status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported
	case status == 0:
		return agents.CodeCompletionFailed, true
	}
	return agents.CodeCompletionRejected, false
}

// impliedStatus is the status that goes with the label of an error in a stream.
func (f fault) impliedStatus() int {
	switch {
	case f.labelled("authentication", "permission"):
		return http.StatusUnauthorized
	case f.labelled("rate_limit"):
		return http.StatusTooManyRequests
	case f.labelled("timeout"):
		return http.StatusRequestTimeout
	case f.overloaded(), f.labelled("server_error", "api_error", "unavailable"):
		return http.StatusServiceUnavailable
	case f.labelled("invalid_", "not_found", "too_large", "image_", "_policy"):
		return http.StatusBadRequest
	}
	return 0
}

func (f fault) overloaded() bool {
	return f.labelled("capacity", "overloaded") || !f.labelled("rate_limit") && f.says("capacity", "overloaded")
}

func (f fault) overflowed() bool {
	return f.labelled("context_length_exceeded", "exceed_context_size") || f.says(
		"maximum context length", "maximum model length", "maximum prompt length",
		"prompt is too long", "prompt too long", "too large for model with",
		"exceeds the maximum number of tokens", "exceeds the available context size",
		"reduce the length of the messages", "exceeds the context window", "exceed context limit")
}

func retryAfter(header http.Header, now time.Time) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = date.Sub(now).Seconds()
	}
	if seconds > 0 {
		// Capped as a float, since a huge one does not fit a Duration.
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second)).Round(time.Millisecond)
	}
	return 0
}
