package session

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// segment is what the session knows of the workflow that runs the active turn.
type segment struct {
	workflowID string
	format     format.Number
	started    bool
	progress   turn.Progress
	// sent is the number of the last delivery forwarded.
	sent int
	// joined holds the keys that the segment took, until it hands the journal back.
	joined    map[string]*journal.KeyUse
	askedBack bool
	cancelled bool
}

// An Outgoing is a request on its way to the active turn.
type Outgoing struct {
	turn.Delivery
	// Mode, RequestID and Traceparent are a message's.
	Mode        signals.Mode `json:"mode,omitempty"`
	RequestID   string       `json:"request_id,omitempty"`
	Traceparent string       `json:"traceparent,omitempty"`
	Bytes       int          `json:"bytes,omitempty"`
}

// request returns a message or an event as it was before it was posted.
func (o Outgoing) request() Request {
	if event := o.Arrival; event != nil {
		return Request{Message: journal.Body[agents.Message]{Hash: event.Told}, Key: event.Key, RequestID: o.RequestID, Event: event, Admitted: true}
	}
	return Request{Message: o.Input.Message, Key: o.Input.Key, By: o.Input.By, Mode: o.Mode, RequestID: o.RequestID, Traceparent: o.Traceparent, Admitted: true}
}

func (o Outgoing) bytes() int { return o.Bytes }

// SegmentStarted says that the segment's workflow exists and can be signalled.
func (m *Machine) SegmentStarted() { m.segment.started = true }

// Progress takes a report from a segment. One that was overtaken changes nothing.
func (m *Machine) Progress(progress turn.Progress) {
	if s := m.segment; s != nil && progress.At.Turn == m.activeTurn() && s.progress.At.Before(progress.At) {
		s.progress = progress
		m.acknowledge(min(progress.Taken, s.sent), progress.Overflowed)
	}
}

// SegmentEnded takes the journal back from the segment.
func (m *Machine) SegmentEnded(now time.Time, checkpoint turn.Checkpoint) {
	m.acknowledge(checkpoint.View.Taken, checkpoint.View.Overflowed)
	m.segment, m.worked = nil, true
	m.log.Resume(checkpoint.State)
	m.log.Doubt(checkpoint.Doubts...)
	if checkpoint.Outcome != nil {
		m.endTurn(now, *checkpoint.Outcome)
	}
}

// SegmentLost takes back what a segment had journalled when it was ended from outside. That interrupts its turn.
func (m *Machine) SegmentLost(now time.Time, state journal.State) {
	m.SegmentEnded(now, turn.Checkpoint{State: state})
	if m.windingUp = m.hasSubagents(); !m.windingUp {
		m.endTurn(now, journal.Outcome{Kind: journal.Interrupted})
	}
}

// hasSubagents reports whether the turn can end only in a segment, which waits for their accounts.
func (m *Machine) hasSubagents() bool {
	return m.log.Format >= format.Two && len(turn.Subagents(&m.log.View)) > 0
}

func (m *Machine) standing() turn.Standing {
	if m.segment != nil {
		return m.segment.progress.Standing
	}
	return turn.ProgressOf(m.log.Current()).Standing
}

// Waits returns those that lists show.
func (m *Machine) Waits() []agents.Wait {
	if m.segment != nil {
		return m.segment.progress.Waits
	}
	return turn.Listed(m.log.Current(), m.session.ID)
}

// Activity returns the active turn, or 0, and what the session waits for.
func (m *Machine) Activity() (int, turn.Standing) { return m.activeTurn(), m.standing() }

// post hands a request to the journal's writer.
func (m *Machine) post(outgoing Outgoing) {
	switch act := outgoing.Act(); {
	case m.closed:
	case m.log.View.Active(), act != nil && act.Doubts && m.log.Ahead.Wait(act.Callback) != nil:
		m.Deliveries++
		outgoing.Number, outgoing.Bytes = m.Deliveries, journal.Size(outgoing.Delivery)
		m.Outbox = append(m.Outbox, outgoing)
	case act != nil:
		m.log.Write(journal.Fact{Refusal: act.NotOpen()})
	case outgoing.Arrival != nil:
		m.receive(outgoing)
	case outgoing.Notice != nil:
		m.log.Write(journal.Fact{Notice: outgoing.Notice})
	case outgoing.Relay != nil:
		m.log.Doubt(outgoing.Relay.Doubts...)
	}
}

