package turn

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/ids"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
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
func (m *Machine) ModelEnded(result ModelResult) {
	m.model.inFlight = false
	view, now := &m.log.View, m.log.Now
	m.write(result.Facts)
	for _, brief := range result.Briefs {
		m.tell(agents.ContextSource, brief)
	}
	if result.Prepared {
		m.model.attempt--
		if result.SignIn != nil {
			id := journal.CallbackID(m.scope.ID, agents.CallbackSignIn, journal.CallID(view.At.Turn, view.Steps, 0), view.SignIns)
			m.ask(journal.Pending{ID: id, Prompt: *result.SignIn})
		}
		return
	}
	reply := result.Reply
	if reply.Failure == nil && (!reply.Incomplete || reply.Truncated) {
		reply.Usage = reply.Usage.Add(m.model.partial.Usage)
		m.log.Write(journal.Fact{Reply: &reply})
		m.model.partial = journal.Reply{}
		switch {
		case m.stopping:
		case result.Feedback != nil:
			m.tell(agents.ContextFeedback, *result.Feedback)
		case reply.Truncated && !reply.Last && view.Truncations <= shorterRequests:
			m.tell(agents.ContextFeedback, agents.Context{Source: "perdure", Text: "Your reply was cut off at the output token limit. Give a shorter one."})
		}
		return
	}
	m.model.partial.Usage = m.model.partial.Usage.Add(reply.Usage)
	if reply.HasText {
		m.model.partial.Said, m.model.partial.HasText = reply.Said, true
	}
	switch failure := reply.Failure; {
	case m.stopping:
	case failure == nil:
		// Something other than this turn cancelled the call, such as a worker that is stopping.
		m.model.retryAt = now
	case failure.Retryable && failure.Code != agents.CodeCompletionContextTooLarge && m.model.attempt < modelAttempts:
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

func (m *Machine) tell(kind agents.ContextKind, context agents.Context) {
	at := m.log.Tail.Next()
	info := agents.EntryInfo{ID: journal.EntryID(at, 0), TurnID: ids.Turn(at.Turn)}
	entry := journal.Body[json.RawMessage](journal.Inline(journal.ContextEntry(info, kind, context)))
	m.log.Write(journal.Fact{Entry: &entry})
}

func (m *Machine) retryModel() {
	switch {
	case m.model.inFlight:
	case m.log.Now.Before(m.model.retryAt):
		m.wakeAt(m.model.retryAt)
	default:
		m.callModel()
	}
}

func (m *Machine) callModel() {
	m.model.attempt++
	m.model.inFlight = true
	view := &m.log.View
	m.ready.Model = &ModelCall{
		Scope: m.scope, Tail: m.log.Tail.Clone(), Memory: m.log.Memory,
		Turn: view.At.Turn, Step: view.Steps, Attempt: m.model.attempt, Spent: view.Usage.Total(),
		Briefed: view.Briefed, Compacted: view.Compacted, SignedIn: view.SignIns > 0,
	}
}
