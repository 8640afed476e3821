package chat

import (
	"encoding/json"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A sitting drives a model whose commands never run, so its requests stay queued.
type sitting struct{ *model }

func sit(t *testing.T) sitting {
	s := sitting{newModel(t.Context(), Options{Session: new(starter.Session), Agent: "clerk", By: "treasurer"})}
	s.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	s.Update(batch{caughtUp{}, &agents.TurnStarted{EventInfo: agents.EventInfo{TurnID: "turn-1"}}})
	return s
}

func (s sitting) types(keys string) {
	for _, r := range keys {
		if r == '\n' {
			s.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
		} else {
			s.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
}

func (s sitting) gets(news ...tea.Msg) { s.Update(batch(news)) }
func (s sitting) looks()               { s.Update(glanced(s.shown)) }

func approval(id string, revision int) agents.Callback {
	return agents.Callback{ID: id, Kind: agents.CallbackApproval, Revision: revision, Input: json.RawMessage(`{"amount":9}`)}
}

func opened(id string) tea.Msg { return &agents.CallbackOpened{Callback: approval(id, 0)} }

// Rules: L5.
func TestOnlyACommandBegunForTheQuestionAnswersIt(t *testing.T) {
	settled := &agents.CallbackResolved{CallbackID: "a", Resolution: agents.ResolutionExpired}
	edited := &agents.CallbackUpdated{Change: agents.ChangeEdited, Callback: approval("a", 1)}
	for name, c := range map[string]struct {
		act     func(sitting)
		answers bool
	}{
		"typed for it":     {func(s sitting) { s.gets(opened("a")); s.looks(); s.types("/Approve\n") }, true},
		"edited and sent":  {func(s sitting) { s.gets(opened("a")); s.looks(); s.types("/edit\n\n") }, true},
		"typed again":      {func(s sitting) { s.types("/a"); s.gets(opened("a")); s.looks(); s.types("pprove\n/approve\n") }, true},
		"other keys":       {func(s sitting) { s.gets(opened("a")); s.looks(); s.types("\ny\nyes\napprove\n/approve not\n") }, false},
		"pasted":           {func(s sitting) { s.gets(opened("a")); s.looks(); s.Update(tea.PasteMsg{Content: "/approve\n"}) }, false},
		"begun before it":  {func(s sitting) { s.types("/a"); s.gets(opened("a")); s.looks(); s.types("pprove\n") }, false},
		"begun as it came": {func(s sitting) { s.gets(opened("a")); s.types("/a"); s.looks(); s.types("pprove\n") }, false},
		"begun for another": {func(s sitting) {
			s.gets(opened("a"), opened("b"))
			s.looks()
			s.types("/approve")
			s.gets(settled)
			s.looks()
			s.types("\n")
		}, false},
		"begun before an edit": {func(s sitting) {
			s.gets(opened("a"))
			s.looks()
			s.types("/approve")
			s.gets(edited)
			s.looks()
			s.types("\n")
		}, false},
		"an earlier glance": {func(s sitting) {
			s.gets(opened("a"))
			s.gets(edited)
			s.Update(glanced{id: "a"})
			s.types("/approve\n")
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := sit(t)
			c.act(s)
			require.Equal(t, c.answers, s.isDoing(answering))
		})
	}
}

// Rules: E6, E16.
func TestAReplyReachesTheScrollbackOnce(t *testing.T) {
	const whole, again = "one\n\ntwo\n\nthree", "· Disregard the text above: the reply starts again.|"
	for name, c := range map[string]struct {
		deltas []string
		want   string
	}{
		"every delta":           {[]string{"one\n\ntw", "o\n\nthree"}, "  one|  two|  three"},
		"no delta":              {nil, "  one|  two|  three"},
		"retry with same text":  {[]string{"one\n\ntwo\n", "!on", "e\n\ntwo"}, "  one|  two|  three"},
		"retry before it shows": {[]string{"uno", "!one"}, "  one|  two|  three"},
		"retry with other text": {[]string{"uno\n\ndos\n", "!one\n\n"}, "  uno|" + again + "  one|  two|  three"},
	} {
		t.Run(name, func(t *testing.T) {
			view := &transcript{width: 70}
			for _, delta := range c.deltas {
				text, reset := strings.CutPrefix(delta, "!")
				view.apply(&agents.TextDelta{Text: text, Reset: reset})
				view.settle()
			}
			view.apply(&agents.EntryCompleted{Entry: &agents.MessageEntry{Role: agents.RoleAssistant, Text: whole}})
			view.apply(&agents.TurnEnded{State: &agents.Completed{RecordInfo: agents.RecordInfo{Text: whole}}})
			require.Equal(t, c.want, strings.ReplaceAll(ansi.Strip(strings.Join(view.final, "|")), "\n  \n", "|"))
		})
	}
}

func TestAMessageThatFailsIsGivenBack(t *testing.T) {
	s := sit(t)
	s.types("pay\nmore")
	s.Update(requested{&agents.UnconfirmedError{}})
	require.Equal(t, "pay\nmore", s.editor.Value())
	require.NotEmpty(t, s.unconfirmed["pay"])
}

func TestWhatIsUnderWayFitsTheScreen(t *testing.T) {
	s := sit(t)
	s.gets(&agents.TextDelta{Text: "```\n" + strings.Repeat("a long listing\n", 100) + "the end"})
	view := s.View().Content
	require.Contains(t, view, "the end")
	require.Less(t, strings.Count(view, "\n"), 24)
}
