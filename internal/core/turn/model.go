package turn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

const (
	// costlyAttempts bounds the attempts at one step that may each be billed.
	costlyAttempts = 5
	// furtherRequests is how often a model is asked again after a reply that was truncated, or blank.
	furtherRequests = 2
	// A model is warned after this many steps in a rut, and its turn fails after rutLimit.
	rutWarning = 20
	rutLimit   = rutWarning + 3
)

// Speaking says that the model call of a step has written text.
func (m *Machine) Speaking(step int) {
	if view := &m.log.View; view.Thinking && view.Steps == step {
		if m.calling {
			m.endModelPause()
		}
		if !view.Speaking {
			m.log.Write(journal.Fact{Speaking: true})
		}
	}
}

// endModelPause leaves one for the archive, which the call may have met since it spoke.
func (m *Machine) endModelPause() {
	if slices.ContainsFunc(m.log.View.Pauses(), func(w journal.Wait) bool { return w.IsOwn() && w.Key == agents.PauseModel }) {
		m.log.EndPauses("")
	}
}

// ModelEnded reports the end of the model call in flight. The machine retries it with timers, and not
// through an activity's retry policy, so that a turn stopped between two attempts still has the text so far.
func (m *Machine) ModelEnded(result ModelResult) {
	presented := m.presented
	m.calling, m.presented = false, nil
	view, trying := &m.log.View, &m.log.Trying
	m.write(result.Facts)
	for _, brief := range result.Briefs {
		m.tell(agents.ContextSource, brief)
	}
	m.remindOfTasks(result.Facts)
	switch result.End {
	case ModelPrepared:
		if !result.PermitUsed {
			m.permit = cmp.Or(m.permit, presented)
		}
	case ModelQueued:
		m.queue(result)
	case ModelWaits:
		m.log.EndPauses("")
		id := journal.WaitID(m.scope.ID, journal.SignIn, journal.CallID(view.At.Turn, view.Steps, 0), view.SignIns+1)
		m.open(journal.Wait{ID: id, Prompt: *result.SignIn})
	case ModelReplied:
		m.replied(result)
	case ModelFailed:
		trying.Attempts++
		// Only format 1 has usage here. Later ones journal each attempt's at once.
		trying.Partial.Usage = trying.Partial.Usage.Add(result.Usage)
		if result.HasText {
			trying.Partial.Said, trying.Partial.HasText = result.Said, true
		}
		m.modelFailed(result)
	}
}

func (m *Machine) replied(result ModelResult) {
	view, reply := &m.log.View, result.Reply
	reply.Usage = reply.Usage.Add(m.log.Trying.Partial.Usage)
	// Whatever the model said before it used a tool is no answer.
	reply.Blank = reply.Blank && (len(view.Made) > 0 || view.Forgot || view.Resumes > 0)
	if reply.Blank && (reply.Last || view.Blanks >= furtherRequests) {
		reply.Stop, reply.Said, reply.HasText = agents.StopEmptyReply, journal.Inline(journal.Said{}), false
	}
	m.log.EndPauses("")
	m.log.Write(journal.Fact{Reply: &reply})
	switch {
	case m.stopping || reply.Stop != "":
	case result.Feedback != nil:
		m.tell(agents.ContextFeedback, *result.Feedback)
	case reply.Blank:
		m.urge("Your reply was empty. Give your answer.")
	case reply.Truncated && !reply.Last && view.Truncations <= furtherRequests:
		m.urge("Your reply was cut off at the output token limit. Give a shorter one.")
	}
}

func (m *Machine) modelFailed(result ModelResult) {
	failure, trying := result.Failure, &m.log.Trying
	switch {
	case m.stopping:
	case failure == nil:
		// Something other than this turn cancelled the call, such as a worker that is stopping.
		trying.RetryAt = m.log.Now
	case !failure.Retryable || failure.Code == agents.CodeCompletionContextTooLarge || !m.planRetry(result):
		// A fault of the runtime's own is worth retrying here, but sending the message again would not mend it.
		failure.Retryable = failure.Retryable && failure.Code != agents.CodeTurnFailed
		last := trying.Partial
		last.Failure = failure
		m.log.BreakOff(last)
	}
}

