package chat

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/cmd/perdure/internal/markdown"
	"github.com/perdure-run/agents/internal/base/safe"
)

// A transcript folds a session's events into blocks that are final, which go
// to the terminal's scrollback, and what is still under way.
type transcript struct {
	// width is what the margin leaves.
	width int
	// final holds the blocks that have not been printed yet.
	final []string

	// turnID is the active turn, if there is one.
	turnID  string
	blocked bool
	// replyID is the reply being written and text is what is known of it. The
	// part that is settled is final; after a retry of the model call it is ahead for a while.
	replyID, text, settled string
	// steers are messages that wait for the reply to end, as the model reads them only then.
	steers []string
	calls  describe.Calls
	open   []agents.Callback
	waits  []agents.Wait
	// last is the turn's latest reply.
	last string
}

func (t *transcript) apply(event agents.Event) {
	call := t.calls.Follow(event)
	switch e := event.(type) {
	case *agents.TurnStarted:
		t.turnID, t.last = e.TurnID, ""
	case *agents.EntryAdded:
		if m, ok := e.Entry.(*agents.MessageEntry); ok && m.Role == agents.RoleAssistant {
			t.replyID = m.ID
		}
	case *agents.TextDelta:
		if e.Reset {
			t.text = ""
		}
		t.text += e.Text
	case *agents.EntryCompleted:
		t.entry(e.Entry, call)
	case *agents.CallbackOpened:
		t.open = append(t.open, e.Callback)
	case *agents.CallbackUpdated:
		if i := t.find(e.Callback.ID); i >= 0 {
			t.open[i] = e.Callback
		}
		if e.Change != agents.ChangeClaimed {
			t.note(caution, subject(e.Callback)+" "+describe.Change(e))
		}
	case *agents.CallbackResolved:
		if i := t.find(e.CallbackID); i >= 0 {
			t.note(caution, subject(t.open[i])+" "+describe.Resolution(e.CallbackID, e.Resolution, e.Answer))
			t.open = slices.Delete(t.open, i, i+1)
		}
	case *agents.WaitStarted:
		t.waits = append(t.waits, e.Wait)
		t.note(caution, "The turn is "+strings.TrimPrefix(describe.Wait(e.Wait), "a subagent is "))
	case *agents.WaitEnded:
		t.waits = slices.DeleteFunc(t.waits, func(w agents.Wait) bool { return w.ID == e.WaitID })
	case *agents.TurnUpdated:
		t.blocked = e.Status == agents.TurnBlocked
	case *agents.Notice, *agents.EventReceived:
		t.note(faint, describe.Event(e))
	case *agents.TurnEnded:
		t.end(e.State)
	}
}

func (t *transcript) find(callbackID string) int {
	return slices.IndexFunc(t.open, func(c agents.Callback) bool { return c.ID == callbackID })
}

func subject(c agents.Callback) string { return cmp.Or(c.Tool.ID, c.Title) }

func (t *transcript) entry(entry agents.Entry, ended describe.Call) {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		switch {
		case e.Role == agents.RoleAssistant:
			t.finishReply(e.Text)
		case e.Role != agents.RoleUser:
		case t.replyID != "":
			t.steers = append(t.steers, describe.Content(e.Content))
		default:
			t.message(describe.Content(e.Content))
		}
	case *agents.ToolResultEntry:
		t.result(ended, e)
	case *agents.ContextMessage:
		if e.Kind == agents.ContextTask {
			t.note(faint, brief(e.Text, 2*t.width))
		}
	case *agents.CheckpointEntry:
		t.note(faint, "From here on, the model reads a summary of the earlier conversation.")
	}
}

func (t *transcript) add(block string) { t.final = append(t.final, block) }

func (t *transcript) message(text string) {
	t.add(marked(accent.Render("›"), paragraph(text, t.width, bold)))
}

// note adds a remark of the chat's own, which may quote anyone.
func (t *transcript) note(style lipgloss.Style, text string) {
	t.add(marked(style.Render("·"), paragraph(safe.Line(text), t.width, style)))
}

func (t *transcript) render(source string) string {
	if block := markdown.Render(source, t.width); block != "" {
		return marked(" ", block)
	}
	return ""
}

// settle makes final the blocks of the reply that can no longer change.
func (t *transcript) settle() {
	if !strings.HasPrefix(t.settled, t.text) {
		t.advance(markdown.Settled)
	}
}

// advance makes more of the reply final. What is in the scrollback cannot be
// taken back, so a reply that changed is begun again.
func (t *transcript) advance(ready func(rest string) int) {
	rest, continues := strings.CutPrefix(t.text, t.settled)
	if !continues {
		t.note(caution, "Disregard the text above: the reply starts again.")
		t.settled = ""
	}
	for n := ready(rest); n > 0; n = ready(rest) {
		if block := t.render(rest[:n]); block != "" {
			t.add(block)
		}
		t.settled, rest = t.text[:len(t.settled)+n], rest[n:]
	}
}

func (t *transcript) finishReply(text string) {
	t.text = text
	t.advance(func(rest string) int { return cmp.Or(markdown.Settled(rest), len(rest)) })
	for _, steer := range t.steers {
		t.message(steer)
	}
	t.replyID, t.text, t.settled, t.steers, t.last = "", "", "", nil, cmp.Or(text, t.last)
}

func (t *transcript) result(call describe.Call, result *agents.ToolResultEntry) {
	mark := good.Render("✓")
	switch {
	case result.Outcome == agents.OutcomeUnknown:
		mark = caution.Render("?")
	case result.IsError:
		mark = bad.Render("✗")
	}
	t.add(marked(mark, t.call(call)+"\n"+faint.Render(brief("└ "+describe.Result(result), t.width))))
}

func (t *transcript) call(call describe.Call) string {
	return ansi.Truncate(safe.Line(call.Name)+" "+faint.Render(brief(string(call.Arguments), t.width)), t.width, "…")
}

func (t *transcript) end(record agents.Record) {
	// A hook can give a turn a text that no reply had.
	if text := record.Info().Text; text != t.last {
		t.finishReply(text)
	}
	switch r := record.(type) {
	case *agents.Completed:
		if r.StopReason != "" || r.InvalidOutput != nil {
			t.note(caution, "The turn "+describe.End(r))
		}
	case *agents.Failed:
		t.note(bad, "The turn "+describe.End(r))
		t.note(faint, "/resume carries on from there.")
	default:
		t.note(caution, "The turn "+describe.End(r))
	}
	t.turnID, t.calls, t.waits, t.blocked = "", nil, nil, false
	// These may have opened before the first turn that is shown.
	t.open = slices.Clone(record.Info().Doubts)
}

// underWay returns the blocks that are not final yet.
func (t *transcript) underWay() (blocks []string) {
	if rest, ok := strings.CutPrefix(t.text, t.settled); ok {
		if block := t.render(rest); block != "" {
			blocks = append(blocks, block)
		}
	}
	for _, steer := range t.steers {
		blocks = append(blocks, marked(faint.Render("›"), faint.Render(brief(steer, t.width))))
	}
	var calls []string
	for _, call := range t.calls {
		calls = append(calls, marked(accent.Render("•"), t.call(call)))
	}
	if len(calls) > 0 {
		blocks = append(blocks, strings.Join(calls, "\n"))
	}
	return blocks
}
