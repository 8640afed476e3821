package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

// A Prompt is a wait that has yet to open.
type Prompt struct {
	Kind  Kind   `json:"kind"`
	Title string `json:"title"`
	// Hook is the hook that asked for an approval.
	Hook    string                `json:"hook,omitempty"`
	Sources []agents.SignInSource `json:"sources,omitempty"`
	Terms   agents.ApprovalTerms  `json:"terms,omitzero"`
	// Notify says that the agent has notifiers to tell.
	Notify   bool           `json:"notify,omitempty"`
	Question Body[Question] `json:"question,omitzero"`
	// Charges are those of the call that an approval or a doubt is about.
	Charges []Charge `json:"charges,omitempty" since:"2"`
	// OfTool says that a tool asks, and not the model. If the tool is still at work, the wait has the call as its Key, and not as its Call.
	OfTool bool `json:"of_tool,omitempty" since:"2"`
}

// Question is the part of a Prompt that no workflow reads.
type Question struct {
	Agent      string               `json:"agent"`
	Tool       agents.ToolSpec      `json:"tool,omitzero"`
	ToolErrors agents.ToolErrorMode `json:"tool_errors,omitempty"`
	Offered    bool                 `json:"offered,omitempty" since:"2"`
	Pause      *asking.Pause        `json:"pause,omitempty" since:"2"`
}

// A Wait is anything that a turn waits for, while it is open. Its kind has the [Rules].
type Wait struct {
	ID string `json:"id"`
	Prompt
	// Key says what it waits for: what is out of order, the doubt that holds a call, the calls that a doubt holds, or an event's subject.
	Key string `json:"key,omitempty" since:"2"`
	// Names are those of the events or the tasks that it waits for.
	Names []string `json:"names,omitempty" since:"2"`
	// Call is the call that it is about, in the session that waits.
	Call      string                `json:"call,omitempty"`
	Arguments Body[json.RawMessage] `json:"arguments,omitzero"`
	// Via is set on a subagent's wait: it is this turn's call that the subagent runs for.
	Via string `json:"via,omitempty"`

	OpenedAt time.Time `json:"opened_at"`
	Until    time.Time `json:"deadline,omitzero"`
	// Alerts counts the reminders and escalations that have fallen due.
	Alerts   int             `json:"alerts,omitempty"`
	Allows   []agents.Answer `json:"allows,omitempty"`
	Revision int             `json:"revision,omitempty"`

	// Owner is the session's, on an approval or a doubt. Private and ApprovedBy are the call's.
	Owner      string   `json:"owner,omitempty" since:"2"`
	Private    bool     `json:"private,omitempty" since:"2"`
	ApprovedBy []string `json:"approved_by,omitempty" since:"2"`
	// Basis is that of the terms before they were first reassigned.
	Basis string `json:"basis,omitempty" since:"2"`

	// Error began a pause.
	Error *agents.Failure `json:"error,omitempty" since:"2"`
	// Suspect is a doubt's, and Claim a client tool's.
	Suspect *Suspect      `json:"suspect,omitempty" since:"2"`
	Claim   *agents.Claim `json:"claim,omitempty" since:"2"`
}

// Due returns when the wait expires, by its deadline or its claim. Zero means never.
func (w *Wait) Due() time.Time {
	if w.Claim != nil && (w.Until.IsZero() || w.Claim.Until.Before(w.Until)) {
		return w.Claim.Until
	}
	return w.Until
}

// WhyExpired tells the model why the call of an overdue wait ended.
func (w *Wait) WhyExpired() string {
	if !w.Due().Equal(w.Until) {
		return "the process that claimed the call went silent."
	}
	return w.Kind.Rules().Expired
}

// IsOwn reports whether the turn itself waits, and not one of its subagents.
func (w *Wait) IsOwn() bool { return w.Via == "" }

// An Alert is a reminder or an escalation.
type Alert struct {
	At     time.Time
	Change agents.Change
	To     []string
}

// NextAlert returns the next alert to fall due, if one is left.
func (w *Wait) NextAlert() (Alert, bool) {
	var alerts []Alert
	for _, after := range w.Terms.Reminders {
		alerts = append(alerts, Alert{At: w.OpenedAt.Add(after), Change: agents.ChangeReminded})
	}
	for _, escalation := range w.Terms.Escalations {
		alerts = append(alerts, Alert{At: w.OpenedAt.Add(escalation.After), Change: agents.ChangeEscalated, To: escalation.To})
	}
	if w.Alerts >= len(alerts) {
		return Alert{}, false
	}
	slices.SortStableFunc(alerts, func(a, b Alert) int { return a.At.Compare(b.At) })
	return alerts[w.Alerts], true
}

