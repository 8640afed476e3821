package journal

import (
	"cmp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
)

const stoppedFirst = "the turn was stopped first."

// Settle closes whatever the turn has open, so that every entry is completed
// and every call has a true result. The reply is what the model had said, if known.
func (w *Writer) Settle(reply Reply) {
	w.BreakOff(reply)
	w.DropUnstarted()
	for _, call := range w.View.In(Running, Launched) {
		w.End(Uncertain(call.ID, "the turn was stopped while the tool was running."))
	}
	for _, call := range w.View.In(Hooking) {
		w.Withhold(call.Ran, "the turn was stopped before hooks had seen it.")
	}
}

// BreakOff ends the model call, if there is one, with what it had said.
func (w *Writer) BreakOff(reply Reply) {
	if w.View.Thinking {
		w.EndPauses("")
		reply.Incomplete = true
		w.Write(Fact{Reply: &reply})
	}
}

// DropUnstarted closes the waits that the turn's own calls are parked in, and ends the calls that are not at work.
func (w *Writer) DropUnstarted() {
	for _, wait := range w.View.Where(func(wait *Wait) bool { return wait.IsOwn() && wait.Kind.Rules().Parks }) {
		w.Abandon(wait, agents.ResolutionClosed, stoppedFirst)
	}
	for _, call := range w.View.In(Proposed, Settled) {
		w.End(NotRun(call.ID, stoppedFirst))
	}
	for _, call := range w.View.In(Resting) {
		w.End(call.Again.Result)
	}
}

// Drop ends a call that is not at work, and any wait that it is in.
func (w *Writer) Drop(callID, why string) {
	w.endWaits(func(wait *Wait) bool { return wait.IsOwn() && wait.Call == callID })
	w.End(NotRun(callID, why))
}

// Abandon ends one of the turn's own waits without an answer, and with it the call that is parked there.
func (w *Writer) Abandon(wait Wait, resolution agents.Resolution, why string) {
	w.EndWait(wait.ID, resolution)
	switch {
	case wait.Kind.Rules().Entered:
		w.End(Uncertain(wait.Call, "the application was asked to run the tool, and "+why))
	case wait.Kind.Rules().Wakes:
		w.End(ErrorResult(wait.Call, agents.OutcomeRan, "The wait was cut short: "+why))
	case wait.Call != "":
		w.End(NotRun(wait.Call, why))
	}
}

// EndWait ends a wait that had no answer.
func (w *Writer) EndWait(id string, resolution agents.Resolution) {
	w.Write(Fact{Resolve: &Resolve{Act: Act{Callback: id, At: w.Now}, Resolution: resolution}})
}

func (w *Writer) endWaits(which func(*Wait) bool) {
	for _, wait := range w.Current().Where(which) {
		w.EndWait(wait.ID, agents.ResolutionClosed)
	}
}

// EndPauses ends those of a call, or of the model call if the id is empty.
func (w *Writer) EndPauses(callID string) {
	w.endWaits(func(wait *Wait) bool { return wait.Kind == Pause && wait.IsOwn() && wait.Call == callID })
}

// EndQuestions ends those that a call's attempt asked while it was at work.
func (w *Writer) EndQuestions(callID string) {
	w.endWaits(func(wait *Wait) bool { return wait.IsOwn() && wait.OfTool && wait.Key == callID })
}

// Release ends the waits of a call that has left its tool: its pauses, its questions, and those that its subagent left open.
func (w *Writer) Release(callID string) {
	w.EndPauses(callID)
	w.EndQuestions(callID)
	w.endWaits(func(wait *Wait) bool { return wait.Via == callID })
}

// End gives a call its result, and opens a doubt if that leaves its effect unknown.
func (w *Writer) End(result *Result) {
	w.Release(result.Call)
	if call := w.View.Call(result.Call); call != nil {
		result = new(*result)
		result.OfTask, result.Effect = call.Detached, call.effect(cmp.Or(w.Now, w.View.When))
	}
	doubt, opens := w.View.DoubtOf(&w.Scope, result, w.Now)
	if w.Write(Fact{Result: result}); opens {
		w.Doubt(doubt)
	}
}

// Withhold ends a call without the output that hooks had to see first.
func (w *Writer) Withhold(result *Result, why string) {
	withheld := result.Withheld(why)
	withheld.IsError = withheld.IsError || w.Format == format.One
	w.End(withheld)
}

// Doubt opens those of some doubts that are new. A subagent's can be reported in several ways.
func (w *Writer) Doubt(doubts ...Wait) {
	for _, doubt := range doubts {
		switch {
		case w.Format == format.One:
			w.Unwritten = append(w.Unwritten, doubt)
		case doubt.Kind == Doubt && KindOf(doubt.ID) == Doubt && doubt.Suspect != nil && !w.Current().Knows(doubt.ID):
			w.Write(Fact{Wait: &Opening{Waits: []Wait{doubt}}})
			w.news.Doubts = append(w.news.Doubts, doubt)
		}
	}
}

// CarryOver repeats the doubts and events that the turn which has just ended leaves, so that a reader of the next chapter needs no other.
func (w *Writer) CarryOver() {
	if doubts := w.View.Doubts(); len(doubts) > 0 {
		w.Write(Fact{Kept: &Opening{Waits: doubts}})
	}
	if events := w.View.Unclaimed; len(events) > 0 {
		w.Write(Fact{Unclaimed: &events})
	}
}

// Close ends the session, whose turn has ended.
func (w *Writer) Close(end *agents.Termination) {
	w.endWaits(func(*Wait) bool { return true })
	w.Write(Fact{Close: end})
}
