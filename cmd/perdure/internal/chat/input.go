package chat

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
)

// mostLines is where the editor would cut a paste without a word.
const mostLines = 10000

var commands = []string{"/approve", "/deny", "/edit", "/always", "/choose", "/help", "/happened", "/not-happened", "/resume", "/quit"}

const help = `Enter           send; while the agent works, this steers it
Ctrl-J          a new line
Up, Down        earlier messages
Ctrl-C          interrupt the turn, or else clear the line
Ctrl-D, /quit   leave; the session goes on
/approve        run the call that is shown
/always         also later calls with the same arguments
/edit           change its arguments, then approve
/deny [reason]  refuse it; the model reads the reason
/happened       the call in doubt had its effect; add its result
/not-happened   it had none, so it may be made again
/choose 2       answer the agent's question with its second choice
/resume         carry on after a turn that failed
Tab completes a command. Start a message with // to send one /.`

func newEditor() textarea.Model {
	editor := textarea.New()
	editor.ShowLineNumbers, editor.DynamicHeight, editor.MinHeight, editor.MaxWidth = false, true, 1, 0
	// Without a limit of its own on content, the editor takes its height for one.
	editor.MaxHeight, editor.MaxContentHeight = 8, 1<<30
	editor.KeyMap.InsertNewline = key.NewBinding(key.WithKeys("ctrl+j", "alt+enter", "shift+enter"))
	editor.KeyMap.Paste.SetEnabled(false)
	editor.SetStyles(textarea.Styles{Focused: textarea.StyleState{Prompt: accent}, Cursor: textarea.CursorStyle{Blink: true}})
	editor.SetVirtualCursor(false)
	editor.SetPromptFunc(len(margin), func(line textarea.PromptInfo) string {
		if line.LineNumber == 0 {
			return "› "
		}
		return margin
	})
	editor.Focus()
	return editor
}

func (m *model) press(press tea.KeyPressMsg) tea.Cmd {
	draft, name := m.editor.Value(), press.String()
	again := m.hint == leaveHint
	m.hint = ""
	switch {
	case name == "ctrl+c":
		return m.cancel(again)
	case name == "ctrl+d" && draft == "":
		m.leaving = true
	case name == "ctrl+z":
		return tea.Suspend
	case name == "enter":
		m.editor.Reset()
		m.submit(strings.TrimSpace(draft))
	case name == "tab":
		if matches := completions(draft); len(matches) > 0 {
			m.editor.SetValue(matches[0])
		}
	case name == "up" && m.recall(draft, -1), name == "down" && m.recall(draft, 1):
	default:
		return m.write(press)
	}
	return nil
}

const leaveHint = "Ctrl-C again or Ctrl-D leaves. The session goes on."

func (m *model) cancel(again bool) tea.Cmd {
	switch {
	case m.leaving:
		return tea.Quit
	case m.isDoing(interrupting):
	case m.transcript.turnID != "" || m.isDoing(sending):
		m.interrupt()
	case m.editor.Value() != "":
		m.editor.Reset()
	case again:
		m.leaving = true
	default:
		m.hint = leaveHint
	}
	return nil
}

func (m *model) paste(text string) tea.Cmd {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if m.editor.LineCount()+strings.Count(text, "\n") > mostLines {
		m.hint = fmt.Sprintf("A message here has at most %d lines. Pipe a longer one to perdure send.", mostLines)
		return nil
	}
	return m.write(tea.PasteMsg{Content: text})
}

func (m *model) write(input tea.Msg) (cmd tea.Cmd) {
	if m.editor.Value() == "" {
		m.begunAt = m.answerable
	}
	m.editor, cmd = m.editor.Update(input)
	return cmd
}

// giveBack returns text to the editor, ahead of whatever was typed meanwhile.
func (m *model) giveBack(text string, begunAt question) {
	m.editor.SetValue(strings.TrimSpace(text + "\n" + m.editor.Value()))
	m.begunAt = begunAt
}

