package journal

import (
	"time"

	"github.com/perdure-run/agents/internal/core/format"
)

// A Writer adds items to a State, and collects them for the next marker.
type Writer struct {
	State
	Scope  Scope
	Format format.Number
	// Now is the time of what is written. Its machine keeps it up to date.
	Now time.Time
	// Unwritten holds the doubts that the writer would have opened, had its format any.
	Unwritten []Wait

	batch Batch
	news  News
}

// News is what others must be told of the facts that were written.
type News struct {
	Notes []Note
	// Doubts have just opened. A root asks their reconcilers, and a subagent hands them to its root.
	Doubts []Wait
}

// Write adds a fact.
func (w *Writer) Write(fact Fact) { w.Deliver(0, fact) }

// Deliver adds a fact as the effect of a delivery.
func (w *Writer) Deliver(delivery int, fact Fact) {
	added := Item{Delivery: delivery, Fact: fact}
	if w.Format >= format.Two && (fact.Input != nil || fact.Reply != nil || fact.Compacted != nil || fact.Result != nil || fact.Detached != nil) {
		added.When = w.Now
	} else if next := w.Tail.Next(); w.Format >= format.Two && next.Turn > 1 && next == ChapterStart(next.Turn) {
		added.CostBefore = new(w.Memory.Cost())
	}
	for _, item := range w.Tail.Append(added) {
		w.batch.Items = append(w.batch.Items, item)
		view := w.Current()
		w.news.Notes = append(w.news.Notes, view.notesOf(&item, w.Scope.Subagent == nil)...)
		view.Apply(&item)
		w.Memory.Apply(&item)
		if w.Ahead.Started {
			w.View, w.Ahead = w.Ahead, View{}
		}
	}
	if fact.Reply != nil {
		w.View.bound()
		w.Trying = Trying{}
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

// HasNews reports whether News would return any.
func (w *Writer) HasNews() bool { return len(w.news.Notes)+len(w.news.Doubts) > 0 }

// News returns that of the facts written since the last call.
func (w *Writer) News() News {
	news := w.news
	w.news = News{}
	return news
}

// Flush returns the next marker.
func (w *Writer) Flush() Batch {
	batch := w.batch
	batch.Format, batch.Sealed = w.Format, w.Tail.Start
	w.batch = Batch{}
	return batch
}
