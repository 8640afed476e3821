package turn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// A Verb is a signal that callers send to a session. One that is about a callback, or another wait, is called an act.
type Verb struct {
	Signal string
	Since  format.Number
	// Help is shown in the Temporal UI.
	Help string
	// Doubts says that an act also applies between turns, when only doubts are open.
	Doubts bool
	// Change is what an act does that amends its callback and leaves it open, and Amend applies or refuses that.
	Change agents.Change
	Amend  func(log *journal.Writer, d Delivery, wait journal.Wait, at time.Time)
	act
}

// Verbs lists them all. Stored histories depend on their order.
var Verbs = []Verb{{
	Signal: signals.MessageSignal, Since: format.One,
	Help: `Starts or steers a turn: {"text": "Go on."}`,
}, {
	Signal: signals.AnswerSignal, Since: format.One, Doubts: true,
	Help: `Answers a callback: {"callback_id": "…", "decision": "allow" or "deny", "by": "…"}. A doubt takes "happened": true or false`,
	act:  actIn(func(d *Delivery) **signals.Answer { return &d.Answer }, valid.Answer, func(a *signals.Answer) (_, _, _ string) { return a.CallbackID, a.Key, a.By }),
}, {
	Signal: signals.ExtendSignal, Since: format.One, Change: agents.ChangeExtended, Amend: extend,
	Help: `Moves a callback's deadline: {"callback_id": "…", "deadline": "2030-01-31T17:00:00Z", "by": "…"}`,
	act:  actIn(func(d *Delivery) **signals.Extension { return &d.Extension }, valid.Extension, func(e *signals.Extension) (_, _, _ string) { return e.CallbackID, e.Key, e.By }),
}, {
	Signal: signals.ReassignSignal, Since: format.Two, Doubts: true, Change: agents.ChangeReassigned, Amend: reassign,
	Help: `Hands an approval or a doubt to others: {"callback_id": "…", "approvers": ["…"], "by": "…", "reason": "…"}`,
	act:  actIn(func(d *Delivery) **signals.Reassignment { return &d.Reassignment }, valid.Reassignment, func(r *signals.Reassignment) (_, _, _ string) { return r.CallbackID, r.Key, r.By }),
}, {
	Signal: signals.InterruptSignal, Since: format.One,
	Help: "Stops the active turn. It needs no data.",
}, {
	Signal: signals.ResumeSignal, Since: format.Two,
	Help: "Carries on after a turn that failed. It needs no data.",
}, {
	Signal: signals.EventSignal, Since: format.Two,
	Help: `Tells of an outside event: {"name": "…", "subject": "…", "payload": {}}`,
}, {
	Signal: signals.WakeSignal, Since: format.Two,
	Help: `Ends the sleeps and the waits for events. It needs no data, or for one of them: {"wait_id": "…", "by": "…"}`,
	act:  actIn(func(d *Delivery) **signals.Wake { return &d.Wake }, valid.Wake, func(w *signals.Wake) (_, _, _ string) { return w.WaitID, w.Key, w.By }),
}, {
	Signal: signals.ClaimSignal, Since: format.Two, Change: agents.ChangeClaimed, Amend: claim,
	Help: `Reserves a client tool's call for the process that runs it: {"callback_id": "…", "claimant": "…", "seconds": 60}`,
	act:  actIn(func(d *Delivery) **signals.Claim { return &d.Claim }, valid.Claim, func(c *signals.Claim) (_, _, _ string) { return c.CallbackID, c.Key, "" }),
}}

// VerbOf returns nil for a signal that is no verb in a format.
func VerbOf(n format.Number, signal string) *Verb {
	if i := slices.IndexFunc(Verbs, func(v Verb) bool { return v.Signal == signal && v.Since <= n }); i >= 0 {
		return &Verbs[i]
	}
	return nil
}

// IsAct reports whether there is a verb, and it is about a callback.
func (v *Verb) IsAct() bool { return v != nil && v.Parse != nil }

func signalsOf(n format.Number) (names []string) {
	for _, verb := range Verbs {
		if verb.Since <= n {
			names = append(names, verb.Signal)
		}
	}
	return names
}

