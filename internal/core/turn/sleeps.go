package turn

import (
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// carryOut does what a call of a built-in tool orders.
func (m *Machine) carryOut(call journal.OpenCall) {
	order, now := call.Order, m.log.Now
	if order.Wait == nil {
		m.direct(call)
		return
	}
	wait := m.about(call, order.Wait)
	if wait.Names, wait.Key, wait.Until = order.Names, order.Subject, order.Until; order.For != nil {
		wait.Until = now.Add(*order.For)
	}
	if wait.Kind == journal.Tasks && len(wait.Names) == 0 {
		wait.Names = m.taskIDs()
	}
	switch unknown := m.unknownTask(wait); {
	case unknown != "":
		m.refuseTask(call, unknown)
	case !order.Until.IsZero() && order.Until.Before(now):
		m.log.End(journal.NotRun(call.ID, fmt.Sprintf("the time %s has passed. It is now %s.", order.Until.Format(time.RFC3339), calendar.Words(now))))
	case !order.Until.IsZero() && order.Until.Sub(now) > order.Limit:
		m.log.End(journal.NotRun(call.ID, fmt.Sprintf("the time %s is further off than the limit of %.0f seconds. It is now %s.", order.Until.Format(time.RFC3339), order.Limit.Seconds(), calendar.Words(now))))
	default:
		m.open(wait)
	}
}

// decides reports whether it is for this turn to end a wait. A root ends every wait for an event
// in its tree, so that one journal says whether an event or the timeout came first.
func (m *Machine) decides(wait *journal.Wait) bool {
	if wait.Kind == journal.Event {
		return m.scope.Subagent == nil
	}
	return wait.Kind.Rules().Wakes && wait.IsOwn()
}

// rouse ends the waits whose reason is gone, oldest first.
func (m *Machine) rouse() {
	view := &m.log.View
	for _, wait := range view.Where(m.decides) {
		event := slices.IndexFunc(view.Unclaimed, func(a journal.Arrival) bool { return wait.Takes(&a) })
		switch due := !wait.Until.IsZero() && !m.log.Now.Before(wait.Until); {
		case event >= 0:
			m.endWait(wait, "", journal.Waking{EndedBy: agents.EndedByEvent, Event: new(view.Unclaimed[event])})
		case wait.Kind == journal.Tasks && len(m.working(wait.Names)) == 0:
			m.endWait(wait, "", journal.Waking{EndedBy: agents.EndedByTasks})
		case due && wait.Kind != journal.Event:
			m.endWait(wait, "", journal.Waking{EndedBy: agents.EndedByTime})
		case view.Steered && wait.IsOwn():
			m.endWait(wait, "", journal.Waking{EndedBy: agents.EndedByMessage})
		case due && !m.lapsing[wait.ID]:
			m.lapsing[wait.ID] = true
			m.pass(m.scope.ID, &Relay{Due: wait.ID})
		}
	}
}

func (m *Machine) watchSleeps() {
	for _, wait := range m.log.View.Where(m.decides) {
		if !wait.Until.IsZero() && m.log.Now.Before(wait.Until) {
			m.wakeAt(wait.Until)
		}
	}
}

func (m *Machine) pass(sessionID string, relay *Relay) {
	m.ready.Passes = append(m.ready.Passes, Pass{SessionID: sessionID, Delivery: Delivery{Relay: relay}})
}

// receive keeps an event, or refuses it. A wait takes it at once, so that no second event finds room for the same wait.
func (m *Machine) receive(delivery int, event *journal.Arrival) {
	if !m.log.View.HasRoomFor(event) {
		m.log.Deliver(delivery, journal.Fact{Refusal: &journal.Refusal{Signal: signals.EventSignal, By: event.By, Fault: journal.Full, Reason: journal.NoRoom()}})
		return
	}
	m.log.Receive(delivery, *event)
	m.rouse()
}

// hearOfWait takes a wait's timeout back from the session, or its end from the root.
func (m *Machine) hearOfWait(relay *Relay) {
	if wait := m.log.View.Wait(relay.Due); wait != nil && m.decides(wait) && m.lapsing[wait.ID] {
		m.endWait(*wait, "", journal.Waking{EndedBy: agents.EndedByTime})
	} else if woken := relay.Woken; woken != nil && woken.Waking != nil {
		if wait := m.log.View.Wait(woken.Callback); wait != nil && wait.IsOwn() && wait.Kind == journal.Event {
			m.endWait(*wait, woken.Key, *woken.Waking)
		}
	}
}

// wake ends waits for an operator, or asks those to who decide.
func (m *Machine) wake(d Delivery) {
	waits := slices.DeleteFunc(m.log.View.Sleeps(), func(w journal.Wait) bool { return d.Wake.WaitID != "" && w.ID != d.Wake.WaitID })
	if len(waits) == 0 {
		m.log.Deliver(d.Number, journal.Fact{Refusal: d.Act().NotOpen()})
		return
	}
	for _, wait := range waits {
		decider := journal.CallbackSession(m.scope.ID, wait.ID)
		if wait.Kind == journal.Event {
			decider = signals.RootOf(m.scope.ID)
		}
		if m.decides(&wait) {
			m.endWait(wait, d.Wake.Key, journal.Waking{EndedBy: agents.EndedByOperator, By: d.Wake.By})
		} else {
			m.ready.Passes = append(m.ready.Passes, Pass{SessionID: decider, Delivery: Delivery{Wake: &signals.Wake{WaitID: wait.ID, By: d.Wake.By, Key: d.Wake.Key}}})
		}
	}
	m.log.Deliver(d.Number, journal.Fact{Relayed: &journal.Relayed{}})
}

func (m *Machine) endWait(wait journal.Wait, key string, waking journal.Waking) {
	resolve := &journal.Resolve{Act: journal.Act{Callback: wait.ID, At: m.log.Now, Key: key}, Resolution: agents.ResolutionAnswered, Waking: &waking}
	if waking.EndedBy == agents.EndedByTime {
		resolve.Resolution = agents.ResolutionExpired
	}
	delete(m.lapsing, wait.ID)
	if m.log.Write(journal.Fact{Resolve: resolve}); !wait.IsOwn() {
		m.pass(journal.CallbackSession(m.scope.ID, wait.ID), &Relay{Woken: resolve})
	} else if waking.Event != nil {
		m.conclude(&journal.Result{Call: wait.Call, Outcome: agents.OutcomeRan, Output: journal.Body[agents.ToolOutput]{Hash: waking.Event.Told}})
	} else {
		m.succeed(wait.Call, m.wakingWords(wait, waking.EndedBy))
	}
}

func (m *Machine) succeed(callID, text string) {
	m.conclude(&journal.Result{Call: callID, Outcome: agents.OutcomeRan, Output: journal.Inline(journal.TextOutput(text))})
}

func (m *Machine) wakingWords(wait journal.Wait, end agents.WaitEnd) string {
	passed := m.log.Now.Sub(wait.OpenedAt).Round(time.Second)
	lasted := fmt.Sprintf("%.0f seconds", passed.Seconds())
	if passed > time.Minute {
		lasted += " (" + passed.String() + ")"
	}
	var text string
	switch working := m.working(wait.Names); {
	case wait.Kind == journal.Sleep:
		text = "Slept for " + lasted + "."
	case wait.Kind == journal.Event && end == agents.EndedByTime:
		text = "The wait timed out: no event came in " + lasted + "."
	case wait.Kind == journal.Event:
		text = "No event came in " + lasted + "."
	case len(working) > 0:
		text = fmt.Sprintf("After %s, these tasks are still at work: %v.", lasted, working)
	default:
		text = "The tasks have ended. The result of each is in a message of its own."
	}
	switch end {
	case agents.EndedByMessage:
		text += " A message from the user ended the wait early."
	case agents.EndedByOperator:
		text += " An operator ended the wait early."
	}
	return text + " It is now " + calendar.Words(m.log.Now) + "."
}