func (m *Machine) acknowledge(taken int, overflowed []int) {
	for len(m.Outbox) > 0 && m.Outbox[0].Number <= taken {
		if outgoing := m.Outbox[0]; outgoing.Input != nil {
			if key := outgoing.Input.Key; key != "" {
				m.segment.joined[key] = &journal.KeyUse{Turn: m.activeTurn(), Digest: outgoing.Input.Message.Digest()}
			}
			m.reply(signals.MessageSignal, outgoing.RequestID, journal.Receipt{Verdict: journal.Joined, Turn: m.activeTurn()})
		} else if outgoing.Arrival != nil {
			m.acknowledgeEvent(outgoing, slices.Contains(overflowed, outgoing.Number))
		}
		m.Outbox = m.Outbox[1:]
	}
}

func (m *Machine) startSegment() {
	m.Segments++
	progress := turn.ProgressOf(&m.log.View)
	progress.Waits = m.Waits()
	start := &turn.Segment{Scope: m.turnScope(), Number: m.Segments, Stopping: m.stopping(), State: m.log.Clone()}
	m.segment = &segment{workflowID: start.WorkflowID(), format: m.log.Format, progress: progress, joined: map[string]*journal.KeyUse{}}
	m.ready.Start = start
}

// forward sends one batch at a time, because signals between workflows can overtake each other.
func (m *Machine) forward() {
	s := m.segment
	if !s.started || s.cancelled {
		return
	}
	var forward turn.Forward
	if len(m.Outbox) > 0 && m.Outbox[0].Number > s.sent {
		for _, outgoing := range m.Outbox {
			if outgoing.Needs() > s.format && s.format < m.log.Format {
				break // it waits for the next segment, as this one has been asked back
			}
			forward.Deliveries, s.sent = append(forward.Deliveries, outgoing.Delivery), outgoing.Number
		}
	}
	// Even with signals waiting: a run that has had too many can no longer be told of progress.
	if m.full && !s.askedBack {
		forward.HandBack, s.askedBack = true, true
	}
	if forward.HandBack || len(forward.Deliveries) > 0 {
		m.ready.Forward = &forward
	}
}

func (m *Machine) stopping() bool { return len(m.stoppers) > 0 || m.ending != nil || m.windingUp }

// stop interrupts the active turn if that is wanted, and reports whether the turn ended.
func (m *Machine) stop(now time.Time) bool {
	switch s := m.segment; {
	case !m.stopping() || !m.log.View.Active(), s == nil && m.hasSubagents():
	case s == nil:
		m.endTurn(now, journal.Outcome{Kind: journal.Interrupted})
		return true
	case s.started && !s.cancelled:
		s.cancelled, m.ready.Cancel = true, true
	}
	return false
}

func (m *Machine) endTurn(now time.Time, outcome journal.Outcome) {
	number := m.activeTurn()
	receipt := journal.Receipt{Verdict: journal.Conflict, Reason: "the turn it is for had ended"}
	if outcome.Kind == journal.Interrupted {
		receipt = journal.Receipt{Verdict: journal.Stopped, Turn: number}
		switch {
		case m.ending != nil:
			outcome.Cause = m.ending.Cause
		case len(m.stoppers) > 0:
			outcome.Cause = agents.CauseInterrupted
		default:
			outcome.Cause = agents.CauseOperator
		}
	}
	m.log.Now = now.UTC()
	m.ready.Recall = append(m.ready.Recall, turn.Launched(&m.log.View)...)
	m.log.Settle(m.log.Trying.Partial)
	m.log.Write(journal.Fact{End: &outcome})
	m.reportEnd(outcome)
	if m.session.Subagent != nil && m.ending == nil {
		m.ending = &agents.Termination{Kind: agents.TerminationCompleted}
	}
	if m.ending == nil {
		m.log.Write(journal.Fact{Waiting: true})
	}
	m.log.CarryOver()
	if firing := m.log.View.Firing; firing != "" && m.log.Format >= format.Two {
		m.ready.Firings = append(m.ready.Firings, firing)
	}
	for _, stopper := range m.stoppers {
		m.reply(signals.InterruptSignal, stopper.RequestID, receipt)
	}
	m.stoppers, m.windingUp, m.IdleSince = nil, false, now

	// What the turn never took is decided again, ahead of what came later.
	var returned []Request
	untaken := m.Outbox
	m.Outbox = nil
	for _, outgoing := range untaken {
		if outgoing.Input != nil {
			request := outgoing.request()
			if request.Mode == signals.ModeSteer {
				request.TurnID = journal.TurnID(number)
			}
			returned = append(returned, request)
		} else {
			m.post(outgoing)
		}
	}
	m.Messages = append(returned, m.Messages...)
}
