package journal

import (
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

// A Veil takes out of a journal what its session's owner must not read: the notes of staff, and all that a
// private tool was given or gave. It works on items, so that nothing which is derived from them can have either.
type Veil struct{ Owner string }

const hiddenText = "This is not shown to the session's owner."

var (
	hiddenArguments = Inline(json.RawMessage("{}"))
	hiddenOutput    = Inline(TextOutput(hiddenText))
)

// Over returns a copy of an item, which yields as many events. The view has yet to apply it.
func (veil Veil) Over(item Item, v *View) *Item {
	isPrivate := func(callID string) bool {
		private := false
		v.note(callID, func(made *MadeCall) { private = made.Private })
		return private
	}
	asksPrivately := func(waitID string) bool { return v.Wait(waitID) != nil && v.Wait(waitID).Private }
	switch {
	case item.Reply != nil:
		item.Reply = new(*item.Reply)
		item.Reply.Calls = mapped(item.Reply.Calls, hideCall)
	case item.Judged != nil:
		item.Judged = new(hideCall(*item.Judged))
	case item.Result != nil && isPrivate(item.Result.Call):
		item.Result = new(*item.Result)
		item.Result.Output = hiddenOutput
	case item.Notice != nil && isPrivate(item.Notice.Details["tool_call_id"]):
		item.Notice = new(*item.Notice)
		item.Notice.Message = hiddenText
	case item.Wait != nil:
		item.Wait = &Opening{Waits: mapped(item.Wait.Waits, veil.wait)}
	case item.Kept != nil:
		item.Kept = &Opening{Waits: mapped(item.Kept.Waits, veil.wait)}
	case item.Update != nil:
		item.Update = veil.update(*item.Update, asksPrivately(item.Update.Callback))
	case item.Resolve != nil:
		item.Resolve = veil.resolve(*item.Resolve, asksPrivately(item.Resolve.Callback))
	case item.Refusal != nil && item.Refusal.Fault == Unfit && asksPrivately(item.Refusal.Callback):
		item.Refusal = new(*item.Refusal)
		item.Refusal.Reason = "it did not fit"
	}
	return &item
}

func mapped[T any](values []T, change func(T) T) []T {
	values = slices.Clone(values)
	for i := range values {
		values[i] = change(values[i])
	}
	return values
}

func hideCall(call Call) Call {
	if call.Private {
		call.Arguments = hiddenArguments
	}
	return call
}

func (veil Veil) wait(wait Wait) Wait {
	if wait.Private {
		wait.Arguments = hiddenArguments
	}
	if wait.Private && wait.Hook != "" {
		wait.Title = "Allow this call?" // a hook's may quote the arguments
	}
	return wait
}

// note returns a reason if the owner wrote it.
func (veil Veil) note(by, reason string) string {
	if names.SamePerson(by, veil.Owner) {
		return reason
	}
	return ""
}

// Answer returns an answer with no reason but a denial's.
func (veil Veil) Answer(answer agents.Answer, private bool) agents.Answer {
	if answer.Decision != agents.DecisionDeny {
		answer.Reason = veil.note(answer.By, answer.Reason)
	}
	if private {
		answer.Arguments, answer.Result = nil, nil
	}
	return answer
}

func (veil Veil) act(act Act, private bool) Act {
	if act.Answer != nil {
		act.Answer = new(veil.Answer(*act.Answer, private))
	}
	if private && !act.Edited.IsZero() {
		act.Edited = hiddenArguments
	}
	return act
}

func (veil Veil) update(u Update, private bool) *Update {
	u = u.clone()
	u.Act = veil.act(u.Act, private)
	if by, reason := u.Note(); reason != nil {
		*reason = veil.note(by, *reason)
	}
	return &u
}

func (veil Veil) resolve(r Resolve, private bool) *Resolve {
	if r.Act = veil.act(r.Act, private); r.Finding != nil && r.Finding.Doubt.Private {
		r.Finding = &Finding{Doubt: veil.wait(r.Finding.Doubt), Happened: r.Finding.Happened}
	}
	return &r
}

// Entries empties the private entries of an item's events. It reaches what Over cannot: imports, reasoning and summaries.
func (Veil) Entries(events []agents.Event) {
	for _, event := range events {
		switch e := event.(type) {
		case *agents.EntryAdded:
			hideEntry(e.Entry)
		case *agents.EntryCompleted:
			hideEntry(e.Entry)
		}
	}
}

func hideEntry(entry agents.Entry) {
	if outer, ok := entry.(*agents.SubagentEntry); ok {
		entry = outer.Entry
	}
	if !entry.Info().Private {
		return
	}
	switch e := entry.(type) {
	case *agents.ToolCallEntry:
		e.Arguments = hiddenArguments.JSON
	case *agents.ToolResultEntry:
		e.ToolOutput, e.EditedArguments = TextOutput(hiddenText), nil
	case *agents.ContextMessage:
		e.Content, e.Text = agents.Text(hiddenText).Content, hiddenText
	case *agents.ReasoningEntry:
		e.Text = hiddenText
	case *agents.CheckpointEntry:
		e.Summary = hiddenText
	}
}
