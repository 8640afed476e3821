// Package session is the logic of a session, as a pure state machine: it orders
// requests, opens and ends turns, and gives every request exactly one effect.
//
// A driver reports what happened through the Machine's methods, then carries
// out what Ready returns. The machine does no I/O and reads no clock.
package session

import (
	"cmp"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// State is all that a session carries from one run of its workflow to the next.
// Readers decode it as a journal.Carried.
type State struct {
	// Format is that of the run that wrote the state. A worker that does not know it leaves the next run alone.
	Format  format.Number   `json:"version"`
	Session journal.Session `json:"session"`
	journal.State
	Queues
}

// Queues is the part of State that is not in the journal.
type Queues struct {
	// Segments counts the segments that the latest turn has had.
	Segments int `json:"segments,omitempty"`
	// Origin is the active turn's.
	Origin Origin `json:"origin,omitzero"`
	// Messages and Interrupts wait for a decision, in order.
	Messages   []Request           `json:"messages,omitempty"`
	Interrupts []signals.Interrupt `json:"interrupts,omitempty"`
	Resumes    []signals.Resume    `json:"resumes,omitempty" since:"2"`
	// Outbox holds what has yet to be journalled: by the active turn, or between turns once it has been checked. Deliveries numbers it.
	Outbox     []Outgoing `json:"outbox,omitempty"`
	Deliveries int        `json:"deliveries,omitempty"`
	// IdleSince is zero while there is work in progress.
	IdleSince time.Time `json:"idle_since,omitzero"`
}

// A Machine runs a session for one run of its workflow.
type Machine struct {
	session     journal.Session
	mostWaiting int
	linger      time.Duration
	log         journal.Writer
	Queues
	ready Ready

	// segment is nil while the session itself is the journal's writer.
	segment *segment
	// stoppers wait for the active turn to end.
	stoppers []signals.Interrupt
	// windingUp says that the active turn was ended from outside, and has yet to hear from its subagents.
	windingUp bool
	admitting bool
	// checking is the number of the delivery that a worker is looking at, and checked its verdict on the first in the outbox.
	checking int
	checked  *turn.Checked
	sealing  bool
	status   string
	// sleeps stands for the waits that lists show.
	sleeps string
	// cost is that which they show.
	cost     agents.Cost
	listedAt time.Time
	flushing bool

	announce bool
	worked   bool
	full     bool
	ending   *agents.Termination
	closed   bool
}

// Ready is what the driver must do next. The batch is recorded first, in the
// same transaction as the rest.
type Ready struct {
	Batch journal.Batch
	// Admit is a message to look up in the archive; Admitted takes the answer.
	Admit *Admission
	// Check is of an answer to a doubt between turns; Checked takes the verdict.
	Check *turn.AnswerCheck
	// Seal holds whole pages to write to the archive.
	Seal []journal.Item
	// Start, Forward and Cancel concern the active turn's segment.
	Start   *turn.Segment
	Forward *turn.Forward
	Cancel  bool
	// Recall names launched workflows to cancel. The run stays open until that is done, and News is on its way.
	Recall []string
	News   journal.News
	// Fates are those of the requests that left no item.
	Fates []turn.Fate
	// Ended holds the turns that have just ended.
	Ended []EndedTurn
	// Firings are the workflows to tell of that. The run stays open until they are told.
	Firings []string
	// Status is the value of the status attribute, if it has changed, or if Relist says that the waits or the cost have.
	Status string
	Relist bool
	// ActiveAt is the time that lists are to show with it.
	ActiveAt time.Time
	// Lingers says that a turn has ended, and that sealing and listing are put off.
	Lingers bool
	// Wake is when to call Ready again if nothing happens before; zero means never.
	Wake time.Time
	// RollOver ends this run and begins another. Done ends the session.
	RollOver *State
	Done     *agents.Termination
}

// Rules are what a run of a session keeps to.
type Rules struct {
	Format format.Number
	// MostWaiting bounds the messages that wait in a turn.
	MostWaiting int
	// Linger is how long after a turn its sealing and listing wait for another.
	Linger time.Duration
}

// Begin returns the machine of a new session. A fork begins with its original's doubts.
func Begin(session journal.Session, doubts []journal.Wait, rules Rules) *Machine {
	m := Resume(State{
		Session: session,
		State:   journal.State{Tail: journal.Tail{Start: journal.ChapterStart(1)}},
		Queues:  Queues{IdleSince: session.CreatedAt},
	}, rules)
	m.announce, m.status, m.log.Now = true, "", session.CreatedAt
	m.log.Write(journal.Fact{Waiting: true})
	m.log.Doubt(doubts...)
	if sub := session.Subagent; sub != nil {
		if start := journal.ChapterStart(1); sub.Context != "" {
			m.log.Memory.Restart = &journal.Restart{Context: journal.Body[journal.Context]{Hash: sub.Context}, Next: start, Page: start}
		}
		m.log.Write(journal.Fact{Input: &journal.Input{Message: journal.Body[agents.Message]{Hash: sub.Task}, Opens: true}})
		m.Origin = Origin{Began: session.CreatedAt, Traceparent: sub.Traceparent}
	}
	return m
}

// Resume returns the machine of a session that rolled over.
func Resume(state State, rules Rules) *Machine {
	log := journal.Writer{State: state.State, Scope: state.Session.Scope, Format: rules.Format}
	m := &Machine{session: state.Session, mostWaiting: rules.MostWaiting, linger: rules.Linger, log: log, Queues: state.Queues}
	if m.status, m.sleeps, m.cost = m.currentStatus(), m.standing().Sleeps, m.Cost(); state.Format < rules.Format {
		m.announce, m.status = true, ""
	}
	return m
}

// Upgrade moves a run to the current format. It rolls over soon, so that no open run needs the earlier one's logic.
func (m *Machine) Upgrade() {
	m.log.Format, m.announce, m.status, m.full = format.Current, true, "", true
}

// Session returns what was fixed at the session's start.
func (m *Machine) Session() *journal.Session { return &m.session }

// Termination returns how the session ended, or nil.
func (m *Machine) Termination() *agents.Termination {
	if !m.closed {
		return nil
	}
	return m.ending
}

// Conclusion returns what an ended subagent tells its parent, and nil for a root session.
func (m *Machine) Conclusion() *turn.Conclusion {
	if view := &m.log.View; m.session.Subagent != nil {
		return &turn.Conclusion{Outcome: *view.Outcome, Text: view.Text, Account: journal.Account{Usage: view.Usage, Models: view.Models, Doubts: view.Doubts()}}
	}
	return nil
}

// Query answers the record query.
func (m *Machine) Query(fetch journal.Fetcher) (signals.Record, error) {
	if m.segment != nil {
		return signals.Record{Ask: m.segment.workflowID}, nil
	}
	return m.log.View.Query(m.session.ID, fetch)
}

// Cancel ends the session.
func (m *Machine) Cancel() { m.end(agents.CauseCancelled) }

func (m *Machine) end(cause agents.Cause) {
	if m.ending == nil {
		m.ending = &agents.Termination{Kind: agents.TerminationCancelled, Cause: cause}
	}
}

// Full says that the workflow's history is long enough to roll over.
func (m *Machine) Full() {
	// A run that has done nothing yet would only be followed by another.
	m.full = m.full || m.worked
}

// Sealed says that the archive holds everything before a position.
func (m *Machine) Sealed(before journal.Position) {
	m.sealing = false
	m.log.Tail.Merge(before, nil)
}

// Ready decides what follows from all that was reported. Drained says that the driver holds
// no signal that it has not reported, and owes nothing: a run may close only then.
func (m *Machine) Ready(now time.Time, drained bool) Ready {
	m.log.Now = now.UTC()
	var rolling bool
	for moved := true; moved; moved = m.interrupt() || m.stop(now) || m.settle() || m.resume() || m.decide(rolling) {
		m.enforceLimits(now, drained)
		drained = drained && len(m.ready.Recall)+len(m.ready.Firings) == 0 && !m.log.HasNews()
		rolling = m.full && drained && m.ending == nil
	}
	switch {
	case m.segment != nil:
		m.forward()
	case m.stopping() && m.log.View.Active():
		m.startSegment()
	case m.ending != nil:
		m.close(drained)
	case rolling && !m.admitting && !m.oversized():
		m.ready.RollOver = &State{Format: m.log.Format, Session: m.session, State: m.log.Clone(), Queues: m.Queues}
	case m.log.View.Active() && (!rolling || !m.admitting):
		m.startSegment()
	}
	m.watchLimits(now)
	m.publish(now)

	ready := m.ready
	ready.Batch, ready.News = m.log.Flush(), m.log.News()
	if m.announce {
		ready.Batch.Session = &m.session
	}
	m.ready, m.announce = Ready{}, false
	return ready
}

func (m *Machine) close(drained bool) {
	if !m.closed {
		m.closed = true
		m.log.Close(m.ending)
	}
	if drained && len(m.log.Tail.Items) == 0 {
		m.ready.Done = m.ending
	}
}

// Cost returns what lists show. Format 1 had none.
func (m *Machine) Cost() agents.Cost {
	if m.log.Format == format.One {
		return agents.Cost{}
	}
	return m.log.Memory.Cost()
}

func (m *Machine) currentStatus() string {
	switch standing, active := m.standing(), m.log.View.Active(); {
	case m.closed:
		return string(agents.SessionTerminated)
	case active && (standing.Blocked || standing.Asks):
		return signals.StatusBlocked
	case active && standing.Pauses != "":
		return signals.StatusPaused
	case active:
		return cmp.Or(standing.Dormant, string(agents.SessionRunning))
	case standing.Asks:
		return signals.StatusDoubt
	case m.Failure() != nil && m.log.Format >= format.Two:
		return signals.StatusFailed
	}
	return string(agents.SessionWaiting)
}

// activeTurn returns the number of the active turn, or 0.
func (m *Machine) activeTurn() int {
	if !m.log.View.Active() {
		return 0
	}
	return m.log.View.At.Turn
}
