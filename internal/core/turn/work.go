package turn

import (
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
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
	// Resumes is the turn that had the message, if this one has none.
	Resumes int `json:"resumes,omitempty" since:"2"`
	// Spent counts the turn's tokens so far.
	Spent int `json:"spent,omitempty"`
	// Reserved counts those that its background tasks may still spend.
	Reserved int `json:"reserved,omitempty" since:"2"`
	// These are the same in money.
	SpentCost    agents.Decimal `json:"spent_cost,omitempty" since:"2"`
	ReservedCost agents.Decimal `json:"reserved_cost,omitempty" since:"2"`
	// Unpriced says that a whole reply of the turn has no known cost.
	Unpriced bool            `json:"unpriced,omitempty" since:"2"`
	Permit   *limiter.Permit `json:"permit,omitempty" since:"2"`
	// Each of these is done once in a step, or for SignedIn in a turn, so that preparing comes to an end.
	Briefed   bool `json:"briefed,omitempty"`
	Compacted bool `json:"compacted,omitempty"`
	SignedIn  bool `json:"signed_in,omitempty"`
}

// ModelEnd says how a ModelCall ended.
type ModelEnd string

// The ends. After the first three the model has not been called, and the step goes on with another call.
const (
	ModelPrepared ModelEnd = "prepared" // something had to be journalled first
	ModelWaits    ModelEnd = "wait"     // SignIn must be settled first
	ModelQueued   ModelEnd = "queued"   // a permit must come first
	ModelReplied  ModelEnd = "replied"
	ModelFailed   ModelEnd = "failed" // Reply has the text so far, and no Failure if the call was only cut off
)

