package journal

import (
	"slices"

	"github.com/perdure-run/agents"
)

// State is what a writer needs to go on with a journal. A session hands it to
// a turn's segment and gets it back.
type State struct {
	Tail Tail `json:"tail"`
	View View `json:"view"`
}

// Clone returns a state that shares no mutable memory with s.
func (s *State) Clone() State { return State{Tail: s.Tail.Clone(), View: s.View.Clone()} }

// Replay takes in a marker that the turn's writer recorded.
func (s *State) Replay(batch *Batch) {
	for i := range batch.Items {
		if item := &batch.Items[i]; item.Position == s.Tail.Next() {
			s.Tail.Merge(s.Tail.Start, batch.Items[i:i+1])
			s.View.Apply(item)
		}
	}
	s.Tail.Merge(batch.Sealed, nil)
	s.View.Bound()
}

// A Writer adds items to a State, and collects them for the next marker.
type Writer struct {
	State
	batch Batch
}

// Write adds a fact.
func (w *Writer) Write(fact Fact) { w.Deliver(0, fact) }

// Deliver adds a fact as the effect of a delivery.
func (w *Writer) Deliver(delivery int, fact Fact) {
	for _, item := range w.Tail.Append(Item{Delivery: delivery, Fact: fact}) {
		w.batch.Items = append(w.batch.Items, item)
		// Between turns the view stays on the turn that ended, for the record query.
		if w.View.Active() || item.Input != nil {
			w.View.Apply(&item)
		}
	}
	if fact.Reply != nil {
		w.View.Bound()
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
	for _, call := range w.View.In(Running) {
		w.Write(Fact{Result: Uncertain(call.ID, "the turn was stopped while the tool was running.")})
	}
}

// DropUnstarted closes the open callbacks and ends the calls that have not begun.
func (w *Writer) DropUnstarted() {
	for _, call := range w.View.In(Asking) {
		w.Write(Fact{Resolve: &Resolve{Call: call.ID, Resolution: agents.ResolutionClosed}})
	}
	for _, call := range w.View.Clone().Open {
		if call.Stage != Running {
			w.Write(Fact{Result: NotRun(call.ID, "the turn was stopped first.")})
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
