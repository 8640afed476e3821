package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A Transcript is the conversation as a model reads it. It is the one place
// that pairs calls with results, whatever order the journal has them in.
type Transcript struct {
	// ImportedTurns, if positive, is how many turns of an imported history to
	// keep. ShownBytes is how much of an imported result a model is shown.
	ImportedTurns, ShownBytes int
	// Vetted is what hooks made of its entries before the one numbered ScreenedFrom, or nil if they have not seen them.
	Vetted       Vetted
	ScreenedFrom int
	importing    importing

	Context
	// results belongs to the latest reply: one message per call, in call order.
	// edited holds the arguments that approvers put in place of the model's.
	results []agents.ModelMessage
	edited  map[string]json.RawMessage
	// measured is the provider's count of the tokens in the first messages.
	measured struct{ tokens, messages int }
	// cutShort says that the last settled message is a reply that broke off.
	cutShort bool
	// hidden holds the turn's messages that a hook did not pass, which a resumed turn shows it again.
	hidden []Unanswered
	// Failed is the code with which the last model call failed, if it did.
	Failed agents.Code
}

// A Context is all that a transcript holds while a model call is being prepared.
type Context struct {
	Settled []agents.ModelMessage `json:"settled,omitempty"`
	// Accepted counts the first of them, which a provider is known to have taken.
	Accepted int `json:"accepted,omitempty"`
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
	case item.Input != nil && item.Input.Resumes > 0:
		t.resume(item.Input.Resumes)
	case item.Input != nil:
		message, err := item.Input.Message.Load(load)
		t.hidden = nil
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
		return t.addVetted(item)
	case item.ImportEnd:
		t.endImport()
	case item.Step, item.Reread:
		t.flush()
	case item.Screened != nil:
		return t.screen(item.Screened, load)
	case item.Reply != nil:
		return t.addReply(item.Reply, load)
	case item.Update != nil:
		return t.noteEdit(&item.Update.Act, load)
	case item.Resolve != nil && item.Resolve.Finding != nil:
		content, err := item.Resolve.Finding.Content(load)
		t.addUnread(content)
		return err
	case item.Resolve != nil:
		return t.noteEdit(&item.Resolve.Act, load)
	case item.Detached != nil:
		return t.addResult(item.Detached, load)
	case item.Result != nil:
		return t.addResult(item.Result, load)
	}
	return nil
}

// resume puts the conversation back as it was before the model call that failed.
func (t *Transcript) resume(since int) {
	if t.cutShort {
		t.Settled, t.cutShort = slices.Clip(t.Settled[:len(t.Settled)-1]), false
	}
	for _, message := range t.hidden {
		if message.At.Turn >= since {
			t.Unread = append(t.Unread, message)
		}
	}
	t.hidden = nil
}

func (t *Transcript) flush() {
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
func (c *Context) Messages() []agents.ModelMessage {
	return append(slices.Clip(c.Settled), c.FreshMessages()...)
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
		sent := fresh
		fresh.Unscreened = fresh.Unscreened && screened.Through.Before(fresh.At)
		if i := slices.IndexFunc(screened.Changed, func(r Rewrite) bool { return r.At == fresh.At }); i >= 0 {
			if fresh.Message, err = screened.Changed[i].Message.Load(load); err != nil {
				return err
			}
		}
		if len(fresh.Content) > 0 {
			kept = append(kept, fresh)
		} else {
			t.hidden = append(slices.Clip(t.hidden), sent)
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
	t.Failed = cmp.Or(reply.Failure, &agents.Failure{}).Code
	if reply.Stop != "" {
		return nil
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
	if !t.addSaid(message) {
		return nil
	}
	t.Accepted, t.cutShort = len(t.Settled)-1, reply.Incomplete
	if !reply.Incomplete {
		t.measured.tokens, t.measured.messages = reply.Usage.Total(), len(t.Settled)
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

// addSaid leaves out a reply that is empty, and reports whether this one was added.
func (t *Transcript) addSaid(message agents.ModelMessage) bool {
	if len(message.Content)+len(message.ToolCalls) == 0 {
		return false
	}
	t.settle()
	t.Settled = append(t.Settled, message)
	return true
}

// Divide returns the context with only the messages of a turn and of later ones still fresh, and all that follows them.
func (c Context) Divide(turn int) Context {
	first := slices.IndexFunc(c.Fresh, func(m Unanswered) bool { return m.At.Turn >= turn })
	if first < 0 {
		first = len(c.Fresh)
	}
	older := Context{Fresh: c.Fresh[:first]}
	c.Settled, c.Fresh = append(slices.Clip(c.Settled), older.FreshMessages()...), c.Fresh[first:]
	return c
}

func isAllText(content []agents.Block) bool {
	return !slices.ContainsFunc(content, func(b agents.Block) bool { return b.Type != agents.BlockText })
}

func (t *Transcript) addResult(result *Result, load Loader) error {
	output, err := shown(result.Output, result.Shown).Load(load)
	if result.OfTask {
		t.addUnread(taskContent(result.Call, output))
	} else {
		t.setResult(result.Call, output, result.IsError, t.edited[result.Call])
	}
	return err
}

func (t *Transcript) setResult(callID string, output agents.ToolOutput, isError bool, edited json.RawMessage) {
	for i := range t.results {
		if message := &t.results[i]; message.ToolCallID == callID {
			message.Content, message.IsError = ModelContent(output), isError
			if edited != nil {
				note := agents.TextBlock("[An approver changed this call's arguments to: " + limits.Clip(string(edited), limits.ErrorBytes) + "]")
				message.Content = append([]agents.Block{note}, message.Content...)
			}
		}
	}
}
