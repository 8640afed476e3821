package check

import (
	"encoding/json"
	"fmt"

	"github.com/perdure-run/agents"
)

// A Kind names a broken promise.
type Kind string

// The kinds of fault.
const (
	MessageLost      Kind = "an accepted message is lost"
	MessageDoubled   Kind = "a message was applied twice"
	MessageMisplaced Kind = "a message is not where its sender was told"
	MessageUnwanted  Kind = "a message was applied that was not accepted"
	MessageUnread    Kind = "a turn completed before the model read its last message"

	EnteredTwice      Kind = "an at-most-once tool was entered twice"
	EnteredUnapproved Kind = "a tool was entered without its approval"
	EnteredUncalled   Kind = "a tool was entered for no recorded call"
	EffectTwice       Kind = "an effect happened twice, and no person had said that the first had not"
	OverMandate       Kind = "more moved than a mandate allows"
	NoDoubt           Kind = "an unknown outcome opened no doubt"
	FalseOutcome      Kind = "an outcome disagrees with the ledger"
	NotOneResult      Kind = "a tool call does not have exactly one result"
	FalseAnswer       Kind = "an approver was told something that is not stored"

	SpawnedTwice   Kind = "a subagent was started twice"
	SubagentLeft   Kind = "a subagent outlived its root"
	FalseHookState Kind = "a hook's state lost or repeated an update"

	Lost    Kind = "an event, a firing, a task's result or the end of a wait is lost"
	Doubled Kind = "an event, a firing, a task's result or the end of a wait came twice"
	Early   Kind = "a wait ended, a schedule fired or a turn ended before its time"

	ReaderGap      Kind = "a reader missed an event"
	ReaderRepeat   Kind = "a reader saw an event twice"
	ReaderDiverged Kind = "a reader saw something that is not stored"

	NotOneEnd      Kind = "a turn did not end exactly once"
	FalseRecord    Kind = "a turn's record is not the one that callers got"
	FalseInterrupt Kind = "a turn's end disagrees with its interrupts"
)

// A Fault is one place where a promise was broken.
type Fault struct {
	Kind   Kind
	Detail string
}

func (f Fault) String() string { return fmt.Sprintf("%s: %s", f.Kind, f.Detail) }

// Faults returns all that is wrong with a session.
func Faults(s *Session) []Fault {
	c := &checker{Session: s}
	c.messages()
	c.tools()
	c.answers()
	c.doubts()
	c.hooks()
	c.subagents()
	c.waits()
	c.news()
	c.readers()
	c.turns()
	return c.faults
}

type checker struct {
	*Session
	faults []Fault
}

func (c *checker) report(kind Kind, format string, args ...any) {
	c.faults = append(c.faults, Fault{kind, c.ID + ": " + fmt.Sprintf(format, args...)})
}

// Events returns the events of one type.
func Events[T agents.Event](events []agents.Event) []T {
	var found []T
	for _, event := range events {
		if e, ok := event.(T); ok {
			found = append(found, e)
		}
	}
	return found
}

// Entries returns the completed entries of one type.
func Entries[T agents.Entry](events []agents.Event) []T {
	var found []T
	for _, event := range Events[*agents.EntryCompleted](events) {
		if entry, ok := event.Entry.(T); ok {
			found = append(found, entry)
		}
	}
	return found
}

// show gives a value in a form that is fit both to compare and to print.
func show(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprintf("%#v", value)
	}
	return string(data)
}
