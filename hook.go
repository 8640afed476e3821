package agents

import (
	"context"
	"encoding/json"
	"time"
)

// A Hook runs at points of a turn, on the worker. Set the points that it needs.
// A point replaces something by assigning to the field that says so, and
// returns a nil [*Verdict] to decide nothing.
//
// A point may be called again for the same thing after a crash or a retried
// model call. An error or panic in PreToolCall or PostToolCall fails that tool
// call; at any other point it fails the turn with [CodeCapabilityFailed].
type Hook struct {
	// Name is required and unique in the agent. The hook's state is kept under it.
	Name string
	// Inputs names the session inputs that the hook reads. A session that lacks one is refused at its start.
	Inputs []string
	// OwnState gives each subagent a state of its own, which starts empty. Without it a session and its subagents share one.
	OwnState bool
	// Timeout bounds each call of a point. Zero means a minute.
	Timeout time.Duration

	// PreAgentTurn sees each user message before any model does, also one that
	// joins a turn. It may [Skip] the turn, and no model then reads the message.
	PreAgentTurn func(context.Context, *HookedMessage) (*Verdict, error)
	// PreModelCall may [Skip] the call, which ends the turn.
	PreModelCall func(context.Context, *HookScope) (*Verdict, error)
	// PostModelCall may [Retry] or [Reject] the reply.
	PostModelCall func(context.Context, *HookedReply) (*Verdict, error)
	// PreToolCall may [Skip] the call or [AskApproval]. Permissions judge the arguments that it leaves.
	// It sees a call again if an approver edits it, and just before one that has waited is entered.
	PreToolCall func(context.Context, *HookedCall) (*Verdict, error)
	// PostToolCall sees each call that was handed to its tool, as soon as that has ended.
	PostToolCall func(context.Context, *HookedResult) error
	// PostAgentTurn sees the reply that ends the turn, after PostModelCall, and
	// each attempt at it that hit the output token cap.
	PostAgentTurn func(context.Context, *HookedReply) error
}

// HookScope is what every point of a hook receives.
type HookScope struct {
	SessionID string
	TurnID    string
	// Inputs holds the session inputs that the hook declared.
	Inputs map[string]json.RawMessage
	// Imported says that the hook is shown a piece of an imported history, before a model is. What it does to State is dropped.
	Imported bool
	// State is the hook's own JSON in this session, at first empty. What a call
	// assigns to it is kept if the call succeeds.
	State json.RawMessage
}

// A HookedMessage is a user's message. Content may be replaced for the model; the history keeps what was sent.
type HookedMessage struct {
	HookScope
	Content []Block
	// Context is the background that came with the message. It may be replaced too.
	Context []Context
	// Joined says that the message was added to a turn that had begun.
	Joined bool
}

// FinishReason says why a model's reply ended.
type FinishReason string

// The finish reasons.
const (
	FinishStop      FinishReason = "stop"
	FinishToolCalls FinishReason = "tool_calls"
	FinishLength    FinishReason = "length"
)

// A HookedReply is a model's reply. Text may be replaced.
type HookedReply struct {
	HookScope
	Text         string
	Reasoning    string
	ToolCalls    []ToolCall
	FinishReason FinishReason
	Usage        Usage
	// OutputError says why a final answer does not fit the output type. It is empty if it does, or if there is none.
	OutputError string
}

// A HookedCall is a tool call. In PreToolCall, Arguments may be replaced.
type HookedCall struct {
	HookScope
	// ToolID is the full tool id, and ToolName the part after its namespace.
	ToolID     string
	ToolName   string
	ToolCallID string
	Arguments  json.RawMessage
}

// A HookedResult is a call with the arguments that were used, and its result. Output and IsError may be replaced.
type HookedResult struct {
	HookedCall
	Output  ToolOutput
	IsError bool
	Outcome Outcome
}

// A Verdict is a hook's decision. Any but an [AskApproval] keeps later hooks from running at that point.
type Verdict struct {
	Action Action
	Text   string
}

// Action is what a [Verdict] does.
type Action string

// The actions.
const (
	ActionSkip   Action = "skip"
	ActionRetry  Action = "retry"
	ActionReject Action = "reject"
	ActionAsk    Action = "ask"
)

// Skip leaves out a turn or a model call, which completes the turn as
// [StopSkipped], or a tool call, for which the model reads the reason.
func Skip(reason string) *Verdict { return &Verdict{ActionSkip, reason} }

// Retry drops a reply and calls the model again with the feedback, which uses an iteration.
func Retry(feedback string) *Verdict { return &Verdict{ActionRetry, feedback} }

// Reject drops a reply, runs none of its calls and completes the turn as [StopRejected].
func Reject(reason string) *Verdict { return &Verdict{ActionReject, reason} }

// AskApproval has a tool call wait for an approval with this title.
func AskApproval(title string) *Verdict { return &Verdict{ActionAsk, title} }
