package starter

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
)

// An AuditedApproval is all that happened to one approval, or to one doubt.
type AuditedApproval struct {
	// Callback is as it opened, so its Input is the arguments first shown.
	Callback agents.Callback `json:"callback"`
	Steps    []AuditStep     `json:"steps"`
	// Resolution is empty while the approval is open.
	Resolution agents.Resolution `json:"resolution,omitempty"`
	ResolvedAt time.Time         `json:"resolved_at,omitzero"`
	// Outcome is empty until the call has its result. A doubt's is unknown until it is settled.
	Outcome agents.Outcome `json:"outcome,omitempty"`
	IsError bool           `json:"is_error,omitempty"`
	// ArgumentsRun are what the tool was given, if it ran or may have.
	ArgumentsRun json.RawMessage `json:"arguments_run,omitempty"`
}

// The changes that only an audit has.
const (
	AuditDenied  agents.Change = "denied"
	AuditRefused agents.Change = "refused" // an answer or an extension was turned down, and changed nothing
	// These two settle a doubt.
	AuditHappened    agents.Change = "happened"
	AuditNotHappened agents.Change = "not_happened"
)

// An AuditStep is an answer, an extension, a reassignment, a reminder or an escalation. The
// answer that settled the approval is [agents.ChangeAllowed],
// [agents.ChangeEdited] or [AuditDenied].
type AuditStep struct {
	Change agents.Change `json:"type"`
	// At is zero for a refusal.
	At time.Time `json:"at,omitzero"`
	// Answer has the arguments of an edit, and the revision that it was given for.
	Answer       *agents.Answer       `json:"answer,omitempty"`
	Extension    *agents.Extension    `json:"extension,omitempty"`
	Reassignment *agents.Reassignment `json:"reassignment,omitempty"`
	// Approvers are who may answer after an escalation. Empty means anyone.
	Approvers []string      `json:"approvers,omitempty"`
	Refusal   *AuditRefusal `json:"refusal,omitempty"`
}

// An AuditRefusal says whose answer or extension was turned down, and why.
type AuditRefusal struct {
	By string `json:"by,omitempty"`
	// Fault is not_open, not_approver or invalid.
	Fault   string `json:"fault"`
	Message string `json:"message"`
}

// Audit yields the approvals of the session and of its subagents, and a root
// session's doubts, oldest first. It reads the whole session before the first, since a late answer can
// add to any of them. It needs no worker. An error is yielded last.
func (s *Session) Audit(ctx context.Context) iter.Seq2[*AuditedApproval, error] {
	return func(yield func(*AuditedApproval, error) bool) {
		a := &audit{sessions: []string{s.id}, byID: map[string]*AuditedApproval{}}
		// A session only mirrors its subagents' callbacks. Their own events have the whole truth.
		for i := 0; i < len(a.sessions); i++ {
			if err := a.read(ctx, s.client.Session(a.sessions[i])); err != nil {
				yield(nil, err)
				return
			}
		}
		for _, approval := range a.finish() {
			if !yield(approval, nil) {
				return
			}
		}
	}
}

type audit struct {
	sessions []string
	// order holds callback ids, which are unique in a tree of sessions.
	order []string
	byID  map[string]*AuditedApproval
	// passedOn holds the refusals that a session gave for a subagent's callbacks.
	passedOn []*agents.Notice
}

