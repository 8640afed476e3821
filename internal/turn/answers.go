package turn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/names"
	"github.com/perdure-run/agents/internal/valid"
	"github.com/perdure-run/agents/signals"
)

// Checked takes the answer to the AnswerCheck in flight.
func (m *Machine) Checked(checked Checked) { m.checking, m.checked = false, &checked }

// answer applies or refuses an answer, and reports false if it must be checked first.
func (m *Machine) answer(delivery int, answer *signals.Answer, pending journal.Pending) (taken bool) {
	fault, reason := vet(answer, &pending)
	var checked Checked
	if fault == "" && (answer.Stored != "" || len(answer.Arguments) > 0 || pending.Kind == agents.CallbackClientTool) {
		if m.checked == nil {
			m.checking, m.ready.Check = true, &AnswerCheck{Scope: m.scope, Pending: pending, Answer: *answer, Inline: m.inline()}
			return false
		}
		if checked = *m.checked; checked.Refusal != "" {
			fault, reason = journal.Unfit, checked.Refusal
		}
	}
	edits := !checked.Edited.IsZero()
	if fault == "" && !edits && answer.Decision == agents.DecisionAllow &&
		slices.ContainsFunc(pending.Allows, func(a agents.Answer) bool { return names.SamePerson(a.By, answer.By) }) {
		fault, reason = journal.Unfit, fmt.Sprintf("%s has allowed the call already, and it needs %d distinct approvers", answer.By, pending.Terms.Quorum)
	}
	if fault != "" {
		m.log.Deliver(delivery, journal.Fact{Refusal: &journal.Refusal{Callback: pending.ID, Key: answer.Key, By: answer.By, Fault: fault, Reason: reason}})
		return true
	}

	counted := answer.Answer
	counted.At, counted.Arguments, counted.Result, counted.Error = m.log.Now, nil, nil, ""
	act := journal.Act{Callback: pending.ID, At: m.log.Now, Key: answer.Key, Fingerprint: answer.Fingerprint, Answer: &counted, Edited: checked.Edited}
	change, allows := agents.ChangeAllowed, len(pending.Allows)+1
	if edits {
		act.Call, change, allows = pending.Call, agents.ChangeEdited, 1
	}
	if answer.Decision == agents.DecisionAllow && allows < pending.Terms.Quorum {
		m.log.Deliver(delivery, journal.Fact{Update: &journal.Update{Act: act, Change: change}})
	} else {
		m.resolve(delivery, act, pending, checked.Result)
	}
	return true
}

// vet returns what is wrong with an answer, as far as a workflow can tell.
func vet(answer *signals.Answer, pending *journal.Pending) (journal.Fault, string) {
	switch {
	case valid.KindOf(answer) != pending.Kind:
		return journal.Unfit, fmt.Sprintf("the callback is of the kind %s, and the answer is for the kind %s", pending.Kind, valid.KindOf(answer))
	case !pending.MayAnswer(answer.By):
		return journal.NotApprover, onlyBy(pending)
	case answer.Decision == agents.DecisionAllow && answer.Revision != pending.Revision:
		return journal.Unfit, fmt.Sprintf("the arguments are at revision %d and the allow is for revision %d; read them again, and allow that revision", pending.Revision, answer.Revision)
	case answer.Scope == agents.ScopeSession && (pending.Hook != "" || pending.Terms.Quorum > 1):
		return journal.Unfit, "an approval that a hook asked for, or that needs several approvers, is allowed only once"
	}
	var asked []string
	for _, source := range pending.Sources {
		asked = append(asked, source.ID)
	}
	if given := slices.Concat(answer.Connected, answer.Denied); !slices.Equal(slices.Sorted(slices.Values(given)), slices.Sorted(slices.Values(asked))) {
		return journal.Unfit, "it must name each of these sources once, as connected or denied: " + strings.Join(asked, ", ")
	}
	return "", ""
}

func onlyBy(pending *journal.Pending) string {
	return "only these may answer: " + strings.Join(pending.Terms.Approvers, ", ")
}

func (m *Machine) resolve(delivery int, act journal.Act, pending journal.Pending, result *journal.Result) {
	resolve, answer := &journal.Resolve{Act: act, Resolution: agents.ResolutionAnswered}, act.Answer
	if answer.Scope == agents.ScopeSession {
		call := m.log.View.Call(pending.Call).Call
		if !act.Edited.IsZero() {
			call.Arguments = act.Edited
		}
		resolve.Grant = call.Grant()
	}
	m.log.Deliver(delivery, journal.Fact{Resolve: resolve})
	switch {
	case result != nil:
		m.conclude(result)
	case answer.Decision == agents.DecisionDeny && answer.Reason != "":
		m.log.End(journal.NotRun(pending.Call, "an approver denied the call. Reason: "+answer.Reason))
	case answer.Decision == agents.DecisionDeny:
		m.log.End(journal.NotRun(pending.Call, "an approver denied the call."))
	case len(answer.Denied) > 0 && pending.Call != "":
		m.log.End(journal.NotRun(pending.Call, "the user declined to sign in to "+strings.Join(answer.Denied, ", ")+"."))
	}
}

func (m *Machine) extend(delivery int, request *signals.Extension, pending journal.Pending) {
	refusal := &journal.Refusal{Callback: pending.ID, Key: request.Key, By: request.By, Fault: journal.Unfit}
	switch {
	case !pending.MayAnswer(request.By):
		refusal.Fault, refusal.Reason = journal.NotApprover, onlyBy(&pending)
	case pending.Deadline.IsZero():
		refusal.Reason = "the callback has no deadline to extend"
	case !request.Deadline.After(pending.Deadline):
		refusal.Reason = "the deadline is " + pending.Deadline.Format(time.RFC3339) + ", and can only be moved later"
	default:
		extension := request.Extension
		extension.At = m.log.Now
		act := journal.Act{Callback: pending.ID, At: m.log.Now, Key: request.Key}
		m.log.Deliver(delivery, journal.Fact{Update: &journal.Update{Act: act, Change: agents.ChangeExtended, Extension: &extension}})
		return
	}
	m.log.Deliver(delivery, journal.Fact{Refusal: refusal})
}
