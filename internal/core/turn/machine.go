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
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
)

// stopGrace is how long a stopped turn waits for its calls to say how they
// ended. It covers a heartbeat, which is how most servers deliver a cancellation.
const stopGrace = 3 * time.Second

// subagentGrace is longer, since a subagent gives its own calls theirs first.
const subagentGrace = 10 * time.Second

// A Machine runs one segment of a turn.
type Machine struct {
	scope journal.Scope
	log   journal.Writer
	began journal.Position
	ready Ready

	inbox    []Delivery
	reported Standing
	calling  bool
	sealing  bool
	// hooking says that a worker may be changing the hooks' states.
	hooking bool
	overdue map[string]*overdue
	// checked is the verdict on the first delivery in the inbox.
	checking bool
	checked  *Checked

	// launching counts the workflows whose start is not yet confirmed.
	launching int
	recalled  bool
	relayed   journal.Relayed
	// recalledTasks holds the tasks that were told to stop, and lapsing the waits whose timeout is on its way through the session.
	recalledTasks, lapsing map[string]bool
	// inherited holds the calls that an earlier segment launched.
	inherited []string

	// inquiring and cleared are a subagent's, and released holds the holds that a root has told its subagents to end.
	inquiring bool
	cleared   []string
	released  map[string]bool

	// permit is for the next attempt at the model call, and presented is that of the one in flight. asked says that this segment has asked for one.
	permit, presented *limiter.Permit
	asked             bool

	handBack bool
	stopping bool
	graceEnd time.Time
	// leaving says that the segment is of an earlier format than its worker.
	leaving       bool
	accountsDue   time.Time
	accountsTaken bool
}

// Ready is what the driver must do next. The batch is recorded first, in the
// same transaction as the rest.
type Ready struct {
	Batch   journal.Batch
	Model   *ModelCall
	Tools   []ToolCall
	Hook    *HookCall
	Judge   *Judging
	Check   *AnswerCheck
	Overdue []Overdue
	Inquiry *Inquiry
	// Collections are of workflows that an earlier segment launched.
	Collections []Collection
	// Seal holds whole pages to write to the archive.
	Seal     []journal.Item
	Progress *Progress
	// The driver carries these out one after another, in the order asked for, and all before the segment ends.
	Launches []Launch
	Recall   []string
	Passes   []Pass
	Relay    *Relay
	News     journal.News
	// Wake is when to call Ready again if nothing happens before; zero means never.
	Wake time.Time
	// Retries says that Wake is the time of a further attempt.
	Retries bool
	// Done ends the segment.
	Done *Checkpoint
}

// New returns the machine for a segment.
func New(segment Segment, n format.Number) *Machine {
	m := &Machine{
		scope:         segment.Scope,
		log:           journal.Writer{State: segment.Clone(), Scope: segment.Scope, Format: n},
		released:      map[string]bool{},
		overdue:       map[string]*overdue{},
		stopping:      segment.Stopping,
		began:         segment.View.At,
		reported:      ProgressOf(&segment.View).Standing,
		relayed:       journal.Relayed{Idle: segment.View.Idle(), Dormant: segment.View.Dormant()},
		recalledTasks: map[string]bool{},
		lapsing:       map[string]bool{},
	}
	launched := segment.View.In(journal.Launched)
	for _, call := range launched {
		m.inherited = append(m.inherited, call.ID)
	}
	m.collect(launched, false)
	for i := range m.ready.Collections {
		m.ready.Collections[i].Patient = n >= format.Two && launched[i].Spawn != nil
	}
	return m
}

// Tick gives the time of all that is reported and decided until the next Tick.
func (m *Machine) Tick(now time.Time) { m.log.Now = now.UTC() }

// View returns the turn's state. The caller must not change it.
func (m *Machine) View() *journal.View { return &m.log.View }

// Full says that the workflow's history is long enough to end the segment.
func (m *Machine) Full() {
	// A segment that has done nothing yet would only be followed by another.
	m.handBack = m.handBack || m.began != m.log.View.At
}

// Leave hands the turn back as soon as nothing is in flight, for a segment of a later format to go on with.
func (m *Machine) Leave() { m.handBack, m.leaving = true, true }

// Stop interrupts the turn. The driver cancels the calls in flight, and still
// reports how each ends.
func (m *Machine) Stop() { m.stopping = true }

// Sealed says that the archive holds everything before a position.
func (m *Machine) Sealed(before journal.Position) {
	m.sealing = false
	m.log.Tail.Merge(before, nil)
}

// Ready decides what follows from all that was reported.
func (m *Machine) Ready() Ready {
	switch {
	case m.stopping:
		m.windDown()
	case m.log.View.Failure != nil:
		m.fail()
	default:
		m.advance()
	}
	if m.ready.Done == nil {
		m.runHooks()
		m.watchTime()
		m.watchSleeps()
		m.seal()
		m.report()
	}
	ready := m.ready
	ready.Batch, ready.News = m.log.Flush(), m.log.News()
	ready.Relay = m.relay(ready.Batch.Items)
	m.ready, m.cleared = Ready{}, nil
	return ready
}

