package agents

import "time"

// DefaultName is the name of an agent that sets none.
const DefaultName = "agent"

// An Agent is a model with instructions and tools. It is a plain value: a copy
// with another Model leaves the original as it was.
type Agent struct {
	// Name is what clients start the agent by. Empty means [DefaultName].
	Name        string
	Description string
	// Model is required.
	Model Model
	// Fallbacks are tried in order when Model is rate limited, unavailable or silent.
	Fallbacks    []Model
	Instructions string
	Tools        []Tool
	ToolSources  []ToolSource
	// BuiltinTools let the model sleep, wait for events, ask questions, run subagents in the background, remember and make schedules.
	BuiltinTools []BuiltinTool
	// MemoryPolicy and SchedulePolicy bound those last two, also for subagents.
	MemoryPolicy   MemoryPolicy
	SchedulePolicy SchedulePolicy
	// Schedules are kept in step with Temporal's by each worker that starts.
	Schedules []Schedule
	// OutputType asks for final answers of that shape. Nil asks for plain text.
	OutputType *OutputType

	// Guardrails are hooks for safety checks. At each point they run before
	// Hooks. If one sees replies, no text is shown live before it has.
	Guardrails []Hook
	Hooks      []Hook

	// Subagents are agents that the model may hand a task to. Each needs a name,
	// a description and instructions. It inherits the model settings, tools, built-in
	// tools, tool sources, hooks and subagents that it leaves nil or zero; an empty
	// list clears one. The permissions, approval terms, budgets, guardrails and
	// PreToolCall hooks of those above it always hold, and its own hold as well.
	// Notifiers and session limits are the root's.
	Subagents      []*Agent
	SubagentPolicy SubagentPolicy

	// ReasoningEffort becomes the nearest that the model has. Empty sends none.
	ReasoningEffort string `setting:"reasoning_effort"`
	// Temperature is between 0 and 2. Nil sends none.
	Temperature *float64 `setting:"temperature"`
	// MaxOutputTokens caps each reply. Zero leaves it to the provider.
	MaxOutputTokens int `setting:"max_output_tokens"`
	// MaxIterations caps the model calls of a turn. Zero means no cap. A
	// message that joins the turn is given a model call even past the cap.
	MaxIterations int `setting:"max_iterations"`
	// ModelTimeout bounds one model call. Zero means 30 minutes.
	ModelTimeout time.Duration `setting:"model_timeout"`
	// OutageLimit is how long a turn waits out rate limits, server errors and
	// lost connections of its models before it fails. Zero means 24 hours.
	OutageLimit time.Duration `setting:"outage_limit"`

	// WaitLimit is the longest that one sleep, or one wait for an event, may be. Zero means 31 days.
	WaitLimit time.Duration `setting:"wait_limit"`
	// ContextTurns is how many turns the model is shown, the current one
	// included. Zero means all of them. The history keeps every turn.
	ContextTurns int `setting:"context_turns"`
	// AutoCompactThreshold is the size, in tokens, past which the older part of
	// the model's context is replaced by a summary. Zero means three quarters of
	// the model's window, or else when the provider says that the context is full. Negative turns compaction off.
	AutoCompactThreshold int `setting:"auto_compact_threshold,off"`
	// TurnBudget and SessionBudget are how many tokens, in and out, may be spent
	// before no further model call begins. Subagents count. Zero means no budget.
	TurnBudget    int `setting:"turn_budget,own,positive"`
	SessionBudget int `setting:"session_budget,own,positive"`
	// TurnCostBudget and SessionCostBudget are the same in US dollars. Every model must then have a price.
	TurnCostBudget    Decimal `setting:"turn_cost_budget,own"`
	SessionCostBudget Decimal `setting:"session_cost_budget,own"`

	// Mandates bound what tools may move, across all sessions. They also hold for subagents.
	Mandates []Mandate
	// PermissionMode applies to every tool call. Empty means [PermissionAuto].
	PermissionMode PermissionMode
	// Permissions decides call by call. It needs [PermissionAuto].
	Permissions *PermissionPolicy
	// Approvals applies where a permission rule has no terms of its own. Its Timeout also bounds sign-ins.
	Approvals ApprovalTerms
	// Notifiers are told of each callback.
	Notifiers []Notifier
	// ToolErrors says what becomes of a tool's error or panic, a [ToolError]
	// aside. Empty means [HideToolErrors].
	ToolErrors ToolErrorMode `setting:"tool_errors" choices:"hide show raise"`

	// IdleLimit ends a session that had no turn, or only waited for answers,
	// for this long. Zero means never.
	IdleLimit time.Duration `setting:"idle_limit,root"`
	// LifetimeLimit ends a session this long after its start. Zero means never.
	LifetimeLimit time.Duration `setting:"lifetime_limit,root"`
}

// ToolErrorMode says what becomes of an error that a tool did not mean for the model.
type ToolErrorMode string

// The tool error modes.
const (
	HideToolErrors  ToolErrorMode = "hide"  // the model is told only that the call failed
	ShowToolErrors  ToolErrorMode = "show"  // the model reads the error's text
	RaiseToolErrors ToolErrorMode = "raise" // the turn fails with [CodeToolRaised]
)
