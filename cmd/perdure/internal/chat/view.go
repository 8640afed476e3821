package chat

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
)

const frame = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// activity is what the chat waits for, unless that is a person.
func (m *model) activity() string {
	switch {
	case m.lost:
		return "Reconnecting"
	case !m.live:
		return "Loading"
	case len(m.requests) > 0:
		return m.requests[len(m.requests)-1].doing
	case m.transcript.turnID == "" || m.transcript.blocked:
	case len(m.transcript.waits) > 0 && m.transcript.waits[0].Kind == agents.WaitPause:
		return "Waiting for the " + safe.Line(m.transcript.waits[0].Key)
	case len(m.transcript.waits) > 0 && len(m.transcript.waits) >= len(m.transcript.calls) && m.transcript.replyID == "":
		return cmp.Or(map[agents.WaitKind]string{agents.WaitSleep: "Sleeping", agents.WaitEvent: "Waiting for an event"}[m.transcript.waits[0].Kind], "Working")
	default:
		return "Working"
	}
	return ""
}

func (m *model) View() tea.View {
	if m.height == 0 || (m.leaving && len(m.requests) == 0) {
		return tea.NewView("")
	}
	var blocks []string
	if activity := m.activity(); activity != "" {
		elapsed := time.Since(m.since)
		mark := accent.Render(string(spinner[int(elapsed/frame)%len(spinner)]))
		blocks = append(m.transcript.underWay(), marked(mark, faint.Render(fmt.Sprintf("%s… %s", activity, elapsed.Truncate(time.Second)))))
	} else if c, open := m.current(); open {
		blocks = []string{marked(caution.Render("?"), m.prompt(c))}
	}

	editor, footer := m.editor.View(), margin+m.footer()
	above := ""
	if len(blocks) > 0 {
		// Rows that scroll off the screen could never be redrawn.
		room := m.height - lipgloss.Height(editor) - lipgloss.Height(footer) - 3
		above = "\n" + lastLines(strings.Join(blocks, "\n\n"), max(room, 1)) + "\n"
	}
	view := tea.NewView(above + "\n" + editor + "\n" + footer)
	if view.Cursor = m.editor.Cursor(); view.Cursor != nil {
		view.Cursor.Y += lipgloss.Height(above)
	}
	return view
}

func (m *model) footer() string {
	text := "Enter sends · Ctrl-J new line · /help · Ctrl-D leaves"
	switch matches := completions(m.editor.Value()); {
	case m.hint != "":
		return strings.ReplaceAll(paragraph(m.hint, m.transcript.width, caution), "\n", "\n"+margin)
	case len(matches) > 0:
		text = strings.Join(matches, "  ")
	case m.transcript.turnID != "":
		text = "Enter steers · Ctrl-C interrupts the turn"
	}
	return faint.Render(brief(text, m.transcript.width))
}
