package journal

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

// A Transcript is the conversation as a model reads it. It is the one place
// that pairs calls with results, whatever order the journal has them in.
type Transcript struct {
	// ImportedTurns, if positive, is how many turns of an imported history to
	// keep. ShownBytes is how much of an imported result a model is shown.
	ImportedTurns, ShownBytes int
	importing                 importing

	messages []agents.ModelMessage
	// results belongs to the latest reply: one message per call, in call order.
	results []agents.ModelMessage
	// unread waits for the next model call. Inputs can arrive during a reply or
	// between a call and its result, where no provider accepts them.
	unread []agents.ModelMessage
	// sent is where the messages begin that the latest model call was the first to send.
	sent int
}

// Add folds in the next item.
func (t *Transcript) Add(item *Item, load Loader) error {
	switch {
	case item.Input != nil:
		message, err := item.Input.Message.Load(load)
		for _, context := range message.Context {
			t.addUnread(agents.Text(context.Text).Content)
		}
		t.addUnread(message.Content)
		return err
	case item.Entry != nil:
		entry, err := loadEntry(item, load)
		if context, ok := entry.(*agents.ContextMessage); ok {
			t.addUnread(context.Content)
		}
		return err
	case item.Imported != nil:
		entry, err := loadEntry(item, load)
		t.addImported(item.Position, entry)
		return err
	case item.ImportEnd:
		t.endImport()
	case item.Step:
		t.flush()
	case item.Reply != nil:
		return t.addReply(item.Reply, load)
	case item.Result != nil:
		return t.addResult(item.Result, load)
	}
	return nil
}

func (t *Transcript) flush() {
	t.sent = len(t.messages)
	t.messages = append(append(t.messages, t.results...), t.unread...)
	t.results, t.unread = nil, nil
}

// Messages returns the conversation as of the latest model call's start.
func (t *Transcript) Messages() []agents.ModelMessage { return slices.Clip(t.messages) }

// Clone returns a transcript that can grow apart from t.
func (t *Transcript) Clone() *Transcript {
	clone := *t
	clone.messages, clone.results, clone.unread = slices.Clip(t.messages), slices.Clone(t.results), slices.Clip(t.unread)
	return &clone
}

func (t *Transcript) addUnread(content []agents.Block) {
	t.unread = append(t.unread, agents.ModelMessage{Role: agents.RoleUser, Content: content})
}

func (t *Transcript) addReply(reply *Reply, load Loader) error {
	if f := reply.Failure; f != nil && (f.Code == agents.CodeCompletionRejected || f.Code == agents.CodeCompletionContextTooLarge) {
		t.shrinkSent()
	}
	said, err := reply.Said.Load(load)
	if err != nil {
		return err
	}
	message := agents.ModelMessage{Role: agents.RoleAssistant}
	if !reply.Incomplete {
		// Unfinished reasoning lacks its signature, and providers refuse it.
		message.Reasoning, message.State = said.Reasoning, said.State
	}
	if strings.TrimSpace(said.Text) != "" {
		message.Content = agents.Text(said.Text).Content
	}
	for _, call := range reply.Calls {
		arguments, err := call.Arguments.Load(load)
		if err != nil {
			return err
		}
		t.addCall(&message, agents.ModelToolCall{ID: call.ID, ToolID: call.Tool, Arguments: arguments})
	}
	t.addSaid(message)
	return nil
}

func (t *Transcript) addCall(message *agents.ModelMessage, call agents.ModelToolCall) {
	if !bytes.HasPrefix(call.Arguments, []byte("{")) {
		call.Arguments = json.RawMessage("{}")
	}
	message.ToolCalls = append(message.ToolCalls, call)
	t.results = append(t.results, agents.ModelMessage{
		Role: agents.RoleTool, ToolCallID: call.ID, ToolID: call.ToolID,
		IsError: true, Content: agents.Text("The outcome is unknown: no result was recorded.").Content,
	})
}

func (t *Transcript) addSaid(message agents.ModelMessage) {
	if len(message.Content)+len(message.ToolCalls) > 0 {
		t.messages = append(t.messages, message)
	}
}

// shrinkSent keeps only the start of the text of what a provider refused. Sent
// again as it was, an attachment or a huge text would fail every later turn.
func (t *Transcript) shrinkSent() {
	t.messages = slices.Clone(t.messages)
	for i := t.sent; i < len(t.messages); i++ {
		content := t.messages[i].Content
		text := agents.JoinText(content)
		if len(text) > keptOfRefused || slices.ContainsFunc(content, func(b agents.Block) bool { return b.Type != agents.BlockText }) {
			t.messages[i].Content = agents.Text(limits.Clip(text, keptOfRefused) + "\n[The rest is left out: the model's provider refused it.]").Content
		}
	}
}

const keptOfRefused = 2 * limits.KiB

func (t *Transcript) addResult(result *Result, load Loader) error {
	body := result.Shown
	if body.IsZero() {
		body = result.Output
	}
	output, err := body.Load(load)
	t.setResult(result.Call, output, result.IsError)
	return err
}

func (t *Transcript) setResult(callID string, output agents.ToolOutput, isError bool) {
	for i := range t.results {
		if message := &t.results[i]; message.ToolCallID == callID {
			message.Content, message.IsError = modelContent(output), isError
		}
	}
}
