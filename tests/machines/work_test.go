package machines_test

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// checkTranscript builds what the model activity would, from the archive and the call's tail alone.
func (w *world) checkTranscript(call turn.ModelCall) {
	var transcript journal.Transcript
	var items []journal.Item
	for next := journal.ChapterStart(1); next.Before(call.Tail.Start); next = items[len(items)-1].Next() {
		require.Contains(w.t, w.pages, next, "a page was dropped before it was sealed")
		items = append(items, w.pages[next]...)
	}
	for _, item := range append(items, call.Tail.Items...) {
		require.NoError(w.t, transcript.Add(&item, w.load))
	}
	strict := agentstest.NewModel(agentstest.Sequence(agentstest.Say("valid")))
	_, err := strict.Complete(w.t.Context(), &agents.ModelRequest{Messages: transcript.Messages()}, func(string) {})
	require.NoError(w.t, err)
	for _, message := range transcript.Messages() {
		require.NotContains(w.t, agents.JoinText(message.Content), "no result was recorded")
	}
}

func (w *world) callModel(s *segment, call turn.ModelCall) {
	w.checkTranscript(call)
	if !call.SignedIn && w.chance(12, "a source wants a sign-in") {
		w.toSegment(s, func() { s.machine.ModelEnded(turn.ModelResult{End: turn.ModelWaits, SignIn: signIn()}) })
		return
	}
	if w.chance(2, "speaks") {
		w.toSegment(s, func() { s.machine.Speaking(call.Step) })
	}
	w.toSegment(s, func() {
		result := turn.ModelResult{End: turn.ModelReplied, Reply: journal.Reply{Said: journal.Inline(journal.Said{Text: "text"}), HasText: true, Last: call.Step >= 6}}
		switch {
		case s.cancelled && w.chance(2, "heard the cancellation"):
			result.End, result.Incomplete = turn.ModelFailed, true
		case w.chance(6, "model fails"):
			result.End, result.Incomplete, result.Failure = turn.ModelFailed, true, &agents.Failure{Code: agents.CodeCompletionFailed, Retryable: !w.chance(3, "for good")}
		case w.chance(6, "an outage"):
			result = turn.ModelResult{End: turn.ModelFailed, Outage: agents.PauseModel, Patience: 30 * time.Second}
			result.Incomplete, result.Failure = true, &agents.Failure{Code: agents.CodeCompletionUnavailable, Retryable: true}
		case w.chance(10, "truncated"):
			result.Incomplete, result.Truncated = true, true
		case !w.calm:
			for i := range rapid.IntRange(0, 3).Draw(w.t, "calls") {
				result.Calls = append(result.Calls, w.propose(journal.CallID(call.Turn, call.Step, i+1)))
			}
		}
		s.machine.ModelEnded(result)
	})
}

func signIn() *journal.Prompt {
	return &journal.Prompt{Kind: journal.SignIn, Sources: []agents.SignInSource{{ID: "bank"}}, Notify: true}
}

func (w *world) propose(id string) journal.Call {
	call := journal.Call{ID: id, Tool: "client.pay", Arguments: journal.Inline(json.RawMessage(`{}`)), Hooked: w.chance(3, "hooked"), ReadOnly: w.chance(6, "read-only")}
	if w.chance(4, "idempotent") {
		call.Repeatable, call.RetryFor = true, 10*time.Second
	}
	if w.chance(3, "has a business key") {
		call.BusinessKey = journal.BusinessKey([]string{"invoice"}, []string{rapid.SampledFrom([]string{"a", "b"}).Draw(w.t, "invoice")})
	}
	if w.keepsTime {
		return w.proposeBuiltin(call)
	}
	if w.chance(10, "refused") {
		call.Refusal = journal.Inline(journal.TextOutput("no"))
		return call
	}
	if w.chance(2, "asks") {
		call.Approval = &journal.Prompt{Kind: journal.Approval, Notify: true}
		if terms := &call.Approval.Terms; w.chance(3, "has a deadline") {
			terms.Timeout, terms.Reminders = 10*time.Second, []time.Duration{3 * time.Second, 12 * time.Second}
		} else if w.chance(3, "has a quorum") {
			terms.Approvers, terms.Quorum = []string{"first", "second"}, 2
		}
	}
	switch {
	case w.chance(6, "client tool"):
		call.Client = &journal.Prompt{Kind: journal.ClientTool, Notify: true}
	case w.chance(4, "subagent"):
		call.Spawn = &journal.Spawn{Lanes: 1, Slots: 1, Background: w.chance(3, "in the background")}
	case w.chance(6, "built in"):
		call = w.proposeBuiltin(call)
	}
	return call
}

func (w *world) runTool(s *segment, work turn.ToolCall) {
	call := work.Call
	end := func(end turn.ToolEnd) { s.machine.ToolEnded(call.ID, end) }
	w.toSegment(s, func() {
		switch {
		case s.cancelled:
			end(turn.ToolEnd{Result: unentered(work)})
		case w.chance(8, "the archive is down"):
			end(turn.ToolEnd{Result: unentered(work), Setback: &turn.Setback{Kind: turn.NoArchive}})
		case work.Tried == 0 && w.chance(10, "its verdict is stale"):
			end(turn.ToolEnd{Stale: true})
		case call.Spawn != nil:
			end(turn.ToolEnd{Workflow: &turn.Workflow{ID: signals.SessionWorkflowID(journal.SubagentID("s", call.ID))}})
		case work.Tried == 0 && w.chance(6, "wants a sign-in"):
			end(turn.ToolEnd{SignIn: signIn()})
		default:
			require.True(w.t, w.entered[call.ID] == 0 || call.Repeatable, "a tool was entered twice for one call")
			w.entered[call.ID] = 1
			w.toSegment(s, func() {
				ended := turn.ToolEnd{Result: w.result(call.ID)}
				if ended.Result.Outcome == agents.OutcomeUnknown {
					ended.Setback = &turn.Setback{Kind: turn.NoAnswer}
				}
				end(ended)
			})
		}
	})
}