// planRetry reports whether the model call is to be made again.
func (m *Machine) planRetry(result ModelResult) (again bool) {
	if m.log.Format == format.One {
		return m.planRetryInFormatOne(result)
	}
	trying := &m.log.Trying
	if result.Outage == "" {
		if trying.Costly++; trying.Costly == costlyAttempts {
			return false
		}
	}
	met := outage{key: cmp.Or(result.Outage, agents.PauseModel), failure: *result.Failure, patience: result.Patience}
	trying.RetryAt, again = m.nextAttempt(m.pause("", met), result.RetryAfter)
	return again
}

// planRetryInFormatOne is what the histories of that format hold: five attempts, each after a notice.
func (m *Machine) planRetryInFormatOne(result ModelResult) (again bool) {
	trying := &m.log.Trying
	if trying.Attempts >= costlyAttempts {
		return false
	}
	pause := min(max(result.RetryAfter, firstBackoff<<(trying.Attempts-1)), 2*time.Minute)
	trying.RetryAt = m.log.Now.Add(pause)
	m.log.Write(journal.Fact{Notice: &journal.Notice{
		Level: agents.LevelWarning, Source: "model",
		Message: fmt.Sprintf("The model call failed and is tried again in %v: %s", pause, limits.Clip(result.Failure.Message, limits.KiB)),
		Details: map[string]string{"code": string(result.Failure.Code)},
	}})
	return true
}

// step begins the next model call, unless the model is in a rut that it was warned of.
func (m *Machine) step() {
	if steps := m.log.View.Rut.Steps; m.log.Format >= format.Two && steps >= rutLimit {
		message := fmt.Sprintf("the model made the same call and had the same result %d times in a row, and was stopped", steps)
		m.finish(&journal.Outcome{Kind: journal.Failed, Failure: &agents.Failure{Code: agents.CodeRepeatedToolCall, Message: message}})
		return
	} else if m.log.Format >= format.Two && steps == rutWarning && m.log.View.UsedTools {
		m.urge(fmt.Sprintf("You have made the same call %d times in a row, and had the same result each time. Do something else or give your answer, or you will be stopped.", steps))
	}
	m.log.Write(journal.Fact{Step: true})
	m.callModel()
}

func (m *Machine) urge(text string) {
	m.tell(agents.ContextFeedback, agents.Context{Source: "perdure", Text: text})
}

func (m *Machine) tell(kind agents.ContextKind, context agents.Context) {
	at := m.log.Tail.Next()
	info := agents.EntryInfo{ID: journal.EntryID(at, 0), TurnID: journal.TurnID(at.Turn)}
	if m.log.Format >= format.Two {
		info.At = m.log.Now
	}
	entry := journal.Body[json.RawMessage](journal.Inline(journal.ContextEntry(info, kind, context)))
	m.log.Write(journal.Fact{Entry: &entry})
}

func (m *Machine) retryModel() {
	switch view := &m.log.View; {
	case m.calling, m.awaitsPermit():
	case m.log.Now.Before(m.log.Trying.RetryAt):
		m.retryAt(m.log.Trying.RetryAt)
	case view.Unread+len(view.Found) > 0 && len(view.Pauses()) > 0:
		m.log.Write(journal.Fact{Reread: true})
		fallthrough
	default:
		m.callModel()
	}
}

func (m *Machine) callModel() {
	m.calling, m.presented, m.permit, m.log.Trying.Queued = true, m.permit, nil, time.Time{}
	view := &m.log.View
	reserved, reservedCost := m.reserved()
	bill := journal.Bill{}.Add(view.Models...)
	m.ready.Model = &ModelCall{
		Scope: m.scope, Tail: m.log.Tail.Clone(), Memory: m.log.Memory,
		Turn: view.At.Turn, Resumes: view.Resumes, Step: view.Steps, Attempt: m.log.Trying.Attempts + 1, Spent: view.Usage.Total(), Reserved: reserved,
		Briefed: view.Briefed, Compacted: view.Compacted, SignedIn: view.SignIns > 0, Permit: m.presented,
		SpentCost: bill.Cost, ReservedCost: reservedCost, Unpriced: view.Unpriced,
	}
}
