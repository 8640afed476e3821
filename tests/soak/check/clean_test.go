package check_test

import (
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A story writes a session's events by hand.
type story struct {
	check.Session
	turnID  string
	results int
}

// clean returns observations with no fault. The first turn completes, with
// calls that are allowed, denied, retried, lost, handed to a subagent and repeated. The second is interrupted.
func clean() *check.Session {
	s := &story{Session: check.Session{ID: "s"}}
	s.begin("turn-1", "first")
	s.call("allowed", "denied", "retried", "lost")
	s.ask("allowed", agents.Answer{Decision: agents.DecisionAllow, Reason: "a"}, agents.Deny("b"))
	s.ask("denied", agents.Deny("c"), agents.Answer{Decision: agents.DecisionAllow, Reason: "d"})
	s.say("steer")
	s.result("allowed", agents.OutcomeRan)
	s.result("denied", agents.OutcomeNotRun)
	s.result("retried", agents.OutcomeRan)
	s.result("lost", agents.OutcomeUnknown)
	s.doubt("lost", agents.DidNotHappen())
	s.spawn("help")
	s.call("again")
	s.result("again", agents.OutcomeRan)
	s.end(&agents.Completed{RecordInfo: agents.RecordInfo{TurnID: s.turnID, Text: "I have read steer"}})
	s.begin("turn-2", "second")
	s.end(&agents.Interrupted{RecordInfo: agents.RecordInfo{TurnID: s.turnID}, Cause: agents.CauseInterrupted})

	s.Sends = []check.Send{
		{Text: "first", TurnID: "turn-1", Started: true},
		{Text: "steer", TurnID: "turn-1"},
		{Text: "second", TurnID: "turn-2", Started: true},
		{Text: "first", TurnID: "turn-1", Started: true},
		{Text: "busy"},
	}
	s.Interrupts = []check.Interrupt{{TurnID: "turn-2", Accepted: true}, {TurnID: "turn-1"}}
	s.Ledger = []check.Effect{
		{SessionID: "s", ToolCallID: "allowed", Intent: "pay", AtMostOnce: true, NeedsApproval: true, Offset: 100},
		{SessionID: "s", ToolCallID: "retried", Intent: "put", Offset: 200},
		{SessionID: "s", ToolCallID: "retried", Intent: "put", Offset: 300},
		{SessionID: "s", ToolCallID: "lost", Intent: "mail", AtMostOnce: true, Offset: 400},
		{SessionID: "s", ToolCallID: "again", Intent: "mail", AtMostOnce: true, Offset: 500},
	}
	delta := &agents.TextDelta{EventInfo: s.Stored[0].Info(), EntryID: "first"}
	s.Readers = [][]agents.Event{slices.Clone(s.Stored), slices.Insert(slices.Clone(s.Stored), 1, agents.Event(delta))}
	return &s.Session
}

func (s *story) next() agents.EventInfo {
	return agents.EventInfo{ID: agents.Cursor(fmt.Sprint(len(s.Stored))), TurnID: s.turnID}
}

func (s *story) add(event agents.Event) { s.Stored = append(s.Stored, event) }

func (s *story) entry(entry agents.Entry) {
	s.add(&agents.EntryAdded{EventInfo: s.next(), Entry: entry})
	s.add(&agents.EntryCompleted{EventInfo: s.next(), Entry: entry})
}

func (s *story) say(text string) {
	s.entry(&agents.MessageEntry{EntryInfo: agents.EntryInfo{ID: text, TurnID: s.turnID}, Role: agents.RoleUser, Text: text})
}

func (s *story) begin(turnID, text string) {
	s.turnID = turnID
	s.say(text)
	s.add(&agents.TurnStarted{EventInfo: s.next()})
}

func (s *story) call(ids ...string) {
	for _, id := range ids {
		s.entry(&agents.ToolCallEntry{EntryInfo: agents.EntryInfo{ID: "call " + id}, ToolCallID: id})
	}
}

func (s *story) ask(callID string, winner, loser agents.Answer) {
	id := "approve " + callID
	s.add(&agents.CallbackOpened{EventInfo: s.next(), Callback: agents.Callback{ID: id, ToolCallID: callID}})
	s.add(&agents.CallbackResolved{EventInfo: s.next(), CallbackID: id, Resolution: agents.ResolutionAnswered, Answer: &winner})
	told := starter.AnswerResult{Status: starter.Answered, Resolution: agents.ResolutionAnswered, Answer: &winner}
	s.Answers = append(s.Answers, check.Answer{CallbackID: id, Given: winner, Told: told, LedgerSize: 100})
	told.Status = starter.AlreadySettled
	s.Answers = append(s.Answers, check.Answer{CallbackID: id, Given: loser, Told: told, LedgerSize: 100})
}

func (s *story) doubt(callID string, given agents.Answer) {
	id := "doubt " + callID
	given.Reason = id
	s.add(&agents.CallbackOpened{EventInfo: s.next(), Callback: agents.Callback{ID: id, Kind: agents.CallbackDoubt, SessionID: s.ID, ToolCallID: callID}})
	s.add(&agents.CallbackResolved{EventInfo: s.next(), CallbackID: id, Resolution: agents.ResolutionAnswered, Answer: &given})
	told := starter.AnswerResult{Status: starter.Answered, Resolution: agents.ResolutionAnswered, Answer: &given}
	s.Answers = append(s.Answers, check.Answer{CallbackID: id, Given: given, Told: told, LedgerSize: 500})
}

func (s *story) result(callID string, outcome agents.Outcome) *agents.ToolResultEntry {
	s.results++
	result := &agents.ToolResultEntry{EntryInfo: agents.EntryInfo{ID: "result " + callID}, ToolCallID: callID, Outcome: outcome}
	result.Meta = fmt.Appendf(nil, `{"own":%d}`, s.results)
	s.entry(result)
	return result
}

func (s *story) spawn(task string) {
	child := &story{Session: check.Session{ID: "child", Ledger: []check.Effect{{SessionID: "child", ToolCallID: "own", Intent: "wire", AtMostOnce: true, Offset: 450}}}}
	child.begin("turn-1", task)
	child.call("own")
	child.result("own", agents.OutcomeRan)
	child.end(&agents.Completed{RecordInfo: agents.RecordInfo{Text: "helped"}})
	child.add(&agents.SessionUpdated{Termination: &agents.Termination{}})
	s.Children = append(s.Children, &child.Session)

	s.entry(&agents.ToolCallEntry{EntryInfo: agents.EntryInfo{ID: "call spawn"}, ToolCallID: "spawn", Name: agents.SpawnTool, Arguments: fmt.Appendf(nil, `{"task":%q}`, task)})
	result := s.result("spawn", agents.OutcomeRan)
	result.Name, result.Content = agents.SpawnTool, agents.Text("helped").Content
}

func (s *story) end(record agents.Record) {
	s.add(&agents.TurnEnded{EventInfo: s.next(), State: record})
	own := slices.DeleteFunc(slices.Clone(s.Stored), func(e agents.Event) bool { return e.Info().TurnID != s.turnID })
	s.Waits = append(s.Waits, check.Wait{Events: own, Record: record})
}