func (a *audit) read(ctx context.Context, s *Session) error {
	own, byCall := map[string]*AuditedApproval{}, map[string][]*AuditedApproval{}
	for event, err := range s.Events(ctx, &EventsOptions{StoredOnly: true}) {
		if err != nil {
			return err
		}
		switch e := event.(type) {
		case *agents.CallbackOpened:
			if c := e.Callback; c.Kind == agents.CallbackApproval {
				if approval := a.open(c); c.SessionID == s.id {
					own[c.ID], byCall[c.ToolCallID] = approval, append(byCall[c.ToolCallID], approval)
				}
			} else if c.Kind == agents.CallbackDoubt && signals.RootOf(s.id) == s.id {
				own[c.ID] = a.open(c)
				own[c.ID].Outcome, own[c.ID].ArgumentsRun = agents.OutcomeUnknown, c.Input
			}
		case *agents.CallbackUpdated:
			if approval := own[e.Callback.ID]; approval != nil {
				approval.update(e)
			}
		case *agents.CallbackResolved:
			if approval := own[e.CallbackID]; approval != nil {
				approval.resolve(e)
			}
		case *agents.Notice:
			if approval := own[e.Details["callback_id"]]; approval != nil {
				approval.refuse(e)
			} else if a.byID[e.Details["callback_id"]] != nil {
				a.passedOn = append(a.passedOn, e)
			}
		case *agents.EntryCompleted:
			if result, ok := e.Entry.(*agents.ToolResultEntry); ok {
				for _, approval := range byCall[result.ToolCallID] {
					approval.conclude(result)
				}
			}
		}
	}
	return nil
}

func (a *audit) open(c agents.Callback) *AuditedApproval {
	if a.byID[c.ID] == nil {
		a.order, a.byID[c.ID] = append(a.order, c.ID), &AuditedApproval{Callback: c, Steps: []AuditStep{}}
	}
	if !slices.Contains(a.sessions, c.SessionID) {
		a.sessions = append(a.sessions, c.SessionID)
	}
	return a.byID[c.ID]
}

func (a *audit) finish() (all []*AuditedApproval) {
	for _, notice := range a.passedOn {
		a.byID[notice.Details["callback_id"]].refuse(notice)
	}
	for _, id := range a.order {
		all = append(all, a.byID[id])
	}
	slices.SortStableFunc(all, func(a, b *AuditedApproval) int { return a.Callback.OpenedAt.Compare(b.Callback.OpenedAt) })
	return all
}

func (a *AuditedApproval) update(e *agents.CallbackUpdated) {
	step := AuditStep{Change: e.Change, At: e.At, Answer: e.Answer, Extension: e.Extension, Reassignment: e.Reassignment}
	if e.Answer != nil {
		step.At = cmp.Or(e.Answer.At, e.At)
	} else if e.Change == agents.ChangeEscalated {
		step.Approvers = e.Callback.Approvers
	}
	a.Steps = append(a.Steps, step)
}

func (a *AuditedApproval) resolve(e *agents.CallbackResolved) {
	a.Resolution, a.ResolvedAt = e.Resolution, e.At
	if e.Answer == nil {
		return
	}
	step := AuditStep{Change: agents.ChangeAllowed, At: cmp.Or(e.Answer.At, e.At), Answer: e.Answer}
	switch happened := e.Answer.Happened; {
	case happened != nil && *happened:
		step.Change, a.Outcome = AuditHappened, agents.OutcomeRan
	case happened != nil:
		step.Change, a.Outcome, a.ArgumentsRun = AuditNotHappened, agents.OutcomeNotRun, nil
	case e.Answer.Decision == agents.DecisionDeny:
		step.Change = AuditDenied
	case len(e.Answer.Arguments) > 0:
		step.Change = agents.ChangeEdited
	}
	a.Steps = append(a.Steps, step)
}

func (a *AuditedApproval) refuse(n *agents.Notice) {
	if fault := n.Details["fault"]; fault != "" {
		a.Steps = append(a.Steps, AuditStep{Change: AuditRefused, Refusal: &AuditRefusal{By: n.Details["by"], Fault: fault, Message: n.Message}})
	}
}

func (a *AuditedApproval) conclude(result *agents.ToolResultEntry) {
	a.Outcome, a.IsError = result.Outcome, result.IsError
	if result.Outcome == agents.OutcomeNotRun {
		return
	}
	if a.ArgumentsRun = a.Callback.Input; result.EditedArguments != nil {
		a.ArgumentsRun = result.EditedArguments
	}
}
