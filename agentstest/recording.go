package agentstest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/starter"
)

// A Recording is a stored session, for [Replay].
type Recording struct {
	settings starter.SessionOptions
	entries  []agents.Entry
	turns    []*recordedTurn
	// open is the turn whose events are being read.
	open *recordedTurn
}

// Record reads a session, which needs no worker. It leaves out the session's choice of a model, since that is the agent's to change.
func Record(ctx context.Context, session *starter.Session) (*Recording, error) {
	options, err := session.Options(ctx)
	if err != nil {
		return nil, err
	}
	options.Model, options.ReasoningEffort, options.SignedIn = "", "", false
	r := &Recording{settings: *options}
	for event, err := range session.Events(ctx, &starter.EventsOptions{StoredOnly: true}) {
		if err != nil {
			return nil, err
		}
		r.add(event)
	}
	return r, nil
}

// ReadRecording reads what `perdure events --json` prints, which a test can keep in a file. That lacks the session's own instructions and inputs.
func ReadRecording(lines io.Reader) (*Recording, error) {
	r := &Recording{}
	for decoder, n := json.NewDecoder(safe.NewTextReader(lines)), 1; ; n++ {
		var line json.RawMessage
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) && len(r.turns) > 0 {
			return r, nil
		} else if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w: it has the events of no turn; write it with `perdure events SESSION --json`", agents.ErrInvalidArgument)
		}
		var event agents.Event
		if err == nil {
			event, err = agents.UnmarshalEvent(line)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", n, err)
		}
		r.add(event)
	}
}

// A recordedTurn includes any that resumed it.
type recordedTurn struct {
	id string
	// history is how many of the session's entries come before it.
	history int
	// messages holds the first, and those that joined it.
	messages []recordedMessage
	context  []agents.Context
	calls    []recordedCall
	tools    []agents.ToolSpec
	// results counts those so far, and concluded says that the latest reply made no call.
	results   int
	concluded bool
	ends      []agents.Record
}

type recordedMessage struct {
	agents.Message
	// after is how many calls came before it, or -1 if it came only after a final reply.
	after int
}

type recordedCall struct {
	agents.ToolCall
	// step is the same for the calls of one reply.
	step   int
	result *agents.ToolResultEntry
}

func (r *Recording) add(event agents.Event) {
	switch e := event.(type) {
	case *agents.EntryCompleted:
		if said, ok := e.Entry.(*agents.MessageEntry); r.open == nil && e.Entry.Info().TurnID != "" && (!ok || said.Role == agents.RoleUser) {
			r.begin(e.Entry.Info().TurnID)
		}
		if r.entries = append(r.entries, e.Entry); r.open != nil {
			r.open.take(e.Entry)
		}
	case *agents.TurnStarted:
		if r.open == nil {
			r.begin(e.TurnID)
		}
		if n := len(r.turns); e.Resumed && n > 1 {
			r.turns, r.open = r.turns[:n-1], r.turns[n-2]
		}
	case *agents.CallbackOpened:
		// A message offered it, unless the agent has it too.
		if tool := e.Callback.Tool; r.open != nil && tool.Kind == agents.ToolClient && !slices.ContainsFunc(r.open.tools, func(t agents.ToolSpec) bool { return t.ID == tool.ID }) {
			r.open.tools = append(r.open.tools, tool)
		}
	case *agents.TurnEnded:
		if r.open != nil {
			r.open.end(e.State)
		}
		r.open = nil
	}
}

func (r *Recording) begin(turnID string) {
	r.open = &recordedTurn{id: turnID, history: len(r.entries)}
	r.turns = append(r.turns, r.open)
}

func (t *recordedTurn) take(entry agents.Entry) {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Role == agents.RoleUser {
			t.hear(e.Content)
		} else {
			t.concluded = true
		}
	case *agents.ContextMessage:
		switch e.Kind {
		case agents.ContextInput:
			t.context = append(t.context, agents.Context{Source: e.Source, Text: e.Text})
		case agents.ContextFinding, agents.ContextTask:
			t.hear(e.Content)
		}
	case *agents.ToolCallEntry:
		t.concluded = false
		t.calls = append(t.calls, recordedCall{ToolCall: agents.ToolCall{ID: e.ToolCallID, Name: e.Name, Arguments: e.Arguments}, step: t.results})
	case *agents.ToolResultEntry:
		if call := t.call(e.ToolCallID); call != nil && call.result == nil {
			t.results++
			call.result, call.Outcome, call.IsError = e, e.Outcome, e.IsError
		}
	}
}

func (t *recordedTurn) hear(content []agents.Block) {
	message := recordedMessage{agents.Message{Content: content, Context: t.context}, len(t.calls)}
	if t.context = nil; t.concluded {
		message.after = -1
	}
	t.messages = append(t.messages, message)
}

func (t *recordedTurn) call(id string) *recordedCall {
	if i := slices.IndexFunc(t.calls, func(c recordedCall) bool { return c.ID == id }); i >= 0 {
		return &t.calls[i]
	}
	return nil
}

// end takes each call's arguments as hooks left them, and before any approver changed them.
func (t *recordedTurn) end(record agents.Record) {
	t.ends = append(t.ends, record)
	for _, made := range record.Info().ToolCalls {
		if call := t.call(made.ID); call != nil && len(made.Unedited) > 0 {
			call.Arguments = made.Unedited
		} else if call != nil {
			call.Arguments = made.Arguments
		}
	}
}
