package agui

import (
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
)

// An Event has the fields of its type only.
type Event struct {
	Type string `json:"type"`

	ThreadID        string            `json:"threadId,omitempty"`
	RunID           string            `json:"runId,omitempty"`
	ProtocolVersion string            `json:"protocolVersion,omitempty"`
	Metadata        map[string]string `json:"metadata,omitempty"`
	Outcome         *outcome          `json:"outcome,omitempty"`
	Result          json.RawMessage   `json:"result,omitempty"`
	Usage           []usage           `json:"usage,omitempty"`
	Code            string            `json:"code,omitempty"`
	Message         string            `json:"message,omitempty"`

	MessageID       string    `json:"messageId,omitempty"`
	Role            string    `json:"role,omitempty"`
	Delta           string    `json:"delta,omitempty"`
	ToolCallID      string    `json:"toolCallId,omitempty"`
	ToolCallName    string    `json:"toolCallName,omitempty"`
	ParentMessageID string    `json:"parentMessageId,omitempty"`
	Content         *string   `json:"content,omitempty"`
	Messages        []message `json:"messages,omitzero"`

	Name  string          `json:"name,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

type outcome struct {
	Type               string      `json:"type"`
	Interrupts         []interrupt `json:"interrupts,omitempty"`
	PendingToolCallIDs []string    `json:"pendingToolCallIds,omitempty"`
}

type interrupt struct {
	ID             string                     `json:"id"`
	Reason         string                     `json:"reason"`
	Message        string                     `json:"message"`
	ToolCallID     string                     `json:"toolCallId,omitempty"`
	ResponseSchema json.RawMessage            `json:"responseSchema"`
	ExpiresAt      time.Time                  `json:"expiresAt,omitzero"`
	Metadata       map[string]agents.Callback `json:"metadata"`
}

type usage struct {
	Input     int `json:"inputTokens"`
	Output    int `json:"outputTokens"`
	Total     int `json:"totalTokens"`
	Cached    int `json:"cachedInputTokens,omitempty"`
	Reasoning int `json:"reasoningTokens,omitempty"`
}

func usageOf(record agents.Record) []usage {
	u := record.Info().Usage
	return []usage{{u.Input, u.Output, u.Total(), u.Cached, u.Reasoning}}
}

// Failure returns the event that ends a run in an error.
func Failure(code, message string) Event {
	return Event{Type: "RUN_ERROR", Code: code, Message: message}
}