// fail leaves running tools to finish, as their true outcome matters more than
// haste. Launched workflows could take days, so they are stopped.
func (m *Machine) fail() {
	view := &m.log.View
	m.log.DropUnstarted()
	m.recall()
	if launched := view.In(journal.Launched); len(launched) > 0 && !m.callsMayReport() {
		for _, call := range launched {
			m.log.End(journal.Uncertain(call.ID, "the turn failed while the tool was running."))
		}
	}
	if len(view.Open) == 0 {
		m.finish(&journal.Outcome{Kind: journal.Failed, Failure: view.Failure})
	}
}

func (m *Machine) advance() {
	view := &m.log.View
	m.keepTime()
	m.take()
	m.expire()
	m.share()
	m.release()
	m.triage()

	m.stopTasks()
	m.rouse()
	switch {
	case !view.Thinking && !view.OwesStep() && len(view.Open) == 0:
		if len(m.inbox) == 0 {
			m.finish(&journal.Outcome{Kind: journal.Completed, StopReason: stopReason(view)})
		}
		return
	case m.log.Tail.Backlogged():
		return
	case m.handBack && m.atRest():
		m.finish(nil)
	case m.hooking && len(view.Tasks()) > 0:
		// The model's hooks start from the states that these leave.
	case view.OwesStep():
		m.step()
	case view.Thinking && !view.AwaitsSignIn():
		m.retryModel()
	}
	if m.ready.Done == nil {
		m.judge()
		m.runTools()
	}
}

// atRest reports whether another segment could go on from here.
func (m *Machine) atRest() bool {
	view := &m.log.View
	if (m.checking || len(m.overdue) > 0) && m.began == view.At && !m.leaving {
		// The next would begin the same check and be asked back as well, for ever.
		return false
	}
	// Format 1 does not carry a model call's attempts from one segment to the next.
	between := !view.Thinking || view.AwaitsSignIn() || (!m.calling && (m.leaving || m.log.Format >= format.Two))
	return between && len(view.In(journal.Running, journal.Hooking)) == 0 && m.launching == 0 && !m.hooking
}

func stopReason(view *journal.View) agents.StopReason {
	switch {
	case view.Stop != "":
		return view.Stop
	case view.Truncations > 0:
		return agents.StopOutputLimit
	case view.UsedTools:
		return agents.StopIterationLimit
	}
	return ""
}

func (m *Machine) windDown() {
	m.log.DropUnstarted()
	m.recall()
	if (m.calling || len(m.log.View.Open) > 0) && m.callsMayReport() {
		return
	}
	m.log.Settle(m.log.Trying.Partial)
	m.finish(&journal.Outcome{Kind: journal.Interrupted})
}

// callsMayReport reports whether calls that were told to stop may still say how they ended.
func (m *Machine) callsMayReport() bool {
	inGrace, awaitsSubagents := m.inGrace(), m.awaitsSubagents()
	return inGrace || awaitsSubagents
}

func (m *Machine) inGrace() bool {
	if m.graceEnd.IsZero() {
		m.graceEnd = m.log.Now.Add(stopGrace)
	}
	if !m.log.Now.Before(m.graceEnd) {
		return false
	}
	m.wakeAt(m.graceEnd)
	return true
}

func (m *Machine) finish(outcome *journal.Outcome) {
	m.ready.Done = &Checkpoint{State: m.log.Clone(), Outcome: outcome, Doubts: m.log.Unwritten}
}

// Orphan ends the last page of a finished segment whose session is gone. It
// returns the marker to record and the state to seal.
func (m *Machine) Orphan() (journal.Batch, journal.State) {
	m.log.Write(journal.Fact{Break: true})
	return m.log.Flush(), m.log.Clone()
}

func (m *Machine) report() {
	if progress := ProgressOf(&m.log.View); progress.Standing != m.reported {
		m.reported, progress.Waits = progress.Standing, Listed(&m.log.View, m.scope.ID)
		m.ready.Progress = &progress
	}
}

func (m *Machine) seal() {
	// The ledger is written from pages, and this one could stay open for weeks.
	if view := &m.log.View; m.log.Format >= format.Two && (view.Blocked() || view.Dormant()) && m.log.Tail.OwesLines(&m.scope) {
		m.log.Write(journal.Fact{Break: true})
	}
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
		m.ready.Wake, m.ready.Retries = t, false
	}
}

func (m *Machine) retryAt(t time.Time) {
	m.wakeAt(t)
	m.ready.Retries = m.ready.Retries || t.Equal(m.ready.Wake)
}
