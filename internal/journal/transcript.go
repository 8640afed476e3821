package journal

import (
	"bytes"
	"encoding/json"
	"maps"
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

	Context
	// results belongs to the latest reply: one message per call, in call order.
	// edited holds the arguments that approvers put in place of the model's.
	results []agents.ModelMessage
	edited  map[string]json.RawMessage
	// measured is the provider's count of the tokens in the first messages.
	measured struct{ tokens, messages int }
	// untried says that no provider has yet taken the imported history.
	untried bool
	// Overflowed says that the provider refused the context for its size.
	Overflowed bool
}

// A Context is all that a transcript holds while a model call is being prepared.
type Context struct {
	Settled []agents.ModelMessage `json:"settled,omitempty"`
	// Sent is where the settled messages begin that the latest model call was the first to send.
	Sent int `json:"sent"`
	// Fresh follows Settled. No model has answered it, so hooks may still change it.
	Fresh []Unanswered `json:"fresh,omitempty"`
	// Unread waits for the next model call. Inputs can arrive during a reply or
	// between a call and its result, where no provider accepts them.
	Unread []Unanswered `json:"unread,omitempty"`
	// ClientTools are those that the turn's messages have offered.
	ClientTools []agents.ToolSpec `json:"client_tools,omitempty"`
}

// Unanswered is a message for the model that no reply follows yet.
type Unanswered struct {
	agents.Message
	At     Position `json:"at"`
	Joined bool     `json:"joined,omitempty"`
	// Unscreened marks a user's message that no hook has seen.
	Unscreened bool `json:"unscreened,omitempty"`
}

// Add folds in the next item.
func (t *Transcript) Add(item *Item, load Loader) error {
	switch {
	case item.Input != nil:
		message, err := item.Input.Message.Load(load)
		if item.Input.Opens || len(message.ClientTools) > 0 {
			t.ClientTools, message.ClientTools = message.ClientTools, nil
		}
		t.Unread = append(t.Unread, Unanswered{Message: message, At: item.Position, Joined: !item.Input.Opens, Unscreened: true})
		return err
	case item.Entry != nil:
		entry, err := loadEntry(item, load)
		if context, ok := entry.(*agents.ContextMessage); ok && context.Kind == agents.ContextSource {
			t.Fresh = slices.Insert(slices.Clip(t.Fresh), 0, Unanswered{Message: agents.Message{Content: context.Content}})
		} else if ok {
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
	case item.Screened != nil:
		return t.screen(item.Screened, load)
	case item.Reply != nil:
		return t.addReply(item.Reply, load)
	case item.Update != nil:
		return t.noteEdit(&item.Update.Act, load)
	case item.Resolve != nil:
		return t.noteEdit(&item.Resolve.Act, load)
	case item.Result != nil:
		return t.addResult(item.Result, load)
	}
	return nil
}

func (t *Transcript) flush() {
	t.Sent = len(t.Settled)
	t.Settled, t.Fresh = append(t.Settled, t.results...), append(t.Fresh, t.Unread...)
	t.results, t.edited, t.Unread = nil, nil, nil
}

func (t *Transcript) settle() { t.Settled, t.Fresh = append(t.Settled, t.FreshMessages()...), nil }

// FreshMessages returns the end of the conversation that no model has answered.
func (c *Context) FreshMessages() (messages []agents.ModelMessage) {
	for _, fresh := range c.Fresh {
		for _, context := range fresh.Context {
			messages = append(messages, agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(context.Text).Content})
		}
		messages = append(messages, agents.ModelMessage{Role: agents.RoleUser, Content: fresh.Content})
	}
	return messages
}

// Messages returns the conversation as of the latest model call's start.
func (t *Transcript) Messages() []agents.ModelMessage {
	return append(slices.Clip(t.Settled), t.FreshMessages()...)
}

// Measured returns the provider's own count of the tokens in the first of the messages, instructions and tools included.
func (t *Transcript) Measured() (tokens, messages int) { return t.measured.tokens, t.measured.messages }

