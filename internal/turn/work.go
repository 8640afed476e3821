package turn

import (
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// A ModelCall is one attempt at a step.
type ModelCall struct {
	Scope   journal.Scope  `json:"scope"`
	Tail    journal.Tail   `json:"tail"`
	Memory  journal.Memory `json:"memory,omitzero"`
	Turn    int            `json:"turn"`
	Step    int            `json:"step"`
	Attempt int            `json:"attempt"`
	// Spent counts the turn's tokens so far.
	Spent int `json:"spent,omitempty"`
	// Each of these is done once in a step, or for SignedIn in a turn, so that preparing comes to an end.
	Briefed   bool `json:"briefed,omitempty"`
	Compacted bool `json:"compacted,omitempty"`
	SignedIn  bool `json:"signed_in,omitempty"`
}

// A ModelResult is how a ModelCall ended. A call that failed or was stopped
// still has the text so far.
type ModelResult struct {
	// Facts are journalled first, whatever else happened.
	Facts []journal.Fact `json:"facts,omitempty"`
	// Briefs are context messages for this step, and Feedback is one that asks for another.
	Briefs   []agents.Context `json:"briefs,omitempty"`
	Feedback *agents.Context  `json:"feedback,omitempty"`
	// Prepared says that the model was not called: it is to be once the above is journalled, and SignIn is settled.
	Prepared bool            `json:"prepared,omitempty"`
	SignIn   *journal.Prompt `json:"sign_in,omitempty"`

	journal.Reply
	RetryAfter time.Duration `json:"retry_after,omitempty"`
}

// A ToolCall is a call to run.
type ToolCall struct {
	Scope journal.Scope `json:"scope"`
	Turn  int           `json:"turn"`
	Call  journal.Call  `json:"call"`
	// Inline is how large a result may be and stay out of the archive.
	Inline int `json:"inline"`
	// RunID is the run that made the call. The driver sets it. A reset schedules the call again under another.
	RunID string `json:"run_id"`
}

// A ToolEnd is how a call left its worker. It has one field set.
type ToolEnd struct {
	Result   *journal.Result `json:"result,omitempty"`
	SignIn   *journal.Prompt `json:"sign_in,omitempty"`
	Workflow *Workflow       `json:"workflow,omitempty"`
}

// A Workflow is what a call goes on as: a subagent's session, or a user's own workflow.
type Workflow struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// TaskQueue is the turn's own when empty.
	TaskQueue string          `json:"task_queue,omitempty"`
	Input     json.RawMessage `json:"input"`
	// Timeout is zero for none.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A Launch is a workflow to start, and then to collect.
type Launch struct {
	ToolCall
	Workflow *Workflow
}

// A Collection waits for a launched workflow, and makes its ending the call's result.
type Collection struct {
	ToolCall
	WorkflowID string `json:"workflow_id"`
}

// A HookCall shows hooks a call's result.
type HookCall struct {
	ToolCall
	Result journal.Result                   `json:"result"`
	Hooks  journal.Body[journal.HookStates] `json:"hooks,omitzero"`
}

// Hooked is the result as hooks left it.
type Hooked struct {
	Facts  []journal.Fact  `json:"facts,omitempty"`
	Result *journal.Result `json:"result"`
}

// An AnswerCheck asks a worker about an answer's edited arguments, or its client tool result.
type AnswerCheck struct {
	Scope   journal.Scope   `json:"scope"`
	Pending journal.Pending `json:"pending"`
	Answer  signals.Answer  `json:"answer"`
	Inline  int             `json:"inline"`
}

// Checked is the worker's verdict. It is empty for an edit that changes nothing.
type Checked struct {
	Refusal string                        `json:"refusal,omitempty"`
	Edited  journal.Body[json.RawMessage] `json:"edited,omitzero"`
	Result  *journal.Result               `json:"result,omitempty"`
}
