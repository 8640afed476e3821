package turn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// Checked takes the answer to the AnswerCheck in flight.
func (m *Machine) Checked(checked Checked) { m.checking, m.checked = false, &checked }

// answer applies or refuses an answer, and reports false if it must be checked first.
func (m *Machine) answer(delivery int, answer *signals.Answer, wait journal.Wait, at time.Time) (taken bool) {
	if wait.Kind == journal.Doubt {
		m.ready.Check = Settle(&m.log, delivery, answer, m.checked)
		m.checking = m.ready.Check != nil
		return !m.checking
	}
	fault, reason := vet(&m.log, answer, &wait)
	var checked Checked
	if fault == "" && (answer.Stored != "" || len(answer.Arguments) > 0 || wait.Kind == journal.ClientTool) {
		if m.checked == nil {
			m.checking, m.ready.Check = true, &AnswerCheck{Scope: m.scope, Wait: wait, Answer: *answer, Inline: m.inline()}
			if wait.Kind == journal.Approval {
				m.ready.Check.Call, m.ready.Check.Hooks = new(m.log.View.Call(wait.Call).Call), m.log.Memory.Hooks
			}
			return false
		}
		if checked = *m.checked; checked.Refusal != "" {
			fault, reason = journal.Unfit, checked.Refusal
		}
	}
	edits := !checked.Edited.IsZero()
	if fault == "" && !edits && answer.Decision == agents.DecisionAllow &&
		slices.ContainsFunc(wait.Allows, func(a agents.Answer) bool { return names.SamePerson(a.By, answer.By) }) {
		fault, reason = journal.Unfit, fmt.Sprintf("%s has allowed the call already, and it needs %d distinct approvers", answer.By, wait.Terms.Quorum)
	}
	if fault != "" {
		refuse(&m.log, delivery, answer, fault, reason)
		return true
	}

	act := actOf(&m.log, answer, at)
	if act.Edited = checked.Edited; wait.Kind == journal.Asked && !wait.OfTool {
		checked.Result = &journal.Result{Call: wait.Call, Outcome: agents.OutcomeRan, Output: journal.Inline(journal.TextOutput(answer.Text))}
	}
	change, allows := agents.ChangeAllowed, len(wait.Allows)+1
	if edits {
		act.Call, change, allows = wait.Call, agents.ChangeEdited, 1
	}
	if answer.Decision == agents.DecisionAllow && allows < wait.Terms.Quorum {
		m.log.Deliver(delivery, journal.Fact{Update: &journal.Update{Act: act, Change: change}})
	} else {
		m.resolve(delivery, act, wait, checked.Result)
	}
	return true
}

func refuse(log *journal.Writer, delivery int, answer *signals.Answer, fault journal.Fault, reason string) {
	log.Deliver(delivery, journal.Fact{Refusal: &journal.Refusal{Callback: answer.CallbackID, Key: answer.Key, By: answer.By, Fault: fault, Reason: reason}})
}

// actOf returns what the journal keeps of an answer that counts.
func actOf(log *journal.Writer, answer *signals.Answer, at time.Time) journal.Act {
	counted := answer.Answer
	counted.Kind, counted.At, counted.Arguments, counted.Result, counted.Error = valid.KindOf(answer), at, nil, nil, ""
	format.Trim(log.Format, &counted)
	return journal.Act{Callback: answer.CallbackID, At: log.Now, Key: answer.Key, Fingerprint: answer.Fingerprint, Answer: &counted}
}

// vet returns what is wrong with an answer, as far as a workflow can tell.
func vet(log *journal.Writer, answer *signals.Answer, wait *journal.Wait) (journal.Fault, string) {
	byOwner := isOwner(log, answer.By) && (wait.Kind == journal.Approval || wait.Kind == journal.Doubt)
	switch {
	case journal.Kind(valid.KindOf(answer)) != wait.Kind:
		return journal.Unfit, fmt.Sprintf("the callback is of the kind %s, and the answer is for the kind %s", wait.Kind, valid.KindOf(answer))
	case wait.Kind == journal.Doubt && (answer.By == agents.ByLateReturn || answer.By == agents.ByReconciler):
	case byOwner && answer.Decision == agents.DecisionDeny:
	case byOwner && !wait.Terms.OwnerMayAnswer:
		return journal.NotApprover, "someone other than the session's owner must answer, unless the approval's terms set owner_may_answer (OwnerMayAnswer in Go)"
	case !wait.MayAnswer(answer.By):
		return journal.NotApprover, onlyBy(wait)
	case answer.Decision == agents.DecisionAllow && answer.Revision != wait.Revision:
		return journal.Unfit, fmt.Sprintf("the arguments are at revision %d and the allow is for revision %d; read them again, and allow that revision", wait.Revision, answer.Revision)
	case answer.Scope == agents.ScopeSession && (wait.Hook != "" || wait.Terms.Quorum > 1):
		return journal.Unfit, "an approval that a hook asked for, or that needs several approvers, is allowed only once"
	}
	var asked []string
	for _, source := range wait.Sources {
		asked = append(asked, source.ID)
	}
	if given := slices.Concat(answer.Connected, answer.Denied); !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(asked))) {
		return journal.Unfit, "it must name each of these sources once, as connected or denied: " + strings.Join(asked, ", ")
	}
	return "", ""
}

// isOwner is false in format 1, where an owner answers as anyone does.
func isOwner(log *journal.Writer, name string) bool {
	return log.Format >= format.Two && log.Scope.Owner != "" && names.SamePerson(name, log.Scope.Owner)
}

func onlyBy(wait *journal.Wait) string {
	return "only these may answer: " + strings.Join(wait.Terms.Approvers, ", ")
}

func (m *Machine) resolve(delivery int, act journal.Act, wait journal.Wait, result *journal.Result) {
	resolve, answer := &journal.Resolve{Act: act, Resolution: agents.ResolutionAnswered}, act.Answer
	if answer.Scope == agents.ScopeSession {
		call := m.log.View.Call(wait.Call).Call
		if !act.Edited.IsZero() {
			call.Arguments = act.Edited
		}
		if resolve.Grant = call.Grant(wait.Terms, wait.OpeningBasis(), m.scope.Owner); m.log.Format == format.One {
			resolve.Grant = call.Grant(agents.ApprovalTerms{}, "", "")
		}
	}
	m.log.Deliver(delivery, journal.Fact{Resolve: resolve})
	switch {
	case result != nil:
		m.conclude(result)
	case answer.Decision == agents.DecisionDeny:
		why := "an approver denied the call."
		if isOwner(&m.log, answer.By) {
			why = "the user withdrew the request."
		}
		if answer.Reason != "" {
			why += " Reason: " + answer.Reason
		}
		m.log.End(journal.NotRun(wait.Call, why))
	case len(answer.Denied) > 0 && wait.Call != "":
		m.log.End(journal.NotRun(wait.Call, "the user declined to sign in to "+strings.Join(answer.Denied, ", ")+"."))
	}
}
