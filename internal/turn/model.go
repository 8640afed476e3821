package turn

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/signals"
)

const (
	modelAttempts = 5
	firstBackoff  = 500 * time.Millisecond
	longestPause  = 2 * time.Minute
	// shorterRequests is how often a model is asked to shorten a truncated reply.
	shorterRequests = 2
)

// modelCall is the step in progress. The machine retries it with timers, and
// not through an activity's retry policy, so that a turn stopped between two
// attempts still has the text so far.
type modelCall struct {
	attempt  int
	inFlight bool
	retryAt  time.Time
	partial  journal.Reply
}

// Speaking says that the model call of a step has written text.
func (m *Machine) Speaking(step int) {
	if view := &m.log.View; view.Thinking && !view.Speaking && view.Steps == step {
		m.log.Write(journal.Fact{Speaking: true})
	}
}

// ModelEnded reports the end of the model call in flight.
func (m *Machine) ModelEnded(now time.Time, result ModelResult) {
	m.model.inFlight = false
	reply := result.Reply
	if reply.Failure == nil && (!reply.Incomplete || reply.Truncated) {
		m.log.Write(journal.Fact{Reply: &reply})
		if reply.Truncated && !reply.Last && m.log.View.Truncations <= shorterRequests && !m.stopping {
			m.askForShorter()
		}
		return
	}
	if reply.HasText {
		m.model.partial = journal.Reply{Said: reply.Said, HasText: true}
	}
	switch failure := reply.Failure; {
	case m.stopping:
	case failure == nil:
		// Something other than this turn cancelled the call, such as a worker that is stopping.
		m.model.retryAt = now
	case failure.Retryable && m.model.attempt < modelAttempts:
		pause := min(max(result.RetryAfter, firstBackoff<<(m.model.attempt-1)), longestPause)
		m.model.retryAt = now.Add(pause)
		m.log.Write(journal.Fact{Notice: &journal.Notice{
			Level: agents.LevelWarning, Source: "model",
			Message: fmt.Sprintf("The model call failed and is tried again in %v: %s", pause, limits.Clip(failure.Message, limits.KiB)),
			Details: map[string]string{"code": string(failure.Code)},
		}})
	default:
		// A fault of the runtime's own is worth retrying here, but sending the message again would not mend it.
		failure.Retryable = failure.Retryable && failure.Code != agents.CodeTurnFailed
		last := m.model.partial
		last.Failure = failure
		m.log.Settle(last)
	}
}

func (m *Machine) askForShorter() {
	at := m.log.Tail.Next()
	info := agents.EntryInfo{ID: journal.EntryID(at, 0), TurnID: signals.TurnID(at.Turn)}
	request := agents.Context{Source: "perdure", Text: "Your reply was cut off at the output token limit. Give a shorter one."}
	entry := journal.Body[json.RawMessage](journal.Inline(journal.ContextEntry(info, agents.ContextFeedback, request)))
	m.log.Write(journal.Fact{Entry: &entry})
}

func (m *Machine) retryModel(now time.Time) {
	switch {
	case m.model.inFlight:
	case now.Before(m.model.retryAt):
		m.wakeAt(m.model.retryAt)
	default:
		m.callModel()
	}
}

func (m *Machine) callModel() {
	m.model.attempt++
	m.model.inFlight = true
	m.ready.Model = &ModelCall{
		Scope: m.scope, Tail: m.log.Tail.Clone(),
		Turn: m.log.View.At.Turn, Step: m.log.View.Steps, Attempt: m.model.attempt,
	}
}