// recall steps through the messages sent, unless that would lose a draft. Commands are never among them.
func (m *model) recall(draft string, step int) bool {
	all := append(slices.Clip(m.sent), "")
	at := slices.Index(all, draft)
	if at < 0 || at+step < 0 || at+step >= len(all) {
		return false
	}
	m.editor.SetValue(all[at+step])
	m.begunAt = question{}
	return true
}

func completions(draft string) []string {
	return slices.DeleteFunc(slices.Clone(commands), func(command string) bool {
		return draft == "" || !strings.HasPrefix(command, strings.ToLower(draft))
	})
}

func (m *model) submit(text string) {
	word, rest := text, ""
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		word, rest = text[:i], strings.TrimSpace(text[i:])
	}
	switch word = strings.ToLower(word); {
	case text == "":
	// A path is not a command.
	case !strings.HasPrefix(word, "/") || strings.Count(word, "/") > 1:
		m.sent = append(slices.DeleteFunc(m.sent, func(earlier string) bool { return earlier == text }), text)
		if strings.HasPrefix(text, "//") {
			text = text[1:]
		}
		if c, _ := m.current(); c.Kind == agents.CallbackQuestion && m.begunAt == questionOf(c) {
			m.answer(m.begunAt, agents.Reply(text), text)
		} else if m.send(text); m.shown != (question{}) && m.transcript.blocked {
			m.hint = "That was a message, not an answer. The question is still open."
		}
	case word == "/help":
		m.transcript.add(marked(" ", paragraph(help, m.transcript.width, faint)))
	case word == "/quit":
		m.leaving = true
	case word == "/resume":
		m.resume()
	case word == "/choose":
		m.choose(rest)
	case slices.Contains(commands, word):
		m.decide(word, rest)
	default:
		m.editor.SetValue(text)
		m.hint = "There is no such command. /help lists them, and // sends a /."
	}
}

func (m *model) choose(number string) {
	c, _ := m.current()
	switch n, err := strconv.Atoi(number); {
	case len(c.Choices) == 0:
		m.hint = "No question with choices is shown."
	case m.begunAt != questionOf(c):
		m.hint = "You began that before this question came. Read it, then answer."
	case err != nil || n < 1 || n > len(c.Choices):
		m.hint = fmt.Sprintf("Give a number from 1 to %d, or type an answer of your own.", len(c.Choices))
	default:
		m.answer(m.begunAt, agents.Reply(c.Choices[n-1]), c.Choices[n-1])
	}
}

func (m *model) decide(command, rest string) {
	c, open := m.current()
	q, typed := questionOf(c), command+" "+rest
	answer := agents.Allow()
	switch settles := strings.HasSuffix(command, "happened"); {
	case settles && c.Kind != agents.CallbackDoubt:
		m.hint = "No doubt is shown."
		return
	case !settles && (!open || c.Kind != agents.CallbackApproval):
		m.hint = "No approval is waiting."
		return
	case m.begunAt != q:
		m.hint = "You began that before this question came. Read it, then answer."
		return
	case command == "/happened":
		if answer = agents.Happened(rest); rest == "" {
			answer.Result = nil
		}
	case settles:
		answer = agents.DidNotHappen()
		answer.Reason = rest
	case command == "/edit":
		m.editor.SetValue("/approve " + describe.Arguments(c.Input))
		m.hint = "Edit the arguments. Enter approves them."
		return
	case command == "/deny":
		answer = agents.Deny(rest)
	case rest != "" && (command == "/always" || !strings.HasPrefix(rest, "{") || !json.Valid([]byte(rest))):
		m.editor.SetValue(typed)
		m.hint = "Only /approve takes more, and that is the arguments as a JSON object."
		return
	case command == "/always":
		answer.Scope = agents.ScopeSession
	case rest != "":
		answer.Arguments = json.RawMessage(rest)
	}
	m.answer(q, answer, typed)
}
