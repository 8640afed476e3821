package journal

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/ids"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/signals"
)

// A Prompt is a callback that has yet to open.
type Prompt struct {
	Kind  agents.CallbackKind `json:"kind"`
	Title string              `json:"title"`
	// Hook is the hook that asked for an approval.
	Hook    string                `json:"hook,omitempty"`
	Sources []agents.SignInSource `json:"sources,omitempty"`
	Terms   agents.ApprovalTerms  `json:"terms,omitzero"`
	// Notify says that the agent has notifiers to tell.
	Notify   bool           `json:"notify,omitempty"`
	Question Body[Question] `json:"question,omitzero"`
}

// Question is the part of a Prompt that no workflow reads.
type Question struct {
	Agent      string               `json:"agent"`
	Tool       agents.ToolSpec      `json:"tool,omitzero"`
	ToolErrors agents.ToolErrorMode `json:"tool_errors,omitempty"`
}

// A Pending is an open callback.
type Pending struct {
	ID string `json:"id"`
	Prompt
	// Call is the call that the question is about, in the session that asks.
	Call      string                `json:"call,omitempty"`
	Arguments Body[json.RawMessage] `json:"arguments,omitzero"`
	// Via is set on a subagent's callback: it is this turn's call that the subagent runs for.
	Via string `json:"via,omitempty"`

	OpenedAt time.Time `json:"opened_at"`
	Deadline time.Time `json:"deadline,omitzero"`
	// Alerts counts the reminders and escalations that have fallen due.
	Alerts   int             `json:"alerts,omitempty"`
	Allows   []agents.Answer `json:"allows,omitempty"`
	Revision int             `json:"revision,omitempty"`
}

// IsOwn reports whether the turn itself asks, and not one of its subagents.
func (p *Pending) IsOwn() bool { return p.Via == "" }

// An Alert is a reminder or an escalation.
type Alert struct {
	At     time.Time
	Change agents.Change
	To     []string
}

// NextAlert returns the next alert to fall due, if one is left.
func (p *Pending) NextAlert() (Alert, bool) {
	var alerts []Alert
	for _, after := range p.Terms.Reminders {
		alerts = append(alerts, Alert{At: p.OpenedAt.Add(after), Change: agents.ChangeReminded})
	}
	for _, escalation := range p.Terms.Escalations {
		alerts = append(alerts, Alert{At: p.OpenedAt.Add(escalation.After), Change: agents.ChangeEscalated, To: escalation.To})
	}
	if p.Alerts >= len(alerts) {
		return Alert{}, false
	}
	slices.SortStableFunc(alerts, func(a, b Alert) int { return a.At.Compare(b.At) })
	return alerts[p.Alerts], true
}

// Callback returns the callback as callers see it. The session may be any of the asker's tree.
func (p *Pending) Callback(sessionID string, load Loader) (agents.Callback, error) {
	question, err := p.Question.Load(load)
	if err != nil {
		return agents.Callback{}, err
	}
	callback := agents.Callback{
		ID: p.ID, SessionID: CallbackSession(sessionID, p.ID), TurnID: ids.Turn(CallbackTurn(p.ID)), Agent: question.Agent,
		Kind: p.Kind, Title: p.Title, OpenedAt: p.OpenedAt, Deadline: p.Deadline,
		ToolCallID: p.Call, Tool: question.Tool, Hook: p.Hook,
		Approvers: slices.Clone(p.Terms.Approvers), Allows: slices.Clone(p.Allows), Revision: p.Revision,
		ToolErrors: question.ToolErrors, Sources: slices.Clone(p.Sources),
	}
	switch p.Kind {
	case agents.CallbackApproval:
		callback.Quorum = cmp.Or(p.Terms.Quorum, 1)
	case agents.CallbackClientTool, agents.CallbackSignIn:
	default:
		if callback.Raw, err = Body[json.RawMessage](p.Question).Load(load); err != nil {
			return callback, err
		}
	}
	callback.Input, err = p.Arguments.Load(load)
	return callback, err
}

// Ask opens callbacks.
type Ask struct {
	Callbacks []Pending `json:"callbacks"`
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
	Change    agents.Change     `json:"change"`
	To        []string          `json:"to,omitempty"`
	Extension *agents.Extension `json:"extension,omitempty"`
}

// keptOfReason is how much of an allow's reason an open callback repeats. Its event has all of it.
const keptOfReason = 256

func (p *Pending) apply(u *Update) {
	if !u.Edited.IsZero() {
		p.Arguments, p.Allows = u.Edited, nil
		p.Revision++
	}
	switch {
	case u.Answer != nil:
		allow := *u.Answer
		allow.Reason = limits.Clip(allow.Reason, keptOfReason)
		p.Allows = append(slices.Clip(p.Allows), allow)
	case u.Extension != nil:
		p.Deadline = u.Extension.Deadline
	case u.Change == agents.ChangeReminded, u.Change == agents.ChangeEscalated:
		if p.Alerts++; len(p.Terms.Approvers) > 0 {
			p.Terms.Approvers = slices.Concat(p.Terms.Approvers, slices.DeleteFunc(slices.Clone(u.To), p.MayAnswer))
		}
	}
}

// MayAnswer reports whether the callback takes an answer by that name.
func (p *Pending) MayAnswer(name string) bool {
	return agents.Callback{Approvers: p.Terms.Approvers}.MayAnswer(name)
}

// Resolve settles a callback.
type Resolve struct {
	Act
	Resolution agents.Resolution `json:"resolution"`
	// Grant is set by an allow that lasts the session.
	Grant string `json:"grant,omitempty"`
}

// Fault says why an answer or an extension was refused.
type Fault string

// The faults.
const (
	NotOpen     Fault = "not_open"
	NotApprover Fault = "not_approver"
	Unfit       Fault = "invalid"
)

// A Refusal is the receipt of an answer or an extension that changed nothing. Its event is a notice.
type Refusal struct {
	Callback string `json:"callback"`
	Key      string `json:"key,omitempty"`
	By       string `json:"by,omitempty"`
	Fault    Fault  `json:"fault"`
	Reason   string `json:"reason"`
}

func (r *Refusal) notice() *Notice {
	details := map[string]string{"callback_id": r.Callback, "fault": string(r.Fault)}
	if r.By != "" {
		details["by"] = r.By
	}
	return &Notice{Level: agents.LevelWarning, Source: signals.AnswerSignal, Message: "An answer was refused: " + r.Reason + ".", Details: details}
}
