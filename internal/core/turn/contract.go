package turn

import (
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Signals between a session, its turn and that turn's activities.
const (
	ForwardSignal  = "perdure.forward"  // session to turn: a Forward
	ProgressSignal = "perdure.progress" // turn to session: a Progress
	RelaySignal    = "perdure.relay"    // a subagent's turn to its parent session: a Relay
	SpeakingSignal = "perdure.speaking" // model call to turn: the number of its step
	AskedSignal    = "perdure.asked"    // tool to turn: the journal.Wait of a question
	StalledSignal  = "perdure.stalled"  // any call to turn: a Stall
	FlushSignal    = "perdure.flush"    // a worker that is stopping to a session that lingers: nothing
	EndedSignal    = "perdure.ended"    // a session to the firing that began its turn: nothing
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
	// Waits are for lists, and Overflowed is the view's.
	Waits      []agents.Wait `json:"waits,omitempty" since:"2"`
	Overflowed []int         `json:"overflowed,omitempty" since:"2"`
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
	// Dormant is the status attribute of a turn that is.
	Dormant string `json:"dormant,omitempty" since:"2"`
	// Unclaimed counts the events that are kept.
	Unclaimed int `json:"unclaimed,omitempty" since:"2"`
	// Questions, Pauses and Sleeps show the open waits to an operator.
	Questions string `json:"questions,omitempty"`
	Pauses    string `json:"pauses,omitempty" since:"2"`
	Sleeps    string `json:"sleeps,omitempty" since:"2"`
}

// ProgressOf returns the progress that a view shows.
func ProgressOf(v *journal.View) Progress {
	standing := Standing{Taken: v.Taken, Blocked: v.Blocked(), Idle: v.Idle(), Asks: len(v.Inbox()) > 0, Questions: questions(v), Pauses: pauses(v)}
	standing.Dormant, standing.Sleeps, standing.Unclaimed = dormancy(v), sleeps(v), len(v.Unclaimed)
	if v.Taken > 0 {
		// Only forwarded messages can pile up, so a plain turn never signals.
		standing.Unread = v.Unread
	}
	return Progress{At: v.At, Standing: standing, Overflowed: v.Overflowed}
}

// Listed returns the waits that lists show of a session.
func Listed(v *journal.View, sessionID string) (waits []agents.Wait) {
	for _, wait := range v.Sleeps()[:min(len(v.Sleeps()), shownQuestions)] {
		waits = append(waits, wait.Public(sessionID))
	}
	return waits
}

func dormancy(v *journal.View) string {
	if !v.Dormant() {
		return ""
	} else if slices.ContainsFunc(v.Waits, func(w journal.Wait) bool { return w.Kind == journal.Event }) {
		return signals.StatusAwaitingEvent
	}
	return signals.StatusSleeping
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
	// Concluded is a subagent's last word. Steer is a message for a task, from its parent.
	Concluded *Conclusion                  `json:"concluded,omitempty" since:"2"`
	Steer     journal.Body[agents.Message] `json:"steer,omitzero" since:"2"`
	// Due is the id of a wait for an event whose time is up. A root's turn sends it by way of its own session, so that it comes after the events which were there first.
	Due string `json:"due,omitempty" since:"2"`
	// Woken tells a subagent how its root has ended such a wait.
	Woken *journal.Resolve `json:"woken,omitempty" since:"2"`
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
