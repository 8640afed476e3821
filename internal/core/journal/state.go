package journal

import (
	"time"
)

// State is what a writer needs to go on with a journal. A session hands it to
// a turn's segment and gets it back.
type State struct {
	Tail Tail `json:"tail"`
	// View stays on a turn that has ended, for the record query. Ahead is then the view of the next chapter.
	View   View   `json:"view"`
	Ahead  View   `json:"ahead,omitzero" since:"2"`
	Memory Memory `json:"memory,omitzero"`
	Trying Trying `json:"trying,omitzero" since:"2"`
}

// Trying is how the model call in progress has fared. It is kept out of the journal, which an outage must not lengthen.
type Trying struct {
	Attempts int `json:"attempts,omitempty"`
	// Costly counts the attempts that failed and may have been billed.
	Costly  int       `json:"costly,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Queued is when it began to wait its turn under a model's limit, if it does.
	Queued time.Time `json:"queued,omitzero"`
	// Partial has the text of the last attempt that had any.
	Partial Reply `json:"partial,omitzero"`
}

// Clone returns a state that shares no mutable memory with s.
func (s *State) Clone() State {
	return State{Tail: s.Tail.Clone(), View: s.View.Clone(), Ahead: s.Ahead.Clone(), Memory: s.Memory, Trying: s.Trying}
}

// Current returns the view of the chapter that is being written.
func (s *State) Current() *View {
	if s.View.Active() {
		return &s.View
	}
	return &s.Ahead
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