// A ModelResult is what came of a ModelCall.
type ModelResult struct {
	End ModelEnd `json:"end,omitempty" since:"2"`
	// Facts are journalled first, whatever else happened.
	Facts []journal.Fact `json:"facts,omitempty"`
	// Briefs are context messages for this step, and Feedback is one that asks for another.
	Briefs   []agents.Context `json:"briefs,omitempty"`
	Feedback *agents.Context  `json:"feedback,omitempty"`
	SignIn   *journal.Prompt  `json:"sign_in,omitempty"`

	journal.Reply
	// PermitUsed says that a request was made under the permit, so that the next needs another.
	PermitUsed bool          `json:"permit_used,omitempty" since:"2"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Outage is the key of the pause in which to wait the failure out, and Patience for how long; zero
	// means for ever. A failure that is no outage may have cost money, and is tried only a few times.
	Outage   string        `json:"outage,omitempty" since:"2"`
	Patience time.Duration `json:"patience,omitempty" since:"2"`
}

// ModelFailure returns the result of a call that has no reply.
func ModelFailure(failure *agents.Failure) ModelResult {
	return ModelResult{End: ModelFailed, Reply: journal.Reply{Incomplete: true, Failure: failure}}
}

// A StoredModelResult is one that a history of any format holds. Format 1 tells its end by other fields.
type StoredModelResult struct {
	ModelResult
	Prepared bool `json:"prepared,omitempty"`
}

// Tagged returns the result with its end.
func (r StoredModelResult) Tagged() ModelResult {
	switch {
	case r.End != "":
	case r.Prepared && r.SignIn != nil:
		r.End = ModelWaits
	case r.Prepared:
		r.End = ModelPrepared
	case r.Failure == nil && (!r.Incomplete || r.Truncated):
		r.End = ModelReplied
	default:
		r.End = ModelFailed
	}
	return r.ModelResult
}

// A Stall says that a call holds something that it must store, and waits for the archive.
type Stall struct {
	// Call is empty for the model call.
	Call    string `json:"call,omitempty"`
	Message string `json:"message"`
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
	// Tried counts the earlier attempts that may have reached the tool, and Before is the outcome that they left.
	Tried    int               `json:"tried,omitempty" since:"2"`
	Before   agents.Outcome    `json:"before,omitempty" since:"2"`
	Answered *journal.Answered `json:"answered,omitempty" since:"2"`
}

// A ToolEnd is how a call left its worker. It has one of the first six fields.
type ToolEnd struct {
	Result   *journal.Result `json:"result,omitempty"`
	SignIn   *journal.Prompt `json:"sign_in,omitempty"`
	Workflow *Workflow       `json:"workflow,omitempty"`
	Question *journal.Prompt `json:"question,omitempty" since:"2"`
	// Stale says that the call was not entered, and must be judged again.
	Stale bool `json:"stale,omitempty" since:"2"`

	// Reserved says that the call's charges are, so that the application may be asked to run it.
	Reserved bool `json:"reserved,omitempty" since:"2"`
	// Setback says that another attempt could end better than Result.
	Setback *Setback `json:"setback,omitempty" since:"2"`
	// Notice is for the developer, and Doubts are a subagent's.
	Notice *journal.Notice `json:"notice,omitempty" since:"2"`
	Doubts []journal.Wait  `json:"doubts,omitempty" since:"2"`
}

// A Setback is why an attempt at a call came to nothing.
type Setback struct {
	Kind SetbackKind `json:"kind"`
	// Message has none of the tool's own words, which the agent may hide.
	Message string `json:"message"`
}

// SetbackKind says how a setback is answered.
type SetbackKind string

// The setbacks. With the first two the tool did nothing, so any call may be tried again.
const (
	NoArchive SetbackKind = "archive"
	NoSource  SetbackKind = "source"
	NoAnswer  SetbackKind = "outage" // the tool's service could not be reached, or its answer was lost
	Errored   SetbackKind = "error"
)

// A Workflow is what a call goes on as: a subagent's session, or a user's own workflow.
type Workflow struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// TaskQueue is the turn's own when empty.
	TaskQueue string          `json:"task_queue,omitempty"`
	Input     json.RawMessage `json:"input"`
	// Timeout is zero for none.
	Timeout    time.Duration `json:"timeout,omitempty"`
	ApprovedBy []string      `json:"approved_by,omitempty" since:"2"`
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
	// Now takes a subagent's account as it stands, if it has not ended.
	Now bool `json:"now,omitempty" since:"2"`
	// Concluded is what a subagent has reported. Patient says that it will, so that only one which is terminated need be looked for.
	Concluded *Conclusion `json:"concluded,omitempty" since:"2"`
	Patient   bool        `json:"-"`
}

// Collected is the result of a Collection.
type Collected struct {
	journal.Result
	Doubts []journal.Wait `json:"doubts,omitempty" since:"2"`
}

// An Inquiry asks a subagent's root which doubts could hold some calls.
type Inquiry struct {
	Scope journal.Scope  `json:"scope"`
	Calls []journal.Call `json:"calls"`
}

// A HookCall shows hooks a call's result.
type HookCall struct {
	ToolCall
	Result journal.Result                   `json:"result"`
	Hooks  journal.Body[journal.HookStates] `json:"hooks,omitzero"`
}

// Hooked is the result as hooks left it, or nil if they could not be run.
type Hooked struct {
	Facts  []journal.Fact  `json:"facts,omitempty"`
	Result *journal.Result `json:"result"`
}

// A Judging asks the agent as it is now about a call that has waited.
type Judging struct {
	ToolCall
	Hooks journal.Body[journal.HookStates] `json:"hooks,omitzero"`
	// Grants are the unsealed journal's allows for the session. Stale says that a worker sent the call back.
	Grants []string `json:"grants,omitempty"`
	Stale  bool     `json:"stale,omitempty"`
}

// Judged is the call with its new verdict.
type Judged struct {
	Facts []journal.Fact `json:"facts,omitempty"`
	Call  journal.Call   `json:"call"`
}

// An Overdue asks which requests about a callback Temporal accepted before its deadline, and the turn has yet to take.
type Overdue struct {
	Scope    journal.Scope `json:"scope"`
	Callback string        `json:"callback"`
	Deadline time.Time     `json:"deadline"`
}

// Punctual answers an Overdue: when each was accepted, by its [Delivery.Digest].
type Punctual map[string]time.Time

// An AnswerCheck asks a worker about an answer's edited arguments, or its result.
type AnswerCheck struct {
	Scope  journal.Scope  `json:"scope"`
	Wait   journal.Wait   `json:"pending"`
	Answer signals.Answer `json:"answer"`
	Inline int            `json:"inline"`
	// Call and Hooks are for an edit.
	Call  *journal.Call                    `json:"call,omitempty" since:"2"`
	Hooks journal.Body[journal.HookStates] `json:"hooks,omitzero" since:"2"`
}

// Checked is the worker's verdict. It is empty for an edit that changes nothing.
type Checked struct {
	Refusal string                        `json:"refusal,omitempty"`
	Edited  journal.Body[json.RawMessage] `json:"edited,omitzero"`
	Result  *journal.Result               `json:"result,omitempty"`
}

// Reconciling asks a tool's reconciler about a doubt.
type Reconciling struct {
	// Scope is the root session's.
	Scope journal.Scope `json:"scope"`
	Doubt journal.Wait  `json:"doubt"`
	// Quiet says that the call can no longer be on its way.
	Quiet bool `json:"quiet,omitempty"`
}

// Notifying is a note, and the index of one of the agent's notifiers.
type Notifying struct {
	Scope    journal.Scope `json:"scope"`
	Note     journal.Note  `json:"note"`
	Notifier int           `json:"notifier"`
}