// Clone returns a transcript that can grow apart from t.
func (t *Transcript) Clone() *Transcript {
	clone := *t
	clone.Settled, clone.Fresh, clone.Unread = slices.Clip(t.Settled), slices.Clip(t.Fresh), slices.Clip(t.Unread)
	clone.results, clone.edited = slices.Clone(t.results), maps.Clone(t.edited)
	return &clone
}

func (t *Transcript) addUnread(content []agents.Block) {
	t.Unread = append(t.Unread, Unanswered{Message: agents.Message{Content: content}})
}

func (t *Transcript) screen(screened *Screened, load Loader) (err error) {
	var kept []Unanswered
	for _, fresh := range t.Fresh {
		fresh.Unscreened = fresh.Unscreened && screened.Through.Before(fresh.At)
		if i := slices.IndexFunc(screened.Changed, func(r Rewrite) bool { return r.At == fresh.At }); i >= 0 {
			if fresh.Message, err = screened.Changed[i].Message.Load(load); err != nil {
				return err
			}
		}
		if len(fresh.Content) > 0 {
			kept = append(kept, fresh)
		}
	}
	t.Fresh = kept
	return nil
}

func (t *Transcript) noteEdit(act *Act, load Loader) (err error) {
	if act.Call != "" {
		if t.edited == nil {
			t.edited = map[string]json.RawMessage{}
		}
		t.edited[act.Call], err = act.Edited.Load(load)
	}
	return err
}

func (t *Transcript) addReply(reply *Reply, load Loader) error {
	if f := reply.Failure; f != nil && slices.Contains(refusals, f.Code) {
		if shrank := t.shrinkFrom(t.Sent); !shrank && t.untried && f.Code == agents.CodeCompletionRejected {
			t.shrinkFrom(0)
		}
		t.Overflowed = f.Code == agents.CodeCompletionContextTooLarge
	}
	if reply.Stop != "" {
		return nil
	}
	t.untried = t.untried && reply.Incomplete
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
	if !reply.Incomplete && len(t.Fresh) == 0 {
		t.measured.tokens, t.measured.messages, t.Overflowed = reply.Usage.Total(), len(t.Settled), false
	}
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
		t.settle()
		t.Settled = append(t.Settled, message)
	}
}

var refusals = []agents.Code{agents.CodeCompletionRejected, agents.CodeCompletionContextTooLarge, agents.CodeCompactionReplacementTooLarge}

// shrinkFrom keeps only the start of the text of what a provider refused. Sent
// again as it was, an attachment or a huge text would fail every later turn.
func (t *Transcript) shrinkFrom(first int) (shrank bool) {
	t.settle()
	t.Settled = slices.Clone(t.Settled)
	for i := first; i < len(t.Settled); i++ {
		content := t.Settled[i].Content
		if text := agents.JoinText(content); len(text) > keptOfRefused || !isAllText(content) {
			t.Settled[i].Content = agents.Text(limits.Clip(text, keptOfRefused) + "\n[The rest is left out: the model's provider refused it.]").Content
			shrank = true
		}
	}
	return shrank
}

func isAllText(content []agents.Block) bool {
	return !slices.ContainsFunc(content, func(b agents.Block) bool { return b.Type != agents.BlockText })
}

const keptOfRefused = 2 * limits.KiB

func (t *Transcript) addResult(result *Result, load Loader) error {
	body := result.Shown
	if body.IsZero() {
		body = result.Output
	}
	output, err := body.Load(load)
	t.setResult(result.Call, output, result.IsError, t.edited[result.Call])
	return err
}

func (t *Transcript) setResult(callID string, output agents.ToolOutput, isError bool, edited json.RawMessage) {
	for i := range t.results {
		if message := &t.results[i]; message.ToolCallID == callID {
			message.Content, message.IsError = modelContent(output), isError
			if edited != nil {
				note := agents.TextBlock("[An approver changed this call's arguments to: " + limits.Clip(string(edited), limits.ErrorBytes) + "]")
				message.Content = append([]agents.Block{note}, message.Content...)
			}
		}
	}
}
