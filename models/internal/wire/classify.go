package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

const (
	maxRetryAfter = 15 * time.Minute
	// statusNoCapacity is Groq's own.
	statusNoCapacity = 498
	// toolsNeedResponses is in OpenAI's refusal to reason beside tools in Chat Completions.
	toolsNeedResponses = "function tools with reasoning_effort"
)

// lasting are the server errors that do not pass.
var lasting = []int{http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusVariantAlsoNegotiates, http.StatusNotExtended}

// Transient returns a failure that has no HTTP status and is worth a retry.
func Transient(format string, args ...any) *agents.ModelError {
	return failure(agents.CodeCompletionFailed, true, format, args...)
}

// Permanent returns a failure that has no HTTP status and that a retry cannot mend.
func Permanent(format string, args ...any) *agents.ModelError {
	return failure(agents.CodeCompletionFailedPermanently, false, format, args...)
}

// Rejected returns the failure of a request that was refused under status 200.
func Rejected(reason, message string) *agents.ModelError {
	return Because(reason, failure(agents.CodeCompletionRejected, false, "%s", message))
}

// Filtered returns the failure of a reply that the provider stopped for its content.
func Filtered(reason string) *agents.ModelError {
	return Rejected(reason, "the provider's content filter stopped the reply")
}

// Botched returns the failure of a reply that the provider withheld for the
// model's own mistake. Another attempt may get it right, and each is paid for.
func Botched(reason string) *agents.ModelError {
	err := Because(reason, Transient("the provider gave up on the reply: %s", reason))
	err.Begun = true
	return err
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
	return parseFault(data).modelError("the provider reported an error")
}

func statusError(status int, header http.Header, body []byte) *agents.ModelError {
	f := parseFault(body)
	f.status = status
	if status/100 == 3 {
		f.message = "redirects are not followed; set the base URL to the final address"
	}
	f.message = cmp.Or(f.message, http.StatusText(status))
	f.delay = cmp.Or(outbound.RetryAfter(header, maxRetryAfter), f.delay)
	lead := fmt.Sprintf("the provider answered %d", status)
	err := f.modelError(lead)
	// It is classified by all of a page, of which a person needs only the first words.
	if words, isPage := pageWords(f.message); isPage {
		err.Message = lead + " with a web page: " + cmp.Or(words, http.StatusText(status))
	}
	return err
}

func (f fault) modelError(lead string) *agents.ModelError {
	code, retryable := f.classify()
	err := failure(code, retryable, "%s: %s", lead, f.message)
	err.Details, err.Begun = agents.FailureDetails{Status: f.status, Reason: f.reason()}, f.botched()
	switch {
	case retryable:
		err.RetryAfter = f.delay
	case code == agents.CodeCompletionContextTooLarge:
		err.TokenLimit = f.tokenLimit()
	case f.says(toolsNeedResponses):
		err.Message += " (Package models/openai, or openai/NAME in an agent file, reaches the Responses API.)"
	}
	return err
}

func (f fault) classify() (code agents.Code, retryable bool) {
	status := cmp.Or(f.status, f.impliedStatus())
	switch {
	case f.botched():
		return agents.CodeCompletionFailed, true
	case status == http.StatusPaymentRequired, f.unpaid():
		return agents.CodeCompletionBillingDenied, false
	case f.tooLarge():
		return agents.CodeCompletionContextTooLarge, false
	case f.filtered():
		return agents.CodeCompletionRejected, false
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
		return agents.CodeCompletionUnavailable, !slices.Contains(lasting, status)
	case status == 0:
		return agents.CodeCompletionFailed, true
	}
	return agents.CodeCompletionRejected, false
}

// botched says that the fault is in what the model wrote, not in the request.
func (f fault) botched() bool {
	return f.labelled("tool_use_failed", "output_parse_failed", "json_validate_failed")
}

// unpaid goes by few phrases, since some rate limits are worded as billing matters.
func (f fault) unpaid() bool {
	return f.labelled("insufficient_quota", "billing", "credit_balance", "spend_limit", "usage_not_included") ||
		f.says("credit balance is too low", "specified api usage limits", "used all available credits") ||
		f.status == http.StatusBadRequest && f.says("enable billing")
}

// filtered finds a refusal of content under any status: OpenRouter's and xAI's is 403.
func (f fault) filtered() bool {
	return f.labelled("content_filter", "content_policy", "data_inspection") ||
		f.says("input was flagged", "content violates", "content filtering policy", "content management policy")
}

// impliedStatus is the status that goes with the label of an error in a stream.
func (f fault) impliedStatus() int {
	switch {
	case f.labelled("authentication", "permission"):
		return http.StatusUnauthorized
	case f.labelled("rate_limit", "slow_down"):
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
