package journal

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// State is what a writer needs to go on with a journal. A session hands it to
// a turn's segment and gets it back.
type State struct {
	Tail   Tail   `json:"tail"`
	View   View   `json:"view"`
	Memory Memory `json:"memory,omitzero"`
}

// Clone returns a state that shares no mutable memory with s.
func (s *State) Clone() State {
	return State{Tail: s.Tail.Clone(), View: s.View.Clone(), Memory: s.Memory}
}

// Replay takes in a marker that the turn's writer recorded.
func (s *State) Replay(batch *Batch) {
	for i := range batch.Items {
		if item := &batch.Items[i]; item.Position == s.Tail.Next() {
			s.Tail.Merge(s.Tail.Start, batch.Items[i:i+1])
			s.View.Apply(item)
			s.Memory.Apply(item)
		}
	}
	s.Tail.Merge(batch.Sealed, nil)
	s.View.bound()
}

// A Writer adds items to a State, and collects them for the next marker.
type Writer struct {
	State
	// Now is the time of what is written. Its machine keeps it up to date.
	Now   time.Time
	batch Batch
	notes []Note
}

// Write adds a fact.
func (w *Writer) Write(fact Fact) { w.Deliver(0, fact) }

// Deliver adds a fact as the effect of a delivery.
func (w *Writer) Deliver(delivery int, fact Fact) {
	for _, item := range w.Tail.Append(Item{Delivery: delivery, Fact: fact}) {
		w.batch.Items = append(w.batch.Items, item)
		// Between turns the view stays on the turn that ended, for the record query.
		if w.View.Active() || item.Input != nil {
			w.notes = append(w.notes, w.View.notesOf(&item)...)
			w.View.Apply(&item)
			w.Memory.Apply(&item)
		}
	}
	if fact.Reply != nil {
		w.View.bound()
	}
}

// Resume takes the journal back from a segment.
func (w *Writer) Resume(state State) {
	state.Tail.Merge(w.Tail.Start, nil)
	w.State = state
	w.batch.Resumed = true
	w.batch.Items = state.Tail.Clone().Items
}

// Receipt adds a receipt to the next marker.
func (w *Writer) Receipt(r Receipt) { w.batch.Receipts = append(w.batch.Receipts, r) }

// HasNotes reports whether Notes would return any.
func (w *Writer) HasNotes() bool { return len(w.notes) > 0 }

// Notes returns what notifiers are to be told of the facts written since the last call.
func (w *Writer) Notes() []Note {
	notes := w.notes
	w.notes = nil
	return notes
}

// Flush returns the next marker.
func (w *Writer) Flush() Batch {
	batch := w.batch
	batch.Format, batch.Sealed = Format, w.Tail.Start
	w.batch = Batch{}
	return batch
}

// Settle closes whatever the turn has open, so that every entry is completed
// and every call has a true result. The reply is what the model had said, if known.
func (w *Writer) Settle(reply Reply) {
	if w.View.Thinking {
		reply.Incomplete = true
		w.Write(Fact{Reply: &reply})
	}
	w.DropUnstarted()
	for _, call := range w.View.In(Running, Launched) {
		w.End(Uncertain(call.ID, "the turn was stopped while the tool was running."))
	}
	for _, call := range w.View.In(Hooking) {
		w.End(call.Ran.Withheld("the turn was stopped before hooks had seen it."))
	}
}

// DropUnstarted closes the turn's own callbacks and ends the calls that have not begun.
func (w *Writer) DropUnstarted() {
	for _, pending := range slices.Clone(w.View.Pending) {
		if pending.IsOwn() {
			w.Abandon(pending, agents.ResolutionClosed, "the turn was stopped first.")
		}
	}
	for _, call := range w.View.In(Proposed, Settled) {
		w.End(NotRun(call.ID, "the turn was stopped first."))
	}
}

// Abandon settles one of the turn's own callbacks without an answer, and ends its call.
func (w *Writer) Abandon(pending Pending, resolution agents.Resolution, why string) {
	w.Write(Fact{Resolve: &Resolve{Act: Act{Callback: pending.ID, At: w.Now}, Resolution: resolution}})
	switch {
	case pending.Kind == agents.CallbackClientTool:
		w.End(Uncertain(pending.Call, "the application was asked to run the tool, and "+why))
	case pending.Call != "":
		w.End(NotRun(pending.Call, why))
	}
}

// End gives a call its result.
func (w *Writer) End(result *Result) {
	w.CloseVia(result.Call)
	w.Write(Fact{Result: result})
}

// CloseVia closes the callbacks that a call's subagent has left open.
func (w *Writer) CloseVia(callID string) {
	for _, pending := range slices.Clone(w.View.Pending) {
		if pending.Via == callID {
			w.Write(Fact{Resolve: &Resolve{Act: Act{Callback: pending.ID, At: w.Now}, Resolution: agents.ResolutionClosed}})
		}
	}
}

// Conclude returns the items that end a journal whose session could not write
// them, having been terminated or having failed. It is given the last chapter.
// Every reader derives the same items, so their cursors agree.
func Conclude(turn int, chapter []Item, end agents.Termination) []Item {
	w := Writer{State: State{Tail: Tail{Start: ChapterStart(turn), Items: slices.Clip(chapter)}}}
	for i := range chapter {
		w.View.Apply(&chapter[i])
	}
	switch {
	case w.View.Active():
		w.Settle(Reply{})
		outcome := &Outcome{Kind: Interrupted, Cause: agents.CauseOperator}
		if end.Error != nil {
			outcome = &Outcome{Kind: Failed, Failure: end.Error}
		}
		w.Write(Fact{End: outcome})
	case len(chapter) == 0:
		// Between turns this item is in the history but not yet in the archive.
		w.Write(Fact{Waiting: true})
	}
	w.Write(Fact{Close: &end})
	return w.Flush().Items
}
