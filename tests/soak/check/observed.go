// Package check judges what a soak run observed. It knows only the public
// types, so a mistake in the runtime cannot hide by being repeated here.
package check

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A Session is all that was observed of one session, which has been cancelled.
type Session struct {
	ID string
	// Stored is what a new client read once the session had ended.
	Stored []agents.Event
	// Readers holds what each live reader saw, over all its connections.
	Readers    [][]agents.Event
	Sends      []Send
	Answers    []Answer
	Interrupts []Interrupt
	Waits      []Wait
	Ledger     []Effect
	// News holds the payloads of the outside events that it accepted, each unique. Kept holds the events that it was left with.
	News []string
	Kept []agents.OutsideEvent
	// Children are the session's subagents. They have only stored events, answers and a ledger.
	Children []*Session
}

// A Send is a message and what its sender was finally told.
type Send struct {
	// Text is unique to the message. Only a repeat has the same.
	Text string
	// TurnID is the turn that took the message, and empty if it was refused.
	TurnID string
	// Started says that the message began that turn.
	Started bool
}

// An Answer is an answer to an approval or a doubt, and what its sender was finally told.
type Answer struct {
	CallbackID string
	// Given has a reason that is unique to it.
	Given agents.Answer
	Told  starter.AnswerResult
	// AtAncestor says that the callback is a subagent's, and was answered on its root.
	AtAncestor bool
	// LedgerSize is the ledger's length just before the answer was first sent.
	LedgerSize int64
}

// An Interrupt is a request to stop a turn and what its sender was finally told.
type Interrupt struct {
	TurnID   string
	Accepted bool
	// Repeated says that an earlier attempt went unconfirmed. An interrupt has
	// no key, so a refusal may then mean that the earlier attempt worked.
	Repeated bool
}

// A Wait is a chain of waits that followed one turn to its end.
type Wait struct {
	Events []agents.Event
	Record agents.Record
}

// An Effect is a line of the ledger: a tool was entered.
type Effect struct {
	SessionID  string
	ToolCallID string
	// Intent is what the call was for. A model that repeats a call gives it the same.
	Intent string
	// AtMostOnce and NeedsApproval are what the tool was declared to be.
	AtMostOnce    bool
	NeedsApproval bool
	// Offset is where the line begins in the ledger.
	Offset int64 `json:"-"`
}