// Callback returns the callback as callers see it. The session may be any of the asker's tree.
func (w *Wait) Callback(sessionID string, load Loader) (agents.Callback, error) {
	question, err := w.Question.Load(load)
	if err != nil {
		return agents.Callback{}, err
	}
	callback := agents.Callback{
		ID: w.ID, SessionID: CallbackSession(sessionID, w.ID), TurnID: TurnID(CallbackTurn(w.ID)), Agent: question.Agent,
		Kind: agents.CallbackKind(w.Kind), Title: w.Title, OpenedAt: w.OpenedAt, Deadline: w.Until,
		ToolCallID: w.Call, Tool: question.Tool, Hook: w.Hook,
		Approvers: slices.Clone(w.Terms.Approvers), Allows: slices.Clone(w.Allows), Revision: w.Revision,
		Owner: w.Owner, OwnerMayAnswer: w.Terms.OwnerMayAnswer, Editable: slices.Clone(w.Terms.Editable), Private: w.Private, ApprovedBy: slices.Clone(w.ApprovedBy),
		ToolErrors: question.ToolErrors, Offered: question.Offered, Sources: slices.Clone(w.Sources),
	}
	if w.Claim != nil {
		callback.Claim = new(*w.Claim)
	}
	if w.Kind == Approval {
		callback.Quorum = cmp.Or(w.Terms.Quorum, 1)
	}
	if _, known := rules[w.Kind]; !known {
		if callback.Raw, err = Body[json.RawMessage](w.Question).Load(load); err != nil {
			return callback, err
		}
	}
	if callback.Input, err = w.Arguments.Load(load); question.Pause != nil {
		callback.Question, callback.Choices, callback.ToolCallID = question.Pause.Text, question.Pause.Choices, cmp.Or(w.Call, w.Key)
	} else if w.Kind == Asked && len(callback.Input) > 0 {
		var asked builtin.QuestionArguments
		err = json.Unmarshal(callback.Input, &asked)
		callback.Question, callback.Choices = asked.Question, asked.Choices
	}
	return callback, err
}

// Public returns a wait that is no callback as callers see it.
func (w *Wait) Public(sessionID string) agents.Wait {
	wait := agents.Wait{
		ID: w.ID, SessionID: CallbackSession(sessionID, w.ID), TurnID: TurnID(CallbackTurn(w.ID)),
		Kind: agents.WaitKind(w.Kind), Key: w.Key, Names: slices.Clone(w.Names), Title: w.Title, Since: w.OpenedAt, Until: w.Until, ToolCallID: w.Call,
	}
	if w.Error != nil {
		wait.Error = new(*w.Error)
	}
	return wait
}

// An Opening opens waits, which are all aside or none.
type Opening struct {
	Waits []Wait `json:"callbacks"`
}

