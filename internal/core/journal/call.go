package journal

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
)

// Call is a tool call with the worker's verdict on it. Workflows know nothing
// of the agent, so changing an agent never breaks replay.
type Call struct {
	ID        string                `json:"id"`
	Tool      string                `json:"tool"`
	Arguments Body[json.RawMessage] `json:"arguments"`
	// Refusal is the result of a call that must not run.
	Refusal Body[agents.ToolOutput] `json:"refusal,omitzero"`
	// Approval is asked first, if it is set. Client is asked in place of running the tool.
	Approval *Prompt `json:"approval,omitempty"`
	Client   *Prompt `json:"client,omitempty"`
	// Repeatable says that the tool may be entered again.
	Repeatable bool          `json:"repeatable,omitempty"`
	Timeout    time.Duration `json:"timeout,omitempty"`
	// Hooked says that hooks see the result before the model does.
	Hooked bool   `json:"hooked,omitempty"`
	Spawn  *Spawn `json:"spawn,omitempty"`
	Order  *Order `json:"order,omitempty" since:"2"`

	// RetryFor is how long a repeatable call is tried while its service is out of reach.
	RetryFor time.Duration `json:"retry_for,omitempty" since:"2"`
	ReadOnly bool          `json:"read_only,omitempty" since:"2"`
	// Quick says that the first attempt is to be a local activity.
	Quick bool `json:"quick,omitempty" since:"2"`
	// These are for the doubt that the call may open: the tool's kind, the calls that it holds, and who may settle it.
	Kind           agents.ToolKind `json:"kind,omitempty" since:"2"`
	BusinessKey    string          `json:"business_key,omitempty" since:"2"`
	Approvers      []string        `json:"approvers,omitempty" since:"2"`
	OwnerMayAnswer bool            `json:"owner_may_answer,omitempty" since:"2"`
	Private        bool            `json:"private,omitempty" since:"2"`

	// Charges are reserved before it is entered.
	Charges []Charge `json:"charges,omitempty" since:"2"`

	Clearance
}

// Grant identifies the call's tool and arguments, for an allow that lasts the session. Such an allow
// holds only under the terms that it met, whose basis is left out if anyone could have given it.
func (c *Call) Grant(terms agents.ApprovalTerms, basis, owner string) string {
	grant := c.Tool + " " + c.Arguments.Digest()
	if len(terms.Approvers) > 0 || (owner != "" && !terms.OwnerMayAnswer) {
		grant += " " + basis
	}
	return grant
}

// Spawn is a subagent's share of what its parent may use.
type Spawn struct {
	// Lanes is how many of the reply's subagents may run at once, and Slots how many each may have under it.
	Lanes int `json:"lanes"`
	Slots int `json:"slots"`
	// Budget is in tokens; zero means none.
	Budget int `json:"budget,omitempty"`
	// CostBudget is the same in money.
	CostBudget agents.Decimal `json:"cost_budget,omitempty" since:"2"`
	// Context is the hash of the conversation, if the model asked to copy it.
	Context string `json:"context,omitempty"`
	// Background makes the call a task: the model gets a receipt, and goes on.
	Background bool `json:"background,omitempty" since:"2"`
}

// Again says that an attempt at a call is over, and that another will be made.
type Again struct {
	Call string    `json:"call"`
	At   time.Time `json:"at"`
	// Result is the call's if no other attempt is made after all.
	Result *Result `json:"result"`
	// Entered says that the attempt counts: it reached the tool, or may have.
	Entered bool `json:"entered,omitempty"`
}

// Answered is a question for which a tool stopped, with its answer.
type Answered struct {
	Question Body[Question] `json:"question"`
	Text     string         `json:"text"`
}

// Launch says that a call goes on as a workflow of its own, which outlives the turn's segment.
type Launch struct {
	Call       string `json:"call"`
	WorkflowID string `json:"workflow_id"`
}

// Relayed ends a report from the subagent of a call.
type Relayed struct {
	Call string `json:"call"`
	// Idle says that the subagent waits on nothing but callbacks.
	Idle    bool `json:"idle,omitempty"`
	Dormant bool `json:"dormant,omitempty" since:"2"`
}

// Result is the one result of a call.
type Result struct {
	Call   string                  `json:"call"`
	Output Body[agents.ToolOutput] `json:"output"`
	// Shown replaces Output for the model, when that is too large to show.
	Shown   Body[agents.ToolOutput] `json:"shown,omitzero"`
	IsError bool                    `json:"is_error,omitempty"`
	Outcome agents.Outcome          `json:"outcome"`
	// Abandoned says that the tool ignores its context, and may run for ever.
	Abandoned bool `json:"abandoned,omitempty" since:"2"`
	// OfTask says that the model has had a receipt in its place, and is told of it in a message.
	OfTask bool `json:"of_task,omitempty" since:"2"`
	// Effect is set if the call's tool is not read-only, or is under a mandate.
	Effect *Effect `json:"effect,omitempty" since:"2"`
	// Usage and Models are a subagent's.
	Usage  agents.Usage        `json:"usage,omitzero"`
	Models []agents.ModelUsage `json:"models,omitempty" since:"2"`
	// Failure fails the turn.
	Failure *agents.Failure `json:"failure,omitempty"`
}

// shown returns the output that a model reads.
func shown(whole, cut Body[agents.ToolOutput]) Body[agents.ToolOutput] {
	if cut.IsZero() {
		return whole
	}
	return cut
}

// ErrorResult returns a result that the runtime words itself.
func ErrorResult(call string, outcome agents.Outcome, text string) *Result {
	return &Result{Call: call, Output: Inline(TextOutput(text)), IsError: true, Outcome: outcome}
}

// Withheld returns a result without its output, which hooks had to see first and did not pass.
func (r *Result) Withheld(why string) *Result {
	withheld := ErrorResult(r.Call, r.Outcome, fmt.Sprintf("The call's outcome is %q, but its result is withheld: %s", r.Outcome, why))
	withheld.IsError, withheld.Abandoned, withheld.Usage, withheld.Models, withheld.Failure = r.IsError, r.Abandoned, r.Usage, r.Models, r.Failure
	return withheld
}

// NotRun returns the result of a call that never began.
func NotRun(call, why string) *Result {
	return ErrorResult(call, agents.OutcomeNotRun, NotRunText(why))
}

// NotRunText tells the model that a call never began.
func NotRunText(why string) string { return "The tool was not run: " + why }

// Uncertain returns the result of a call that may have had its effect.
func Uncertain(call, why string) *Result {
	return ErrorResult(call, agents.OutcomeUnknown, UncertainText(why))
}

// UncertainPrefix begins each [UncertainText].
const UncertainPrefix = "The outcome is unknown: "

// UncertainText tells the model that a call may have had its effect.
func UncertainText(why string) string {
	return UncertainPrefix + why + " The effect of this call is uncertain; check before repeating it."
}

// TextOutput returns a tool output of one text block.
func TextOutput(text string) agents.ToolOutput {
	return agents.ToolOutput{Content: []agents.Block{agents.TextBlock(text)}}
}
