package session

import (
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/ids"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// segment is what the session knows of the workflow that runs the active turn.
type segment struct {
	workflowID string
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

func (o Outgoing) bytes() int { return o.Bytes }

// SegmentStarted says that the segment's workflow exists and can be signalled.
func (m *Machine) SegmentStarted() { m.segment.started = true }

// Progress takes a report from a segment. One that was overtaken changes nothing.
func (m *Machine) Progress(progress turn.Progress) {
	if s := m.segment; s != nil && progress.At.Turn == m.activeTurn() && s.progress.At.Before(progress.At) {
		s.progress = progress
		m.acknowledge(min(progress.Taken, s.sent))
	}
}

// SegmentEnded takes the journal back from the segment.
func (m *Machine) SegmentEnded(now time.Time, checkpoint turn.Checkpoint) {
	m.acknowledge(checkpoint.View.Taken)
	m.segment, m.worked = nil, true
	m.log.Resume(checkpoint.State)
	if checkpoint.Outcome != nil {
		m.endTurn(now, *checkpoint.Outcome)
	}
}

func (m *Machine) standing() turn.Standing {
	if m.segment != nil {
		return m.segment.progress.Standing
	}
	return turn.ProgressOf(&m.log.View).Standing
}

// Activity returns the active turn, or 0, and its open callbacks as an operator is shown them.
func (m *Machine) Activity() (turn int, questions string) {
	return m.activeTurn(), m.standing().Questions
}

// post hands a request to the journal's writer.
func (m *Machine) post(outgoing Outgoing) {
	switch {
	case m.closed:
	case m.log.View.Active():
		m.Deliveries++
		outgoing.Number, outgoing.Bytes = m.Deliveries, journal.Size(outgoing.Delivery)
		m.Outbox = append(m.Outbox, outgoing)
	case outgoing.NotOpen() != nil:
		m.log.Write(journal.Fact{Refusal: outgoing.NotOpen()})
	case outgoing.Notice != nil:
		m.log.Write(journal.Fact{Notice: outgoing.Notice})
	}
}

func (m *Machine) acknowledge(taken int) {
	for len(m.Outbox) > 0 && m.Outbox[0].Number <= taken {
		if outgoing := m.Outbox[0]; outgoing.Input != nil {
			if key := outgoing.Input.Key; key != "" {
				m.segment.joined[key] = &journal.KeyUse{Turn: m.activeTurn(), Digest: outgoing.Input.Message.Digest()}
			}
			m.reply(signals.MessageSignal, outgoing.RequestID, journal.Receipt{Verdict: journal.Joined, Turn: m.activeTurn()})
		}
		m.Outbox = m.Outbox[1:]
	}
}

func (m *Machine) startSegment() {
	m.Segments++
	start := &turn.Segment{Scope: m.turnScope(), Number: m.Segments, State: m.log.Clone()}
	m.segment = &segment{workflowID: start.WorkflowID(), progress: turn.ProgressOf(&start.View), joined: map[string]*journal.KeyUse{}}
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

func (m *Machine) stopping() bool { return len(m.stoppers) > 0 || m.ending != nil }

// stop interrupts the active turn if that is wanted, and reports whether the turn ended.
func (m *Machine) stop(now time.Time) bool {
	switch s := m.segment; {
	case !m.stopping() || !m.log.View.Active():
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
	m.log.Settle(journal.Reply{})
	m.log.Write(journal.Fact{End: &outcome})
	m.reportEnd(outcome)
	if m.session.Subagent != nil && m.ending == nil {
		m.ending = &agents.Termination{Kind: agents.TerminationCompleted}
	}
	if m.ending == nil {
		m.log.Write(journal.Fact{Waiting: true})
	}
	for _, stopper := range m.stoppers {
		m.reply(signals.InterruptSignal, stopper.RequestID, receipt)
	}
	m.stoppers, m.IdleSince = nil, now

	// What the turn never took is decided again, ahead of what came later.
	var returned []Request
	for _, outgoing := range m.Outbox {
		if input := outgoing.Input; input != nil {
			request := Request{Message: input.Message, Key: input.Key, Mode: outgoing.Mode, RequestID: outgoing.RequestID, Traceparent: outgoing.Traceparent, Admitted: true}
			if request.Mode == signals.ModeSteer {
				request.TurnID = ids.Turn(number)
			}
			returned = append(returned, request)
		} else {
			m.post(outgoing)
		}
	}
	m.Messages, m.Outbox = append(returned, m.Messages...), nil
}
