// Package turn is the logic of a turn, as a pure state machine: call the model,
// ask about and run its tools, and repeat until a reply asks for none.
//
// A driver reports what happened through the Machine's methods, then carries
// out what Ready returns. The machine does no I/O and reads no clock.
package turn

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
)

// stopGrace is how long a stopped turn waits for its calls to say how they
// ended. It covers a heartbeat, which is how most servers deliver a cancellation.
const stopGrace = 3 * time.Second

// A Machine runs one segment of a turn.
type Machine struct {
	scope journal.Scope
	log   journal.Writer
	began journal.Position
	ready Ready

	inbox    []Delivery
	reported Standing
	model    modelCall
	sealing  bool

	handBack bool
	stopping bool
	graceEnd time.Time
}

// Ready is what the driver must do next. The batch is recorded first, in the
// same transaction as the rest.
type Ready struct {
	Batch journal.Batch
	Model *ModelCall
	Tools []ToolCall
	// Seal holds whole pages to write to the archive.
	Seal     []journal.Item
	Progress *Progress
	// Wake is when to call Ready again if nothing happens before; zero means never.
	Wake time.Time
	// Done ends the segment.
	Done *Checkpoint
}

// New returns the machine for a segment.
func New(segment Segment) *Machine {
	return &Machine{
		scope:    segment.Scope,
		log:      journal.Writer{State: segment.Clone()},
		began:    segment.View.At,
		reported: ProgressOf(&segment.View).Standing,
	}
}

// View returns the turn's state. The caller must not change it.
func (m *Machine) View() *journal.View { return &m.log.View }

// Forward queues requests from the session.
func (m *Machine) Forward(forward Forward) {
	m.inbox = append(m.inbox, forward.Deliveries...)
	m.handBack = m.handBack || forward.HandBack
}

// Full says that the workflow's history is long enough to end the segment.
func (m *Machine) Full() {
	// A segment that has done nothing yet would only be followed by another.
	m.handBack = m.handBack || m.began != m.log.View.At
}

// Stop interrupts the turn. The driver cancels the calls in flight, and still
// reports how each ends.
func (m *Machine) Stop() { m.stopping = true }

// Sealed says that the archive holds everything before a position.
func (m *Machine) Sealed(before journal.Position) {
	m.sealing = false
	m.log.Tail.Merge(before, nil)
}

// Ready decides what follows from all that was reported.
func (m *Machine) Ready(now time.Time) Ready {
	if m.stopping {
		m.windDown(now)
	} else {
		m.advance(now)
	}
	if m.ready.Done == nil {
		m.report()
		m.seal()
	}
	ready := m.ready
	ready.Batch = m.log.Flush()
	m.ready = Ready{}
	return ready
}

func (m *Machine) advance(now time.Time) {
	view := &m.log.View
	if view.Failure != nil {
		// Running tools are left to finish: their true outcome matters more than haste.
		m.log.DropUnstarted()
		if len(view.Open) == 0 {
			m.finish(&journal.Outcome{Kind: journal.Failed, Failure: view.Failure})
		}
		return
	}
	// A workflow cannot tell when an answer was sent, so after an outage the deadline wins.
	m.expire(now)
	m.take()
	m.triage(now)

	between := !view.Thinking && len(view.Open) == 0
	switch {
	case between && view.Unread == 0 && (!view.UsedTools || view.LastStep):
		if len(m.inbox) == 0 {
			m.finish(&journal.Outcome{Kind: journal.Completed, StopReason: stopReason(view)})
		}
	case m.log.Tail.Backlogged():
	case m.handBack && !view.Thinking && len(view.In(journal.Running)) == 0:
		m.finish(nil)
	case between:
		m.log.Write(journal.Fact{Step: true})
		m.model = modelCall{}
		m.callModel()
	case view.Thinking:
		m.retryModel(now)
	default:
		m.runTools()
	}
}

func stopReason(view *journal.View) agents.StopReason {
	switch {
	case view.Truncations > 0:
		return agents.StopOutputLimit
	case view.UsedTools:
		return agents.StopIterationLimit
	}
	return ""
}

func (m *Machine) take() {
	for len(m.inbox) > 0 && !m.log.Tail.Backlogged() {
		delivery := m.inbox[0]
		m.inbox = m.inbox[1:]
		switch {
		case delivery.Number <= m.log.View.Taken:
		case delivery.Input != nil:
			m.log.Deliver(delivery.Number, journal.Fact{Input: delivery.Input})
		case delivery.Answer != nil:
			m.answer(delivery.Number, delivery.Answer)
		case delivery.Notice != nil:
			m.log.Deliver(delivery.Number, journal.Fact{Notice: delivery.Notice})
		}
	}
}

func (m *Machine) windDown(now time.Time) {
	if m.graceEnd.IsZero() {
		m.graceEnd = now.Add(stopGrace)
	}
	m.log.DropUnstarted()
	if (m.model.inFlight || len(m.log.View.Open) > 0) && now.Before(m.graceEnd) {
		m.wakeAt(m.graceEnd)
		return
	}
	m.log.Settle(m.model.partial)
	m.finish(&journal.Outcome{Kind: journal.Interrupted})
}

func (m *Machine) finish(outcome *journal.Outcome) {
	m.ready.Done = &Checkpoint{State: m.log.Clone(), Outcome: outcome}
}

// Orphan ends the last page of a finished segment whose session is gone. It
// returns the marker to record and the state to seal.
func (m *Machine) Orphan() (journal.Batch, journal.State) {
	m.log.Write(journal.Fact{Break: true})
	return m.log.Flush(), m.log.Clone()
}

func (m *Machine) report() {
	if progress := ProgressOf(&m.log.View); progress.Standing != m.reported {
		m.reported = progress.Standing
		m.ready.Progress = &progress
	}
}

func (m *Machine) seal() {
	// Pages of earlier turns are the session's to seal, unless they hold this one up.
	pages := m.log.Tail.Whole()
	own := slices.ContainsFunc(pages, func(item journal.Item) bool { return item.Break })
	if !m.sealing && len(pages) > 0 && (own || m.log.Tail.Backlogged()) {
		m.sealing = true
		m.ready.Seal = pages
	}
}

func (m *Machine) wakeAt(t time.Time) {
	if m.ready.Wake.IsZero() || t.Before(m.ready.Wake) {
		m.ready.Wake = t
	}
}
