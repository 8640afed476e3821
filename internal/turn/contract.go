package turn

import (
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// Signals between a session, its turn and that turn's activities.
const (
	ForwardSignal  = "perdure.forward"  // session to turn: a Forward
	ProgressSignal = "perdure.progress" // turn to session: a Progress
	SpeakingSignal = "perdure.speaking" // model call to turn: the number of its step
)

// A Segment is a stretch of a turn that one workflow runs.
type Segment struct {
	Scope journal.Scope `json:"scope"`
	// Number counts the turn's segments from 1.
	Number int `json:"number"`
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
}

// Forward carries requests from a session to its active turn.
type Forward struct {
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// HandBack asks the segment to end as soon as it has nothing in flight.
	HandBack bool `json:"hand_back,omitempty"`
}

// A Delivery is one forwarded request. It has one of Input, Answer and Notice,
// and always leaves an item that bears its number.
type Delivery struct {
	Number int             `json:"number"`
	Input  *journal.Input  `json:"input,omitempty"`
	Answer *signals.Answer `json:"answer,omitempty"`
	Notice *journal.Notice `json:"notice,omitempty"`
}

// Progress is what a session must know of a running segment.
type Progress struct {
	// At orders reports, since signals can overtake each other.
	At journal.Position `json:"at"`
	Standing
}

// Standing is the part of Progress whose change is worth a signal.
type Standing struct {
	Taken   int  `json:"taken,omitempty"`
	Unread  int  `json:"unread,omitempty"`
	Blocked bool `json:"blocked,omitempty"`
	// Idle says that the turn waits on nothing but callbacks.
	Idle bool `json:"idle,omitempty"`
}

// ProgressOf returns the progress that a view shows.
func ProgressOf(v *journal.View) Progress {
	standing := Standing{Taken: v.Taken, Blocked: v.Blocked()}
	standing.Idle = standing.Blocked && len(v.In(journal.Asking)) == len(v.Open)
	if v.Taken > 0 {
		// Only forwarded messages can pile up, so a plain turn never signals.
		standing.Unread = v.Unread
	}
	return Progress{At: v.At, Standing: standing}
}

// A ModelCall is one attempt at a step.
type ModelCall struct {
	Scope   journal.Scope `json:"scope"`
	Tail    journal.Tail  `json:"tail"`
	Turn    int           `json:"turn"`
	Step    int           `json:"step"`
	Attempt int           `json:"attempt"`
}

// A ModelResult is how a ModelCall ended. A call that failed or was stopped
// still has the text so far.
type ModelResult struct {
	journal.Reply
	RetryAfter time.Duration `json:"retry_after,omitempty"`
}

// A ToolCall is a call to run.
type ToolCall struct {
	Scope journal.Scope `json:"scope"`
	Turn  int           `json:"turn"`
	Call  journal.Call  `json:"call"`
	// Inline is how large a result may be and stay out of the archive.
	Inline int `json:"inline"`
	// RunID is the run that made the call. The driver sets it. A reset schedules the call again under another.
	RunID string `json:"run_id"`
}

// NotOpen returns the notice for an answer that came too late or names no callback.
func NotOpen(answer *signals.Answer) *journal.Notice {
	return &journal.Notice{
		Level: agents.LevelWarning, Source: signals.AnswerSignal,
		Message: "An answer was refused: its callback is not open.",
		Details: map[string]string{"callback_id": answer.CallbackID},
	}
}
