package chat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/safe"
)

// A question is one revision of one callback. The zero value is none.
//
// No key answers a question. It takes a command or a line of text, and one begun after the
// question had been on the screen for a glance. So whatever was typed ahead,
// or for a question that has since been settled or edited, answers nothing.
type question struct {
	id       string
	revision int
}

const glance = 500 * time.Millisecond

// glanced says that a question has been on the screen for a glance.
type glanced question

func questionOf(c agents.Callback) question { return question{c.ID, c.Revision} }

// current returns the callback to show: the one on the screen while it awaits
// the user, or else the first that does, or else any. A doubt gives way to an approval.
func (m *model) current() (agents.Callback, bool) {
	open := m.transcript.open
	if len(open) == 0 {
		return agents.Callback{}, false
	}
	if urgent := slices.DeleteFunc(slices.Clone(open), func(c agents.Callback) bool { return c.Kind == agents.CallbackDoubt }); len(urgent) > 0 {
		open = urgent
	}
	shown, awaited := slices.IndexFunc(open, func(c agents.Callback) bool { return c.ID == m.shown.id }), slices.IndexFunc(open, m.awaitsUser)
	if shown >= 0 && (awaited < 0 || m.awaitsUser(open[shown])) {
		return open[shown], true
	}
	return open[max(awaited, 0)], true
}

func isForPerson(c agents.Callback) bool {
	return c.Kind == agents.CallbackApproval || c.Kind == agents.CallbackDoubt || c.Kind == agents.CallbackQuestion
}

func (m *model) awaitsUser(c agents.Callback) bool {
	return isForPerson(c) && c.Awaits(m.By)
}

// ask prints the current question if it is new. It goes to the scrollback, where arguments of any length are whole.
func (m *model) ask() {
	c, open := m.current()
	if questionOf(c) == m.shown {
		return
	}
	m.shown, m.answerable = questionOf(c), question{}
	if !open {
		return
	}
	width := m.transcript.width
	card := paragraph(safe.Line(c.Title), width, bold) + "\n" + ansi.Hardwrap(strings.Join(describe.Callback(c, time.Now()), "\n"), width, true)
	bar := caution.Render("┃") + " "
	m.transcript.add(bar + strings.ReplaceAll(card, "\n", "\n"+bar))
}

// prompt says what the question on the screen waits for.
func (m *model) prompt(c agents.Callback) string {
	width, others := m.transcript.width, ""
	if n := len(m.transcript.open) - 1; n > 0 {
		others = fmt.Sprintf(" (%d more after it)", n)
	}
	switch {
	case !isForPerson(c):
		return paragraph(describe.Answerer(c), width, caution)
	case c.Kind == agents.CallbackApproval && !c.MayAnswer(m.By) && c.Owner != "" && names.SamePerson(c.Owner, m.By):
		return paragraph("Waiting for an approver. The session is yours, so you can only withdraw the request: /deny [reason]", width, caution)
	case !c.MayAnswer(m.By):
		return paragraph(fmt.Sprintf("Waiting for an approver, which %s is not.", m.By), width, caution)
	case !m.awaitsUser(c):
		return paragraph(fmt.Sprintf("Waiting for other approvers: %s allows.", describe.Tally(c)), width, caution)
	}
	asked, choices := "Allow "+c.Tool.ID+"?", "Type /approve, /deny [reason] or /edit"
	switch {
	case c.Kind == agents.CallbackDoubt:
		asked, choices = c.Title, "Later calls of it are held. Type /happened [result] or /not-happened [reason]"
	case c.Kind == agents.CallbackQuestion:
		if asked, choices = safe.Line(c.Title), "Type your answer"; len(c.Choices) > 0 {
			choices += ", or /choose and the number of a choice"
		}
	case c.Hook == "" && c.Quorum <= 1:
		choices = "Type /approve, /always, /deny [reason] or /edit"
	}
	line := caution.Bold(true).Render(brief(asked+others, width))
	if m.answerable == m.shown {
		line += "\n" + paragraph(choices, width, caution)
	}
	return line
}
