package turn

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

// Settle applies or refuses an answer to an open doubt, in a turn or between two.
// If a worker must first see the answer's result, or release the call's charges, it only returns the check to make.
func Settle(log *journal.Writer, delivery int, answer *signals.Answer, checked *Checked) *AnswerCheck {
	doubt := *log.Current().Wait(answer.CallbackID)
	fault, reason := vet(log, answer, &doubt)
	if fault == "" && checked == nil && (answer.Result != nil || answer.Stored != "" || (len(doubt.Charges) > 0 && !*answer.Happened)) {
		return &AnswerCheck{Scope: log.Scope, Wait: doubt, Answer: *answer, Inline: limits.KiB}
	}
	checked = cmp.Or(checked, &Checked{})
	if checked.Refusal != "" {
		fault, reason = journal.Unfit, checked.Refusal
	}
	if fault != "" {
		refuse(log, delivery, answer, fault, reason)
		return nil
	}
	finding := &journal.Finding{Doubt: doubt, Happened: *answer.Happened}
	if result := checked.Result; result != nil {
		finding.Output, finding.Shown = result.Output, result.Shown
	}
	log.Deliver(delivery, journal.Fact{Resolve: &journal.Resolve{Act: actOf(log, answer, log.Now), Resolution: agents.ResolutionAnswered, Finding: finding}})
	return nil
}

// hold keeps a call from repeating one whose outcome is unknown, or that turned
// out to have happened. It reports whether it did. A further attempt at a call is no repeat.
func (m *Machine) hold(call journal.OpenCall) bool {
	view := &m.log.View
	if !call.HasEffect() || call.Tried > 0 {
		return false
	}
	if len(view.Repeated(&call.Call)) > 0 {
		m.log.End(journal.NotRun(call.ID, "an earlier call of this tool, whose outcome was unknown, turned out to have happened, and this one could repeat it. "+
			"Call it again only for something else."))
		return true
	}
	doubt := view.Holder(&call.Call)
	if doubt != nil {
		m.open(journal.Wait{
			ID: m.waitID(journal.Hold, call.ID), Key: doubt.ID, Call: call.ID,
			Prompt: journal.Prompt{Kind: journal.Hold, Title: call.Tool + " is held until it is known whether an earlier call happened"},
		})
	}
	return doubt != nil
}

// release ends the holds whose doubts have been settled. A root tells its subagents of theirs.
func (m *Machine) release() {
	view := &m.log.View
	for _, hold := range view.Where(func(w *journal.Wait) bool { return w.Kind == journal.Hold && view.Wait(w.Key) == nil }) {
		switch {
		case hold.IsOwn():
			m.log.EndWait(hold.ID, agents.ResolutionAnswered)
		case m.scope.Subagent == nil && !m.released[hold.ID]:
			finding := journal.Finding{Doubt: journal.Wait{ID: hold.Key}}
			for _, found := range slices.Concat(view.Heard, view.Found) {
				if found.Doubt.ID == hold.Key {
					finding = found
				}
			}
			m.released[hold.ID] = true
			m.pass(journal.CallbackSession(m.scope.ID, hold.ID), &Relay{Finding: &finding})
		}
	}
}

// hear takes what passes between a subagent and its root.
func (m *Machine) hear(relay *Relay) {
	m.log.Doubt(relay.Doubts...)
	if relay.Finding == nil || m.scope.Subagent == nil {
		return
	}
	if doubt := m.log.View.Wait(relay.Finding.Doubt.ID); doubt != nil && doubt.Kind == journal.Doubt {
		finding := *relay.Finding
		finding.Doubt = *doubt
		act := journal.Act{Callback: doubt.ID, At: m.log.Now, Answer: &agents.Answer{Kind: agents.CallbackDoubt, Happened: &finding.Happened}}
		m.log.Write(journal.Fact{Resolve: &journal.Resolve{Act: act, Resolution: agents.ResolutionAnswered, Finding: &finding}})
	}
}

// isCleared reports whether a call may begin as far as the root's doubts go. If a
// subagent has yet to ask, it does. Only the root knows of doubts elsewhere in its tree.
func (m *Machine) isCleared(call journal.OpenCall) bool {
	if m.scope.Subagent == nil || m.log.Format < format.Two || !call.HasEffect() || call.Tried > 0 || slices.Contains(m.cleared, call.ID) {
		return true
	}
	if m.ready.Inquiry == nil && !m.inquiring {
		m.inquiring, m.ready.Inquiry = true, &Inquiry{Scope: m.scope}
	}
	if inquiry := m.ready.Inquiry; inquiry != nil {
		inquiry.Calls = append(inquiry.Calls, journal.Call{ID: call.ID, Tool: call.Tool, Arguments: journal.Body[json.RawMessage]{Hash: call.Arguments.Digest()}, BusinessKey: call.BusinessKey})
	}
	return false
}

// Inquired takes the answer to an Inquiry. It counts only for the calls that begin at once.
func (m *Machine) Inquired(inquiry *Inquiry, doubts []journal.Wait) {
	m.inquiring = false
	for _, call := range inquiry.Calls {
		m.cleared = append(m.cleared, call.ID)
	}
	m.log.Doubt(doubts...)
}