func unentered(work turn.ToolCall) *journal.Result {
	if work.Tried > 0 {
		return journal.Uncertain(work.Call.ID, "an earlier attempt was lost")
	}
	return journal.NotRun(work.Call.ID, "it never began")
}

func (w *world) result(callID string) *journal.Result {
	result := &journal.Result{Call: callID, Outcome: agents.OutcomeRan, Output: journal.Inline(journal.TextOutput(w.padding()))}
	if w.chance(5, "worker lost") {
		result = journal.Uncertain(callID, "lost")
	} else if w.chance(12, "raises") {
		result.Failure = &agents.Failure{Code: agents.CodeToolRaised}
	}
	return result
}

// count is a hook that counts its calls in its state, which shows whether each starts from the last.
func (w *world) count(from journal.Body[journal.HookStates]) []journal.Fact {
	states, err := from.Load(w.load)
	require.NoError(w.t, err)
	var memory journal.Memory
	for _, item := range w.items {
		memory.Apply(&item)
	}
	require.Equal(w.t, memory.Hooks, from, "a hook started from an old state")
	return []journal.Fact{{Hooks: new(journal.Inline(journal.HookStates{"count": append(json.RawMessage("1"), states["count"]...)}))}}
}

func (w *world) hook(s *segment, call turn.HookCall) {
	w.toSegment(s, func() { s.machine.Hooked(&call, turn.Hooked{Facts: w.count(call.Hooks), Result: &call.Result}) })
}

// judge stands for an agent that a deploy may have made stricter.
func (w *world) judge(s *segment, judging turn.Judging) {
	w.toSegment(s, func() {
		call := judging.Call
		require.Zero(w.t, w.entered[call.ID], "a call was judged after it had been entered")
		if len(call.Allowers)+len(call.Met) > 0 {
			call.Approval = nil
		}
		if w.chance(8, "now refused") {
			call.Refusal = journal.Inline(journal.TextOutput("no"))
		} else if w.chance(6, "now asks") {
			call.Approval = &journal.Prompt{Kind: journal.Approval, Notify: true}
		}
		s.machine.Judged(turn.Judged{Facts: w.count(judging.Hooks), Call: call})
	})
}

func (w *world) checked(check turn.AnswerCheck) turn.Checked {
	switch {
	case w.chance(4, "unfit"):
		return turn.Checked{Refusal: "unfit"}
	case check.Wait.Kind != journal.Approval:
		return turn.Checked{Result: w.result(check.Wait.Call)}
	}
	return turn.Checked{Edited: journal.Inline(check.Answer.Arguments)}
}

// A child stands for a subagent's session, which may ask one question.
type child struct {
	call, session, callback string
	ended                   bool
	// collect ends the call in whichever segment waits for it.
	collect func()
}

func (w *world) launch(s *segment, launch turn.Launch) {
	working := slices.DeleteFunc(s.machine.View().In(journal.Launched), func(c journal.OpenCall) bool { return c.Detached })
	require.LessOrEqual(w.t, len(working), 1, "more subagents run than there are lanes")
	c := &child{call: launch.Call.ID, session: journal.SubagentID("s", launch.Call.ID)}
	w.children[launch.Workflow.ID] = c
	w.entered[c.call]++
	w.toSegment(s, func() { s.machine.Launched(launch.Workflow.ID, true) })
	w.collect(s, launch.Workflow.ID)
	if w.chance(2, "subagent asks") {
		c.callback = journal.WaitID(c.session, journal.Approval, journal.CallID(1, 1, 1), 0)
		w.relay(c, journal.Fact{Wait: &journal.Opening{Waits: []journal.Wait{{ID: c.callback, Prompt: journal.Prompt{Kind: journal.Approval, Notify: true}}}}})
	} else {
		w.later(c.end)
	}
}

func (c *child) end() {
	if !c.ended {
		c.ended = true
		c.collect()
	}
}

func (w *world) collect(s *segment, workflowID string) {
	c := w.children[workflowID]
	c.collect = func() { w.toSegment(s, func() { s.machine.ToolEnded(c.call, turn.ToolEnd{Result: w.result(c.call)}) }) }
	if c.ended {
		c.collect()
	}
}

func (w *world) relay(c *child, fact journal.Fact) {
	relay := turn.Relay{Relayed: journal.Relayed{Call: c.call, Idle: fact.Wait != nil}, Session: c.session, Facts: []journal.Fact{fact}}
	w.send(turn.RelaySignal, journal.Inline(relay).JSON)
}

func (w *world) passOn(pass turn.Pass) {
	if pass.SessionID == "s" {
		w.later(func() { w.send(turn.RelaySignal, journal.Inline(pass.Relay).JSON) })
	} else if c := w.children[signals.SessionWorkflowID(pass.SessionID)]; !c.ended && pass.Answer != nil {
		w.relay(c, journal.Fact{Resolve: &journal.Resolve{Act: journal.Act{Callback: c.callback, Answer: &pass.Answer.Answer}, Resolution: agents.ResolutionAnswered}})
		w.later(c.end)
	}
}

func (w *world) recall(workflowIDs []string) {
	for _, id := range workflowIDs {
		w.later(w.children[id].end)
	}
}

// padding is sometimes long enough to cut pages and to fill queues.
func (w *world) padding() string {
	if w.chance(3, "long") {
		return strings.Repeat("x", 7000)
	}
	return "x"
}
