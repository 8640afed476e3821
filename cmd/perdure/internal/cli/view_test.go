package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func reply(text string) *agents.MessageEntry {
	return &agents.MessageEntry{EntryInfo: agents.EntryInfo{ID: "r"}, Role: agents.RoleAssistant, Text: text}
}

func begin() agents.Event            { return &agents.EntryAdded{Entry: reply("")} }
func delta(text string) agents.Event { return &agents.TextDelta{EntryID: "r", Text: text} }
func reset(text string) agents.Event { return &agents.TextDelta{EntryID: "r", Text: text, Reset: true} }
func end(text string) agents.Event   { return &agents.EntryCompleted{Entry: reply(text)} }

// screen returns a view whose two streams share one terminal.
func screen() (*turnView, *strings.Builder) {
	var shown strings.Builder
	return newTurnView(&console{w: &shown}, &console{w: &shown}, true), &shown
}

// Rules: E4, E5, E6, E16, D12.
func TestAReplyIsShownOnce(t *testing.T) {
	const again = "\n(Disregard the text above: the reply starts again.)\n"
	for name, c := range map[string]struct {
		events []agents.Event
		want   string
	}{
		"every delta":             {[]agents.Event{begin(), delta("one "), delta("two"), end("one two")}, "one two\n"},
		"no delta":                {[]agents.Event{begin(), end("one two")}, "one two\n"},
		"no event":                {nil, "one two\n"},
		"missed tail":             {[]agents.Event{begin(), delta("one "), end("one two")}, "one two\n"},
		"missed start":            {[]agents.Event{delta("two"), end("one two")}, "one two\n"},
		"missed middle":           {[]agents.Event{begin(), delta("one "), delta("wo"), end("one two")}, "one wo" + again + "one two\n"},
		"late reader":             {[]agents.Event{begin(), delta("on"), reset("one t"), delta("wo"), end("one two")}, "one two\n"},
		"retry with same text":    {[]agents.Event{begin(), delta("one t"), reset("on"), delta("e two"), end("one two")}, "one two\n"},
		"retry with other text":   {[]agents.Event{begin(), delta("uno"), reset("one"), delta(" two"), end("one two")}, "uno" + again + "one two\n"},
		"retry with shorter text": {[]agents.Event{begin(), delta("one two 3"), reset("one two"), end("one two")}, "one two 3" + again + "one two\n"},
		"two replies":             {[]agents.Event{begin(), end("one"), begin(), delta("one two"), end("one two")}, "one\none two\n"},
	} {
		t.Run(name, func(t *testing.T) {
			view, shown := screen()
			for _, event := range c.events {
				require.NoError(t, view.show(event))
			}
			view.finish("one two")
			require.Equal(t, c.want, shown.String())
		})
	}
}

func TestDeltasAreShownAtOnceAndEscaped(t *testing.T) {
	view, shown := screen()
	require.NoError(t, view.show(begin()))
	for _, step := range []struct{ delta, screen string }{
		{"a\r", "a"},
		{"\nb\x1b", "a\nb\\x1b"},
		{"[2J\r", "a\nb\\x1b[2J"},
		{"c", "a\nb\\x1b[2J\\rc"},
	} {
		require.NoError(t, view.show(delta(step.delta)))
		require.Equal(t, step.screen, shown.String())
	}
}

// Rules: H2, D3.
func TestToolCallsAreShownAsTheyFinish(t *testing.T) {
	view, shown := screen()
	call := &agents.ToolCallEntry{ToolCallID: "c", Name: "shop.refund", Arguments: json.RawMessage(`{"id":7}`)}
	require.NoError(t, view.show(&agents.EntryCompleted{Entry: call}))
	require.Empty(t, shown.String())

	require.NoError(t, view.show(&agents.EntryCompleted{Entry: &agents.ToolResultEntry{
		ToolCallID: "c", Name: call.Name, IsError: true, Outcome: agents.OutcomeNotRun,
		ToolOutput: agents.ToolOutput{Content: []agents.Block{agents.TextBlock("no\n" + strings.Repeat("é", 500))}},
	}}))
	require.Equal(t, "• shop.refund {\"id\":7}\n  → not run: no\\n"+strings.Repeat("é", 61)+"…\n", shown.String())
}

func TestAPipeGetsOnlyTheLastReply(t *testing.T) {
	var out, progress strings.Builder
	view := newTurnView(&console{w: &out}, &console{w: &progress}, false)
	for _, event := range []agents.Event{begin(), delta("Let me see."), end("Let me see."), &agents.Notice{Level: "info", Message: "hm"}, begin(), end("Done.")} {
		require.NoError(t, view.show(event))
	}
	view.finish("Done.")
	require.Equal(t, "Done.\n", out.String())
	require.Equal(t, "info: hm\n", progress.String())
}
