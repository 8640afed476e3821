package agents

import (
	"context"
	"encoding/json"
	"time"
)

// A Model answers a conversation. The packages under models implement it for
// providers, and package agentstest for tests.
type Model interface {
	// Complete makes one attempt and returns when the reply is whole or ctx
	// ends. It hands each piece of the reply's text to onText, in order and
	// from one goroutine. It never retries: the runtime does, durably, when the
	// error is a retryable [*ModelError]. An attempt may reword a request that
	// the provider refused, as long as no text has been handed over.
	Complete(ctx context.Context, req *ModelRequest, onText func(string)) (*ModelReply, error)
}

// A ModelDescriber is a [Model] that says what it is, for traces, costs and compaction.
type ModelDescriber interface {
	// Describe takes a name as in [ModelRequest.Model]: empty means the configured one.
	Describe(name string) ModelInfo
}

// ModelInfo describes a model.
type ModelInfo struct {
	// Provider is as in OpenTelemetry's gen_ai.provider.name, such as "anthropic".
	Provider string
	Name     string
	// ContextWindow is the most tokens that a request may have, or 0 if unknown.
	ContextWindow int
	// Price is set only if it replaces the list price. See [WithPrice] and [WithLimit].
	Price *Price
	Limit ModelLimit
}

// A ModelRequest is one call to a model. A model must not change it.
type ModelRequest struct {
	// SessionID is stable across a conversation, which suits a cache key.
	SessionID string
	// Model replaces the provider's configured model name when it is not empty.
	Model        string
	Instructions string
	// Messages begins with a user message and ends with a user or tool message.
	// Each tool call is followed by exactly one result, in call order, before
	// any other message.
	Messages []ModelMessage
	// Tools may be empty even though Messages holds calls and results.
	Tools []ModelTool
	// OutputSchema is the JSON Schema that the final answer must have, or empty
	// for none. A model asks for it, but does not check the answer.
	OutputSchema    json.RawMessage
	ReasoningEffort string
	Temperature     *float64
	MaxOutputTokens int
}

// A ModelTool is all that a model is told about a tool.
type ModelTool struct {
	// ID is the full tool id, which a provider may have to spell differently.
	ID          string
	Description string
	InputSchema json.RawMessage
}

// Role says who a message is from.
type Role string

// The roles. A [ModelMessage] has RoleUser, RoleAssistant or RoleTool.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
	RoleContext   Role = "context"
	RoleTool      Role = "tool"
)

// A ModelMessage is one message of the conversation as a model reads it.
type ModelMessage struct {
	Role    Role    `json:"role"`
	Content []Block `json:"content,omitempty"`

	// Reasoning, State and ToolCalls are an assistant message's.
	Reasoning string          `json:"reasoning,omitempty"`
	State     *ProviderState  `json:"state,omitempty"`
	ToolCalls []ModelToolCall `json:"tool_calls,omitempty"`

	// ToolCallID, ToolID and IsError are a tool message's.
	ToolCallID string `json:"tool_call_id,omitempty"`
	ToolID     string `json:"tool_id,omitempty"`
	IsError    bool   `json:"is_error,omitempty"`
}

// A ModelToolCall is a model's request to run a tool.
type ModelToolCall struct {
	// ID is the provider's in a reply. In a request it is the runtime's own,
	// which is unique in the session.
	ID string `json:"id"`
	// ToolID is the full tool id, or the name as sent if no tool has it.
	ToolID string `json:"tool_id"`
	// Arguments is what the model wrote, valid or not, in a reply. In a request
	// it is always a JSON object.
	Arguments json.RawMessage `json:"arguments"`
}

// ProviderState is what a provider wants back with a reply in later requests,
// such as reasoning signatures. Other providers ignore it.
type ProviderState struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Data     []byte `json:"data"`
	// Supersedes says that the provider refused the state of earlier replies,
	// which this model is therefore not sent again.
	Supersedes bool `json:"supersedes,omitempty"`
}

// A ModelReply is a model's whole answer to one request.
type ModelReply struct {
	Text      string
	Reasoning string
	State     *ProviderState
	ToolCalls []ModelToolCall
	// Truncated says that the reply hit the output token cap.
	Truncated bool
	Usage     Usage
	// Model is the model that answered, as the provider names it. Empty means the one that was asked.
	Model string
}

// A ModelError is a failed model call. Any other error from a [Model] fails
// the turn at once with [CodeCompletionFailedPermanently].
type ModelError struct {
	Failure
	// RetryAfter is the delay that the provider asked for, if any.
	RetryAfter time.Duration
	// Begun says that the model had begun its reply, so that the attempt may be
	// billed. Such attempts are made only a few times. Usage is what was counted by then.
	Begun bool
	Usage Usage
	// TokenLimit is the most tokens that a request may have, if the refusal of a larger one said so.
	TokenLimit int
}

func (e *ModelError) Error() string { return string(e.Code) + ": " + e.Message }