// An Act is what Update and Resolve have in common.
type Act struct {
	Callback string    `json:"callback"`
	At       time.Time `json:"at,omitzero"`
	// Key and Fingerprint are those of the request that led to it.
	Key         string `json:"key,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Answer lacks its result, which the call's own has, and its arguments, which are Edited.
	Answer *agents.Answer        `json:"answer,omitempty"`
	Edited Body[json.RawMessage] `json:"edited,omitzero"`
	// Call is set with Edited, on the turn's own callbacks.
	Call string `json:"call,omitempty"`
}

// LoadAnswer returns the answer with its arguments, or nil.
func (a *Act) LoadAnswer(load Loader) (_ *agents.Answer, err error) {
	if a.Answer == nil {
		return nil, nil
	}
	answer := *a.Answer
	answer.Arguments, err = a.Edited.Load(load)
	return &answer, err
}

// Update changes a callback and leaves it open.
type Update struct {
	Act
	Change       agents.Change        `json:"change"`
	To           []string             `json:"to,omitempty"`
	Extension    *agents.Extension    `json:"extension,omitempty"`
	Reassignment *agents.Reassignment `json:"reassignment,omitempty" since:"2"`
	// Claim is nil for one that was released.
	Claim *agents.Claim `json:"claim,omitempty" since:"2"`
}

// clone shares no amendment with the update.
func (u Update) clone() Update {
	if u.Extension != nil {
		u.Extension = new(*u.Extension)
	} else if u.Reassignment != nil {
		u.Reassignment = new(*u.Reassignment)
		u.Reassignment.Approvers = slices.Clone(u.Reassignment.Approvers)
	}
	return u
}

// Note returns who made an amendment, and where their reason is. That is nil for any other update.
func (u *Update) Note() (by string, reason *string) {
	if u.Extension != nil {
		return u.Extension.By, &u.Extension.Reason
	} else if u.Reassignment != nil {
		return u.Reassignment.By, &u.Reassignment.Reason
	}
	return "", nil
}

func (u Update) event() *agents.CallbackUpdated {
	u = u.clone()
	return &agents.CallbackUpdated{Change: u.Change, At: u.At, Extension: u.Extension, Reassignment: u.Reassignment}
}

// keptOfReason is how much of an allow's reason an open callback repeats. Its event has all of it.
const keptOfReason = 256

func (w *Wait) apply(u *Update) {
	if !u.Edited.IsZero() {
		w.Arguments, w.Allows = u.Edited, nil
		w.Revision++
	}
	switch {
	case u.Answer != nil:
		allow := *u.Answer
		allow.Reason = limits.Clip(allow.Reason, keptOfReason)
		w.Allows = append(slices.Clip(w.Allows), allow)
	case u.Reassignment != nil:
		w.Basis, w.Terms.Approvers = w.OpeningBasis(), u.Reassignment.Approvers
		w.Allows = slices.DeleteFunc(slices.Clone(w.Allows), func(allow agents.Answer) bool { return !w.MayAnswer(allow.By) })
	case u.Change == agents.ChangeClaimed:
		w.Claim = u.Claim
	case u.Extension != nil:
		w.Until = u.Extension.Deadline
	case u.Change == agents.ChangeReminded, u.Change == agents.ChangeEscalated:
		if w.Alerts++; len(w.Terms.Approvers) > 0 {
			w.Terms.Approvers = slices.Concat(w.Terms.Approvers, slices.DeleteFunc(slices.Clone(u.To), w.MayAnswer))
		}
	}
}

// MayAnswer reports whether the callback names someone, or nobody.
func (w *Wait) MayAnswer(name string) bool {
	return agents.Callback{Approvers: w.Terms.Approvers}.MayAnswer(name)
}

// Resolve ends a wait.
type Resolve struct {
	Act
	Resolution agents.Resolution `json:"resolution"`
	// Grant is set by an allow that lasts the session.
	Grant string `json:"grant,omitempty"`
	// Finding is what the answer to a doubt says.
	Finding *Finding `json:"finding,omitempty" since:"2"`
	Waking  *Waking  `json:"waking,omitempty" since:"2"`
}

// A Waking is how a wait ended that the model chose.
type Waking struct {
	EndedBy agents.WaitEnd `json:"ended_by"`
	// Event is the one that it took, and By the operator who woke it.
	Event *Arrival `json:"event,omitempty"`
	By    string   `json:"by,omitempty"`
}

// LoadAnswer returns the answer, with a doubt's result too, or nil.
func (r *Resolve) LoadAnswer(load Loader) (*agents.Answer, error) {
	answer, err := r.Act.LoadAnswer(load)
	if answer == nil || err != nil || r.Finding == nil || r.Finding.Output.IsZero() {
		return answer, err
	}
	output, err := r.Finding.Output.Load(load)
	answer.Result = &output
	return answer, err
}

// Fault says why an answer or an extension was refused.
type Fault string

// The faults.
const (
	NotOpen     Fault = "not_open"
	NotApprover Fault = "not_approver"
	Unfit       Fault = "invalid"
	Full        Fault = "full"
	Claimed     Fault = "claimed"
)

// A Refusal is the receipt of an answer or an extension that changed nothing. Its event is a notice.
type Refusal struct {
	Callback string `json:"callback"`
	Key      string `json:"key,omitempty"`
	By       string `json:"by,omitempty"`
	Fault    Fault  `json:"fault"`
	Reason   string `json:"reason"`
	// Signal is set for a request that is about no callback.
	Signal string `json:"signal,omitempty" since:"2"`
	// OfClaim marks a claim that came second or too late. Processes race for claims, so that is no news.
	OfClaim bool `json:"of_claim,omitempty" since:"2"`
}

func (r *Refusal) notice() *Notice {
	if r.Signal != "" {
		return RefusedSignal(r.Signal, r.Reason)
	}
	details := map[string]string{"callback_id": r.Callback, "fault": string(r.Fault)}
	if r.By != "" {
		details["by"] = r.By
	}
	return &Notice{Level: agents.LevelWarning, Source: signals.AnswerSignal, Message: "An answer was refused: " + r.Reason + ".", Details: details}
}

// RefusedSignal returns the notice that tells of one.
func RefusedSignal(signal, reason string) *Notice {
	return &Notice{Level: agents.LevelWarning, Source: signal, Message: fmt.Sprintf("The signal %q was refused: %s.", signal, reason)}
}
