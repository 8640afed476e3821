package signals

import (
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
)

// Start is the input of a session's workflow. Every field is optional.
type Start struct {
	// Agent is needed only on a task queue that is not the agent's own.
	Agent string `json:"agent,omitempty"`
	Title string `json:"title,omitempty"`
	Owner string `json:"owner,omitempty"`
	// SignedIn says that the owner came through a gateway, which stops their schedules once it no longer lets them in.
	SignedIn bool `json:"signed_in,omitempty" since:"2"`
	Settings
	// Subagent is set only by the turn that starts one.
	Subagent *Subagent `json:"subagent,omitempty"`
	// Imported is the hash of a history that the caller put in the archive.
	Imported string `json:"imported,omitempty"`
	// ScreenedFrom is the number of its first entry that hooks have seen, as a fork's own have. Zero means none.
	ScreenedFrom int `json:"screened_from,omitempty" since:"2"`
	// ForkOf is the session that it is a fork of.
	ForkOf string `json:"fork_of,omitempty" since:"2"`
	// Doubts is the hash of those that a fork takes over, which the caller put in the archive.
	Doubts string `json:"doubts,omitempty" since:"2"`
	// Fingerprint identifies the request, to tell a repeat from a conflict.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Archive is the id of the caller's archive. A worker on another refuses the start.
	Archive string `json:"archive,omitempty"`
}

// Subagent is the place of a child session in its tree, and what it was given.
type Subagent struct {
	// Parent is the session, and Call the tool call, that it works for.
	Parent string `json:"parent"`
	Call   string `json:"call"`
	// Path names the subagents from the root's down to this one.
	Path []string `json:"path"`
	// Task and Context are the hashes of its message and of any copied conversation.
	Task    string `json:"task"`
	Context string `json:"context,omitempty"`
	// Slots is how many subagents may work at once under it. Budget is in tokens; zero means none.
	Slots  int `json:"slots"`
	Budget int `json:"budget,omitempty"`
	// CostBudget is the same in money.
	CostBudget agents.Decimal `json:"cost_budget,omitempty" since:"2"`
	// Scheduled says that a schedule began the turn of its root.
	Scheduled bool `json:"scheduled,omitempty" since:"2"`
	// Traceparent is the span that its turn runs under.
	Traceparent string `json:"traceparent,omitempty"`
}

// Settings are what one session changes about its agent.
type Settings struct {
	// Instructions are appended to the agent's.
	Instructions    string `json:"instructions,omitempty"`
	Model           string `json:"model,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
	// PermissionMode may be stricter than the agent's, never looser.
	PermissionMode agents.PermissionMode      `json:"permission_mode,omitempty"`
	Inputs         map[string]json.RawMessage `json:"inputs,omitempty"`
	// OutputSchema replaces the agent's output type.
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
}

// Record is the result of [RecordQuery], about the session's latest turn.
type Record struct {
	// Record is the JSON of an [agents.Record]. It is absent before the first
	// turn, and while another workflow has the answer.
	Record json.RawMessage `json:"record,omitempty"`
	// Partial says that the record lacks text or arguments that are too large
	// for a query. Clients read those from the archive.
	Partial bool `json:"partial,omitempty"`
	// Ask is the id of that workflow: the active turn's, or from a turn's that has closed, its session's.
	Ask string `json:"ask,omitempty"`
}

// Memo is what a list of sessions shows beside the search attributes.
type Memo struct {
	// Agent is a subagent's own name, where the search attribute has its root's.
	Agent       string              `json:"agent"`
	ParentID    string              `json:"parent_id,omitempty"`
	Owner       string              `json:"owner,omitempty"`
	Title       string              `json:"title,omitempty"`
	ForkOf      string              `json:"fork_of,omitempty" since:"2"`
	CreatedAt   time.Time           `json:"created_at"`
	Termination *agents.Termination `json:"termination,omitempty"`
	// Waits and Cost are as in an [agents.SessionInfo].
	Cost  agents.Cost   `json:"cost,omitzero" since:"2"`
	Waits []agents.Wait `json:"waits,omitempty" since:"2"`
	// Format is that of the session's workflows. Zero means the first.
	Format int `json:"format,omitempty" since:"2"`
}

// Conversation is the result of [ConversationQuery]: the latest turns, or the one that was asked for.
// Turn 0 is what a fork or an import began with.
type Conversation struct {
	// Earlier says how to read what is left out, if anything is.
	Earlier string `json:"earlier,omitempty"`
	Lines   []Line `json:"lines"`
}

// A Line is one entry of a [Conversation], cut short if it is long.
type Line struct {
	TurnID string    `json:"turn_id,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// What is a role such as "user", or the type of any other entry.
	What    string         `json:"what"`
	CallID  string         `json:"call_id,omitempty"`
	Tool    string         `json:"tool,omitempty"`
	Outcome agents.Outcome `json:"outcome,omitempty"`
	Text    string         `json:"text"`
}

// Call is the result of [CallQuery].
type Call struct {
	Tool string `json:"tool"`
	// Arguments are those that ran, or else those that would. They are a string, cut short, if they are too large for a query.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Outcome   agents.Outcome  `json:"outcome,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Result    string          `json:"result,omitempty"`
	// Answers are the payloads of [AnswerSignal] that fit an open callback.
	Answers []Answer `json:"answers,omitempty"`
}
