package cli

import (
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/safe"
)

// A turnView shows one turn while it happens.
type turnView struct {
	out, progress *console
	// streams says that replies are shown as they are written. Otherwise finish shows the last.
	streams bool

	calls describe.Calls
	// replyID is the reply being written, if the view has it from its start.
	replyID string
	// text is what is known of that reply, and shown is what is on the screen.
	// After a retry of the model call, shown is ahead for a while.
	text, shown string
	// last is the latest reply that was shown whole.
	last string
}

func newTurnView(out, progress *console, streams bool) *turnView {
	return &turnView{out: out, progress: progress, streams: streams}
}

// show is a starter.EventHandler. It fails once the output is gone.
func (v *turnView) show(event agents.Event) error {
	call := v.calls.Follow(event)
	switch e := event.(type) {
	case *agents.EntryAdded:
		if m, ok := e.Entry.(*agents.MessageEntry); ok && m.Role == agents.RoleAssistant {
			v.replyID, v.text = m.ID, ""
		}
	case *agents.TextDelta:
		v.delta(e)
	case *agents.EntryCompleted:
		v.entry(e.Entry, call)
	case *agents.CallbackOpened:
		if e.Callback.Kind == agents.CallbackDoubt {
			v.progress.asidef("%s opened: %s", e.Callback.ID, e.Callback.Title)
		}
	case *agents.Notice, *agents.CallbackUpdated, *agents.CallbackResolved, *agents.WaitStarted, *agents.WaitEnded, *agents.EventReceived:
		v.out.endLine()
		v.progress.asidef("%s", describe.Event(e))
	}
	return v.out.err
}

// showPause is the handler where progress is not shown. Silence would hide a mistyped address for a day.
func (v *turnView) showPause(event agents.Event) error {
	if e, ok := event.(*agents.WaitStarted); ok && e.Wait.Kind == agents.WaitPause {
		v.progress.linef("perdure: %s", describe.Event(e))
	}
	return nil
}

func (v *turnView) delta(d *agents.TextDelta) {
	if d.Reset {
		v.replyID, v.text = d.EntryID, ""
	}
	if !v.streams || d.EntryID != v.replyID {
		return
	}
	v.text += d.Text
	// A final CR waits, as the next delta may make it a CRLF.
	if text := strings.TrimSuffix(v.text, "\r"); !strings.HasPrefix(v.shown, text) {
		v.advance(text)
	}
}

// advance brings the screen up to text. What was shown cannot be taken back,
// since it may have scrolled away, so a reply that changed is begun again.
func (v *turnView) advance(text string) {
	rest, continues := strings.CutPrefix(text, v.shown)
	if !continues {
		v.out.endLine()
		v.progress.asidef("(Disregard the text above: the reply starts again.)")
	}
	v.out.text(rest)
	v.shown = text
}

func (v *turnView) entry(entry agents.Entry, ended describe.Call) {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Role == agents.RoleAssistant && v.streams {
			v.advance(e.Text)
			v.out.endLine()
			v.replyID, v.text, v.shown = "", "", ""
			if e.Text != "" {
				v.last = e.Text
			}
		}
	case *agents.CheckpointEntry:
		v.out.endLine()
		v.progress.asidef("%s", brief(describe.Entry(e)))
	case *agents.ToolResultEntry:
		v.out.endLine()
		v.progress.asidef("%s", brief("• "+ended.Name+" "+string(ended.Arguments)))
		v.progress.asidef("%s", brief("  → "+describe.Result(e)))
	}
}

// writing reports whether a reply is partly shown.
func (v *turnView) writing() bool { return v.shown != "" }

// finish shows the turn's final text, unless it has been shown.
func (v *turnView) finish(text string) {
	if text != v.last {
		v.advance(text)
		v.out.endLine()
	}
}

// brief cuts a line of progress to fit a narrow terminal.
func brief(line string) string {
	const width = 79
	// No character takes more than four bytes, so a huge result is not escaped only to be cut.
	runes := []rune(safe.Line(line[:min(len(line), 4*(width+1))]))
	if len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return string(runes)
}
