package machines_test

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/turn"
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
	if w.chance(2, "speaks") {
		w.toSegment(s, func() { s.machine.Speaking(call.Step) })
	}
	w.toSegment(s, func() {
		result := turn.ModelResult{Reply: journal.Reply{Said: journal.Inline(journal.Said{Text: "text"}), HasText: true, Last: call.Step >= 6}}
		switch {
		case s.cancelled && w.chance(2, "heard the cancellation"):
			result.Incomplete = true
		case w.chance(6, "model fails"):
			result.Incomplete, result.Failure = true, &agents.Failure{Code: agents.CodeCompletionFailed, Retryable: !w.chance(3, "for good")}
		case w.chance(10, "truncated"):
			result.Incomplete, result.Truncated = true, true
		case !w.calm:
			for i := range rapid.IntRange(0, 3).Draw(w.t, "calls") {
				result.Calls = append(result.Calls, w.propose(journal.CallID(call.Turn, call.Step, i+1)))
			}
		}
		s.machine.ModelEnded(w.now, result)
	})
}

func (w *world) propose(id string) journal.Call {
	call := journal.Call{ID: id, Tool: "client.pay", Arguments: journal.Inline(json.RawMessage(`{}`))}
	switch {
	case w.chance(2, "asks"):
		call.Question = journal.Inline(journal.Question{Kind: agents.CallbackApproval})
		if w.chance(4, "has a deadline") {
			call.Patience = 10 * time.Second
		}
	case w.chance(5, "refused"):
		call.Refusal = journal.Inline(journal.TextOutput("no"))
	}
	return call
}

func (w *world) runTool(s *segment, call journal.Call) {
	w.toSegment(s, func() {
		if s.cancelled {
			s.machine.ToolEnded(journal.NotRun(call.ID, "stopped"))
			return
		}
		w.entered[call.ID]++
		w.toSegment(s, func() {
			result := &journal.Result{Call: call.ID, Outcome: agents.OutcomeRan, Output: journal.Inline(journal.TextOutput(w.padding()))}
			if w.chance(8, "worker lost") {
				result = journal.Uncertain(call.ID, "lost")
			} else if w.chance(12, "raises") {
				result.Failure = &agents.Failure{Code: agents.CodeToolRaised}
			}
			s.machine.ToolEnded(result)
		})
	})
}

// padding is sometimes long enough to cut pages and to fill queues.
func (w *world) padding() string {
	if w.chance(3, "long") {
		return strings.Repeat("x", 7000)
	}
	return "x"
}
