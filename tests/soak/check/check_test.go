package check_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

func TestCleanObservationsHaveNoFault(t *testing.T) {
	require.Empty(t, check.Faults(clean()))
}

func TestAnUnconfirmedInterruptMayOrMayNotHaveWorked(t *testing.T) {
	s := clean()
	s.Interrupts = []check.Interrupt{{TurnID: "turn-1", Repeated: true}, {TurnID: "turn-2", Repeated: true}}
	require.Empty(t, check.Faults(s))
}

func TestEveryPlantedFaultIsNamed(t *testing.T) {
	type session = *check.Session
	enter := func(effect check.Effect) func(session) {
		return func(s session) { s.Ledger = append(s.Ledger, effect) }
	}
	// Readers share the stored events, so a change to an entry is one that all of them saw.
	message := func(s session, i int) *agents.MessageEntry { return check.Entries[*agents.MessageEntry](s.Stored)[i] }
	result := func(s session, i int) *agents.ToolResultEntry {
		return check.Entries[*agents.ToolResultEntry](s.Stored)[i]
	}

	for _, planted := range []struct {
		name  string
		want  check.Kind
		plant func(session)
	}{
		{"a lost message", check.MessageLost, func(s session) { s.Sends = append(s.Sends, check.Send{Text: "gone", TurnID: "turn-1"}) }},
		{"a doubled message", check.MessageDoubled, func(s session) { message(s, 2).Text = "first" }},
		{"a refused message applied", check.MessageUnwanted, func(s session) { s.Sends[1].TurnID = "" }},
		{"a message that nobody sent", check.MessageUnwanted, func(s session) { s.Sends = slices.Delete(s.Sends, 1, 2) }},
		{"a repeat given another turn", check.MessageMisplaced, func(s session) { s.Sends[3].TurnID = "turn-2" }},
		{"a join told as a start", check.MessageMisplaced, func(s session) { s.Sends[1].Started = true }},
		{"a steer never read", check.MessageUnread, func(s session) { s.Waits[0].Record.(*agents.Completed).Text = "I have read first" }},

		{"a tool entered twice", check.EnteredTwice, enter(check.Effect{ToolCallID: "lost", AtMostOnce: true})},
		{"a denied tool entered", check.EnteredUnapproved, enter(check.Effect{ToolCallID: "denied", NeedsApproval: true, Offset: 500})},
		{"a tool never asked about", check.EnteredUnapproved, func(s session) { s.Ledger[3].NeedsApproval = true }},
		{"a tool entered before its allow", check.EnteredUnapproved, func(s session) { s.Ledger[0].Offset = 0 }},
		{"an allow that nobody gave", check.EnteredUnapproved, func(s session) { s.Answers = s.Answers[1:] }},
		{"a tool that nobody called", check.EnteredUncalled, enter(check.Effect{ToolCallID: "stray"})},
		{"a repeat that nobody allowed", check.EffectTwice, func(s session) { s.Answers = s.Answers[:4] }},
		{"a repeat of a call that was said to have happened", check.EffectTwice, func(s session) { *s.Answers[4].Given.Happened = true }},
		{"a repeat before the doubt was settled", check.EffectTwice, func(s session) { s.Answers[4].LedgerSize = 600 }},
		{"a subagent repeating its parent", check.EffectTwice, func(s session) { s.Children[0].Ledger[0].Intent = "pay" }},
		{"an unknown outcome with no doubt", check.NoDoubt, func(s session) { result(s, 0).Outcome = agents.OutcomeUnknown }},
		{"ran with no ledger line", check.FalseOutcome, func(s session) { s.Ledger = s.Ledger[1:] }},
		{"not_run with a ledger line", check.FalseOutcome, func(s session) { result(s, 3).Outcome = agents.OutcomeNotRun }},
		{"no outcome", check.FalseOutcome, func(s session) { result(s, 3).Outcome = "" }},
		{"a call with no result", check.NotOneResult, func(s session) { result(s, 3).ToolCallID = "stray" }},
		{"two winners of a race", check.FalseAnswer, func(s session) { s.Answers[1].Told.Status = starter.Answered }},
		{"a loser told the wrong answer", check.FalseAnswer, func(s session) { s.Answers[1].Told.Answer = &s.Answers[1].Given }},
		{"an answer never stored", check.FalseAnswer, func(s session) { s.Answers[2].CallbackID = "stray" }},

		{"a subagent started twice", check.SpawnedTwice, func(s session) { s.Children = append(s.Children, s.Children[0]) }},
		{"a subagent left running", check.SubagentLeft, func(s session) { s.Children[0].Stored = s.Children[0].Stored[:8] }},
		{"an answer from no subagent", check.FalseOutcome, func(s session) { s.Children = nil }},
		{"another answer than the subagent's", check.FalseOutcome, func(s session) { result(s, 4).Content = nil }},
		{"a subagent told as not run", check.FalseOutcome, func(s session) { result(s, 4).Outcome = agents.OutcomeNotRun }},
		{"a subagent's tool entered twice", check.EnteredTwice, func(s session) { s.Children[0].Ledger = slices.Repeat(s.Children[0].Ledger, 2) }},
		{"a hook's update lost", check.FalseHookState, func(s session) { result(s, 1).Meta = []byte(`{"own":1}`) }},
		{"a shared update lost", check.FalseHookState, func(s session) {
			result(s, 0).Meta, result(s, 1).Meta = []byte(`{"own":1,"shared":1}`), []byte(`{"own":2,"shared":1}`)
		}},
		{"a result that no hook saw", check.FalseHookState, func(s session) { result(s, 4).Meta = nil }},

		{"a gap", check.ReaderGap, func(s session) { s.Readers[0] = slices.Delete(s.Readers[0], 2, 3) }},
		{"a reader that stops short", check.ReaderGap, func(s session) { s.Readers[0] = s.Readers[0][:5] }},
		{"a gap in a wait", check.ReaderGap, func(s session) { s.Waits[1].Events = s.Waits[1].Events[1:] }},
		{"a repeat", check.ReaderRepeat, func(s session) { s.Readers[0] = slices.Insert(s.Readers[0], 3, s.Stored[2]) }},
		{"a repeat of the last event", check.ReaderRepeat, func(s session) { s.Readers[0] = append(s.Readers[0], s.Stored[len(s.Stored)-1]) }},
		{"an altered event", check.ReaderDiverged, func(s session) { s.Readers[0][2] = &agents.Notice{EventInfo: s.Stored[2].Info()} }},
		{"an event never stored", check.ReaderDiverged, func(s session) { s.Readers[0][2] = &agents.Notice{} }},
		{"a delta after its entry", check.ReaderDiverged, func(s session) { s.Readers[1][1], s.Readers[1][2] = s.Readers[1][2], s.Readers[1][1] }},

		{"a turn with no end", check.NotOneEnd, func(s session) { s.Stored = s.Stored[:len(s.Stored)-1] }},
		{"a turn with two ends", check.NotOneEnd, func(s session) { s.Stored = append(s.Stored, s.Stored[len(s.Stored)-1]) }},
		{"another record", check.FalseRecord, func(s session) { s.Waits[1].Record = &agents.Completed{RecordInfo: s.Waits[1].Record.Info()} }},
		{"a turn that no caller knew of", check.FalseRecord, func(s session) { s.Waits = s.Waits[:1] }},
		{"an accepted interrupt ignored", check.FalseInterrupt, func(s session) { s.Interrupts[1].Accepted = true }},
		{"a refused interrupt applied", check.FalseInterrupt, func(s session) { s.Interrupts[0].Accepted = false }},
	} {
		t.Run(planted.name, func(t *testing.T) {
			s := clean()
			planted.plant(s)
			var kinds []check.Kind
			for _, fault := range check.Faults(s) {
				kinds = append(kinds, fault.Kind)
			}
			require.Contains(t, kinds, planted.want)
		})
	}
}
