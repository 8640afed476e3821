package agents

// A Failure says why a turn or session failed.
type Failure struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Retryable says whether resuming the turn, or sending the same message
	// with a new idempotency key, may succeed.
	Retryable bool           `json:"retryable"`
	Details   FailureDetails `json:"details,omitzero"`
}

// FailureDetails holds what the provider said, where it said anything.
type FailureDetails struct {
	// Status is the HTTP status code.
	Status int `json:"status,omitempty"`
	// Reason is the provider's own error code or type.
	Reason string `json:"reason,omitempty"`
}

// Code classifies a [Failure]. Later releases may add codes.
type Code string

// The failure codes.
const (
	CodeCompletionRejected            Code = "completion_rejected"              // a 4xx not listed here, such as an unknown model
	CodeCompletionUnauthorized        Code = "completion_unauthorized"          // 401 or 403
	CodeCompletionBillingDenied       Code = "completion_billing_denied"        // refused for billing reasons
	CodeCompletionRateLimited         Code = "completion_rate_limited"          // 429 for the caller's rate limit
	CodeCompletionUnavailable         Code = "completion_unavailable"           // no capacity, an outage or a 5xx
	CodeCompletionTimedOut            Code = "completion_timed_out"             // 408, a stalled stream or the call's time limit
	CodeCompletionContextTooLarge     Code = "completion_context_too_large"     // the request exceeds the context window
	CodeCompletionFailed              Code = "completion_failed"                // a lost connection or a cut stream
	CodeCompletionFailedPermanently   Code = "completion_failed_permanently"    // no HTTP status, and a retry cannot help
	CodeToolRaised                    Code = "tool_raised"                      // a tool's error, under [RaiseToolErrors]
	CodeToolOutputSchemaMismatch      Code = "tool_output_schema_mismatch"      // a result that breaks its schema, under [RaiseToolErrors]
	CodeRepeatedToolCall              Code = "repeated_tool_call"               // the model kept making one call with one result, though warned
	CodeCapabilityFailed              Code = "capability_execution_failed"      // a hook failed, or its state could not be saved
	CodeInvalidCompactionSummary      Code = "invalid_compaction_summary"       // the summary was empty, malformed, cut short or called tools
	CodeCompactionRequestTooLarge     Code = "compaction_request_too_large"     // the request for a summary does not fit the threshold
	CodeCompactionReplacementTooLarge Code = "compaction_replacement_too_large" // the compacted context does not fit the threshold
	CodeSessionFailed                 Code = "session_failed"                   // the session itself failed and has ended
	CodeTurnFailed                    Code = "turn_failed"                      // any error with no other code
)
