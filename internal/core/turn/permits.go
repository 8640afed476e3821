package turn

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
)

const (
	// queueShown is how long a model call waits for its permit before that shows as a pause.
	queueShown = 5 * time.Second
	// askAgain is for a limiter that has lost the request, or had no room for it.
	askAgain = 10 * time.Minute
)

// Permitted takes a permit, which may overtake the end of the attempt that asked for it.
func (m *Machine) Permitted(permit limiter.Permit) { m.permit = &permit }

func (m *Machine) queue(result ModelResult) {
	if m.log.Trying.Queued, m.asked = m.log.Now, true; result.Failure != nil {
		m.log.Trying.Attempts++ // it waits for a fallback
	}
}

// awaitsPermit is false in a segment that has not asked itself, since permits go to the one that did.
func (m *Machine) awaitsPermit() bool {
	queued, now := m.log.Trying.Queued, m.log.Now
	pauses := m.log.View.Where(func(w *journal.Wait) bool { return w.IsOwn() && w.Kind == journal.Pause && w.Call == "" })
	if queued.IsZero() || !m.asked || m.permit != nil || !now.Before(queued.Add(askAgain)) {
		if m.permit != nil && slices.ContainsFunc(pauses, func(w journal.Wait) bool { return w.Key == agents.PauseLimit }) {
			m.log.EndPauses("")
		}
		return false
	}
	if now.Before(queued.Add(queueShown)) {
		m.wakeAt(queued.Add(queueShown))
		return true
	} else if len(pauses) == 0 {
		m.pause("", outage{key: agents.PauseLimit, failure: agents.Failure{Code: agents.CodeCompletionRateLimited, Message: "the model call waits its turn under the model's limit", Retryable: true}})
	}
	m.wakeAt(queued.Add(askAgain))
	return true
}