// SessionSignals returns those that an operator may send from a turn's page, in the order in which it passes them on.
func SessionSignals(n format.Number) []string { return AmendmentsFirst(n, signalsOf(n)) }

// AmendmentsFirst reorders the names of signals that wait together. The order in which they arrived is lost, and an answer may rest on an amendment.
func AmendmentsFirst(n format.Number, names []string) []string {
	for _, verb := range Verbs {
		if i := slices.Index(names, verb.Signal); i > 0 && verb.Amend != nil && n >= format.Two {
			names = slices.Insert(slices.Delete(names, i, i+1), 0, verb.Signal)
		}
	}
	return names
}

// UnknownSignal says which there are.
func UnknownSignal(n format.Number) error {
	names := signalsOf(n)
	return fmt.Errorf("a session takes only the signals %s and %s", strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
}

type act struct {
	// Parse reads the signal.
	Parse func(n format.Number, payload []byte) (Delivery, error)
	// find returns nil for a delivery that is not of this act.
	find func(*Delivery) *Act
}

// An Act is the request about a callback that a delivery holds.
type Act struct {
	*Verb
	Callback, Key, By string
	// Payload is that of the signal.
	Payload any
}

func actIn[T any](field func(*Delivery) **T, check func(*T) error, about func(*T) (callback, key, by string)) act {
	return act{
		Parse: func(n format.Number, payload []byte) (d Delivery, _ error) {
			*field(&d) = new(T)
			return d, valid.Parse(n, payload, *field(&d), check)
		},
		find: func(d *Delivery) (found *Act) {
			if payload := *field(d); payload != nil {
				found = &Act{Payload: payload}
				found.Callback, found.Key, found.By = about(payload)
			}
			return found
		},
	}
}

// A Delivery is one forwarded request. It has one field beside its number,
// and always leaves an item that bears its number.
type Delivery struct {
	Number       int                   `json:"number"`
	Input        *journal.Input        `json:"input,omitempty"`
	Answer       *signals.Answer       `json:"answer,omitempty"`
	Notice       *journal.Notice       `json:"notice,omitempty"`
	Extension    *signals.Extension    `json:"extension,omitempty"`
	Relay        *Relay                `json:"relay,omitempty"`
	Reassignment *signals.Reassignment `json:"reassignment,omitempty" since:"2"`
	Wake         *signals.Wake         `json:"wake,omitempty" since:"2"`
	Claim        *signals.Claim        `json:"claim,omitempty" since:"2"`
	Arrival      *journal.Arrival      `json:"arrival,omitempty" since:"2"`
}

// Act returns nil for a delivery that is not about a callback.
func (d *Delivery) Act() *Act {
	for i := range Verbs {
		if verb := &Verbs[i]; verb.IsAct() {
			if found := verb.find(d); found != nil {
				found.Verb = verb
				return found
			}
		}
	}
	return nil
}

// NotOpen returns the refusal of an act that came too late, or names no callback.
func (a *Act) NotOpen() *journal.Refusal {
	if a.Signal == signals.WakeSignal {
		return &journal.Refusal{Callback: a.Callback, Key: a.Key, By: a.By, Fault: journal.NotOpen, Signal: a.Signal, Reason: "there is no such sleep or wait for an event"}
	}
	return &journal.Refusal{Callback: a.Callback, Key: a.Key, By: a.By, Fault: journal.NotOpen, Reason: "its callback is not open", OfClaim: a.Signal == signals.ClaimSignal}
}

// Needs returns the earliest format whose segment takes all of the delivery.
func (d *Delivery) Needs() format.Number {
	if act := d.Act(); act != nil {
		return act.Since
	} else if r := d.Relay; d.Arrival != nil || (r != nil && (len(r.Asides)+len(r.Doubts) > 0 || r.Finding != nil || r.Swap != nil || r.Concluded != nil)) {
		return format.Two
	}
	return format.One
}

// Digest is the same for a request about a callback wherever it is on its way.
func (d Delivery) Digest() string {
	if d.Number = 0; d.Answer != nil {
		d.Answer = new(*d.Answer)
		d.Answer.Kind = ""
	}
	return journal.Inline(d).Digest()[:16]
}
