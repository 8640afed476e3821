package turn

import (
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Signals between a session, its turn and that turn's activities.
const (
	ForwardSignal  = "perdure.forward"  // session to turn: a Forward
	ProgressSignal = "perdure.progress" // turn to session: a Progress
	RelaySignal    = "perdure.relay"    // a subagent's turn to its parent session: a Relay
	SpeakingSignal = "perdure.speaking" // model call to turn: the number of its step
	StalledSignal  = "perdure.stalled"  // any call to turn: a Stall
)

// A Segment is a stretch of a turn that one workflow runs.
type Segment struct {
	Scope journal.Scope `json:"scope"`
	// Number counts the turn's segments from 1.
	Number int `json:"number"`
	// Stopping says that the turn is being stopped, and has only to hear from its subagents.
	Stopping bool `json:"stopping,omitempty" since:"2"`
	journal.State
}

// WorkflowID returns the id of the segment's workflow.
func (s *Segment) WorkflowID() string {
	return signals.TurnWorkflowID(s.Scope.ID, s.View.At.Turn, s.Number)
}

// A Checkpoint is what a segment hands back to its session.
type Checkpoint struct {
	journal.State
	// Outcome is nil if the turn is to go on in another segment. Only the
	// session knows the cause of an interrupt, and only it journals the end.
	Outcome *journal.Outcome `json:"outcome,omitempty"`
	// Doubts are those that a segment of format 1 could not journal.
	Doubts []journal.Wait `json:"doubts,omitempty" since:"2"`
}

// Forward carries requests from a session to its active turn.
type Forward struct {
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// HandBack asks the segment to end as soon as it has nothing in flight.
	HandBack bool `json:"hand_back,omitempty"`
}

// Progress is what a session must know of a running segment.
type Progress struct {
	// At orders reports, since signals can overtake each other.
	At journal.Position `json:"at"`
	Standing
	// Lately is only shown, on the session's page in the Temporal UI.
	Lately Fates `json:"lately,omitempty" since:"2"`
}

// Standing is the part of Progress whose change is worth a signal.
type Standing struct {
	Taken   int  `json:"taken,omitempty"`
	Unread  int  `json:"unread,omitempty"`
	Blocked bool `json:"blocked,omitempty"`
	// Idle says that the turn waits on nothing but callbacks.
	Idle bool `json:"idle,omitempty"`
	// Asks says that a callback is open, even if only a doubt that holds nothing.
	Asks bool `json:"asks,omitempty" since:"2"`
	// Questions and Pauses show the open waits to an operator.
	Questions string `json:"questions,omitempty"`
	Pauses    string `json:"pauses,omitempty" since:"2"`
}

// ProgressOf returns the progress that a view shows.
func ProgressOf(v *journal.View) Progress {
	standing := Standing{Taken: v.Taken, Blocked: v.Blocked(), Idle: v.Idle(), Asks: len(v.Inbox()) > 0, Questions: questions(v), Pauses: pauses(v)}
	if v.Taken > 0 {
		// Only forwarded messages can pile up, so a plain turn never signals.
		standing.Unread = v.Unread
	}
	return Progress{At: v.At, Standing: standing}
}

// A Relay is what a subagent's turn tells its parent, which takes them in the order sent.
type Relay struct {
	journal.Relayed
	Session string `json:"session"`
	// Facts open, change and settle the subagent's callbacks.
	Facts []journal.Fact `json:"facts,omitempty"`
	// Asides do the same for its pauses and holds.
	Asides []journal.Fact `json:"asides,omitempty" since:"2"`

	// These two go straight between a subagent and its root, with no Call. Doubts go up, and a Finding comes down.
	Doubts  []journal.Wait   `json:"doubts,omitempty" since:"2"`
	Finding *journal.Finding `json:"finding,omitempty" since:"2"`
	// Swap goes from a subagent's worker straight to the root.
	Swap *Swap `json:"swap,omitempty" since:"2"`
}

// A Swap replaces the states that a tree's hooks share, if they are still those with a digest.
type Swap struct {
	ID     string                           `json:"id"`
	Was    string                           `json:"was"`
	States journal.Body[journal.HookStates] `json:"states"`
}

// A Pass hands a request about a callback, or a finding, on to the subagent that waits for it.
type Pass struct {
	SessionID string
	Delivery
}

// A Conclusion is the result of a subagent's workflow.
type Conclusion struct {
	Outcome journal.Outcome            `json:"outcome"`
	Text    journal.Body[journal.Said] `json:"text,omitzero"`
	journal.Account
}
