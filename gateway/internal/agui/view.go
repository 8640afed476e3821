package agui

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A view is what the front end shows. It turns a session's events into those that bring it up to date.
type view struct {
	sessionID string
	emit      func(Event) error
	// err is the first of emit's, after which nothing is sent.
	err error

	messages []message
	// texts is what is shown of each reply.
	texts map[string]string
	// has holds the ids of the front end's messages and calls, and results those of the calls that have one.
	has, results map[string]bool
	// brought holds the calls that it had before this run.
	brought map[string]bool

	// held are calls of the front end's own tools, which it would run on sight, so it must not see them before they are allowed.
	ownTools map[string]bool
	held     map[string]*agents.ToolCallEntry

	// open is the reply that has been started and not ended, and heard the live text of the latest.
	open, heard string
	// parent is the message that calls belong to, until a result or another message comes.
	parent string
}

func newView(sessionID string, in *Input, emit func(Event) error) *view {
	v := &view{
		sessionID: sessionID, emit: emit, messages: slices.Clone(in.Messages), texts: map[string]string{},
		has: map[string]bool{}, brought: map[string]bool{}, results: map[string]bool{}, ownTools: map[string]bool{}, held: map[string]*agents.ToolCallEntry{},
	}
	for _, m := range in.Messages {
		v.has[m.ID] = true
		switch m.Role {
		case "assistant":
			v.texts[m.ID] = m.text()
		case "tool":
			v.results[m.ToolCallID] = true
		}
		for _, call := range m.ToolCalls {
			v.has[call.ID], v.brought[call.ID] = true, true
		}
	}
	for _, tool := range in.Tools {
		v.ownTools[guest.ToolPrefix+tool.Name] = true
	}
	return v
}

func (v *view) id(id string) string { return guest.Unique(v.sessionID, id) }

func (v *view) send(events ...Event) {
	for _, event := range events {
		if v.err == nil {
			v.err = v.emit(event)
		}
	}
}

func (v *view) show(event agents.Event) error {
	switch e := event.(type) {
	case *agents.EntryAdded:
		v.heard = ""
	case *agents.TextDelta:
		if e.Reset {
			v.heard = ""
		}
		v.heard += e.Text
		// The front end may be ahead, from a run that was cut short.
		if id := v.id(e.EntryID); !strings.HasPrefix(v.texts[id], v.heard) {
			v.write(id, v.heard)
		}
	case *agents.EntryCompleted:
		v.complete(e.Entry)
	case *agents.WaitStarted:
		v.send(custom("perdure.wait_started", e.Wait))
	case *agents.WaitEnded:
		v.send(custom("perdure.wait_ended", e.WaitID))
	}
	return v.err
}

func (v *view) complete(entry agents.Entry) {
	id := v.id(entry.Info().ID)
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if v.parent = ""; e.Role == agents.RoleAssistant {
			v.write(id, e.Text)
			v.endText()
			v.parent = id
		}
	case *agents.ReasoningEntry:
		v.reason(id, e.Text)
	case *agents.ToolCallEntry:
		if v.parent == "" {
			v.parent = id
		}
		if v.ownTools[e.Name] {
			v.held[e.ToolCallID] = e
		} else {
			v.call(v.id(e.ToolCallID), e.Name, e.Arguments)
		}
	case *agents.ToolResultEntry:
		if held := v.held[e.ToolCallID]; held != nil {
			v.call(v.id(e.ToolCallID), held.Name, held.Arguments)
		}
		v.result(id, e)
		v.parent = ""
	}
}

// write makes a reply read as text.
func (v *view) write(id, text string) {
	tail, extends := strings.CutPrefix(text, v.texts[id])
	if !extends {
		// The model call was retried. AG-UI can take text back only by restating the conversation.
		v.endText()
		v.texts[id], tail = "", text
		v.send(Event{Type: "MESSAGES_SNAPSHOT", Messages: v.snapshot()})
	}
	if tail == "" {
		return
	}
	if v.open != id {
		v.endText()
		v.open = id
		v.reply(id)
		v.send(Event{Type: "TEXT_MESSAGE_START", MessageID: id, Role: "assistant"})
	}
	v.texts[id] = text
	v.send(Event{Type: "TEXT_MESSAGE_CONTENT", MessageID: id, Delta: tail})
}

func (v *view) endText() {
	if v.open != "" {
		v.send(Event{Type: "TEXT_MESSAGE_END", MessageID: v.open})
		v.open = ""
	}
}

// reply returns an assistant message, which it adds if it is new.
func (v *view) reply(id string) *message {
	i := slices.IndexFunc(v.messages, func(m message) bool { return m.ID == id })
	if i < 0 {
		i, v.messages = len(v.messages), append(v.messages, message{ID: id, Role: "assistant"})
	}
	return &v.messages[i]
}

// snapshot leaves out reasoning, which the front end then keeps as it has it.
func (v *view) snapshot() []message {
	all := []message{}
	for _, m := range v.messages {
		if text, written := v.texts[m.ID]; written {
			m.Content = quote(text)
		}
		if m.Role != "reasoning" && m.Role != "activity" {
			all = append(all, m)
		}
	}
	return all
}

func custom[T agents.Callback | agents.Wait | string](name string, value T) Event {
	data, _ := json.Marshal(value) // it was all decoded from JSON
	return Event{Type: "CUSTOM", Name: name, Value: data}
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func (v *view) reason(id, text string) {
	if v.has[id] || text == "" {
		return
	}
	v.has[id] = true
	v.send(
		Event{Type: "REASONING_START", MessageID: id},
		Event{Type: "REASONING_MESSAGE_START", MessageID: id, Role: "reasoning"},
		Event{Type: "REASONING_MESSAGE_CONTENT", MessageID: id, Delta: text},
		Event{Type: "REASONING_MESSAGE_END", MessageID: id},
		Event{Type: "REASONING_END", MessageID: id},
	)
}

func (v *view) call(id, toolID string, arguments json.RawMessage) {
	if v.has[id] {
		return
	}
	if v.has[id] = true; v.parent == "" {
		v.parent = id + "_message"
	}
	called := function{Name: strings.TrimPrefix(toolID, guest.ToolPrefix), Arguments: string(arguments)}
	parent := v.reply(v.parent)
	parent.ToolCalls = append(slices.Clip(parent.ToolCalls), toolCall{ID: id, Type: "function", Function: called})
	v.send(
		Event{Type: "TOOL_CALL_START", ToolCallID: id, ToolCallName: called.Name, ParentMessageID: parent.ID},
		Event{Type: "TOOL_CALL_ARGS", ToolCallID: id, Delta: called.Arguments},
		Event{Type: "TOOL_CALL_END", ToolCallID: id},
	)
}

// resultBytes keeps an event under the 10 MiB at which the reference client gives up, however it is escaped.
const resultBytes = limits.MiB

func (v *view) result(id string, e *agents.ToolResultEntry) {
	callID := v.id(e.ToolCallID)
	if v.results[callID] {
		return
	}
	v.results[callID] = true
	text := limits.Clip(cmp.Or(agents.JoinText(e.Content), string(e.StructuredContent)), resultBytes)
	v.messages = append(v.messages, message{ID: id, Role: "tool", ToolCallID: callID, Content: quote(text)})
	v.send(Event{
		Type: "TOOL_CALL_RESULT", MessageID: id, ToolCallID: callID, Role: "tool", Content: &text,
		Metadata: map[string]string{"outcome": string(e.Outcome)},
	})
}
