package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/perdure-run/agents"
)

// A Protocol is one provider's way to write a request and to read its reply.
// The requests that it is given name their model, hold no state but its own,
// have no empty reply in them, and have tool schemas that any provider takes.
type Protocol interface {
	// SchemaUse says how to ask for req's OutputSchema.
	SchemaUse(req *agents.ModelRequest) SchemaUse
	MediaLimits(model string) MediaLimits
	// Encode sends req's OutputSchema, if it still has one, as a parameter.
	Encode(req *agents.ModelRequest) (path string, body []byte, err error)
	NewDecoder(draft *Draft) ReplyDecoder
}

// A Learner is a [Protocol] that learns from refusals of its own.
type Learner interface {
	// Learn says whether a refusal is one that the next request will avoid.
	Learn(model, refusal string) bool
}

// A ReplyDecoder writes the events of one response into a [Draft].
type ReplyDecoder interface {
	Decoder
	// End completes the draft once the stream has ended well, and returns what
	// the provider wants back with the reply, if anything.
	End() (state []byte, err error)
}

// A Model is an [agents.Model] on one endpoint.
type Model struct {
	// Info is as it was configured.
	Info agents.ModelInfo
	// Origin marks the state that this endpoint may be sent again.
	Origin   string
	Protocol Protocol
	Endpoint Endpoint

	// lessons holds a lesson for the settings that needed one.
	lessons sync.Map
}

// Providers have no codes for these refusals, and word them in many ways. A
// false match costs one more refused request.
var (
	stateWords  = []string{"signature", "encrypted", "thinking", "thought", "reasoning", "not persisted"}
	schemaWords = []string{"schema", "_format", ".format", "output format", "response type", "mime type", "grammar"}
)

// Complete implements [agents.Model]. If the provider refuses a setting, the
// state of earlier replies, or the schema as a parameter, it asks again in
// other terms: the same request would be refused for the rest of the session.
func (m *Model) Complete(ctx context.Context, original *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	req := *original
	req.Model = cmp.Or(req.Model, m.Info.Name)
	tools := newToolset(req.Tools)
	req.Tools, req.Messages = tools.tools, m.history(req.Model, req.Messages, tools)
	var use SchemaUse
	if len(req.OutputSchema) > 0 {
		if !json.Valid(req.OutputSchema) {
			return nil, Permanent("the output schema is not valid JSON")
		}
		use = m.Protocol.SchemaUse(&req)
	}

	learner, mayLearn := m.Protocol.(Learner)
	learning := m.recall(&req)
	var paid bill
	for superseding := false; ; {
		draft := &Draft{onText: onText}
		state, err := m.exchange(ctx, *use.apply(learning.apply(req)), learning.mostImages, draft)
		paid.add(draft, err)
		switch refusal := refusalIn(err); {
		case err == nil:
			m.remember(learning)
			reply := draft.reply(tools)
			reply.Usage = paid.usage
			if state != nil || superseding {
				reply.State = &agents.ProviderState{Provider: m.Origin, Model: req.Model, Data: state, Supersedes: superseding}
			}
			return reply, nil
		case draft.text.Len() > 0:
			return nil, paid.attach(err)
		case mayLearn && learner.Learn(req.Model, refusal):
			mayLearn = false
		case holdsAny(refusal, schemaWords) && use&AsParameter != 0:
			// Before the settings, as the refusal may quote a property named like one.
			use = AsInstruction
		case learning.learn(refusal):
		case holdsAny(refusal, stateWords) && slices.ContainsFunc(req.Messages, hasState):
			superseding = true
			for i := range req.Messages {
				req.Messages[i].State = nil
			}
		default:
			return nil, paid.attach(err)
		}
	}
}

// A bill sums the exchanges of one call in which the model did any work.
type bill struct {
	begun bool
	usage agents.Usage
}

func (b *bill) add(draft *Draft, err error) {
	if failure, ok := errors.AsType[*agents.ModelError](err); !ok || failure.Begun || draft.hasOutput() {
		b.begun, b.usage = true, b.usage.Add(draft.Usage)
	}
}

func (b *bill) attach(err error) error {
	if failure, ok := errors.AsType[*agents.ModelError](err); ok {
		failure.Begun, failure.Usage = b.begun, b.usage
	}
	return err
}

func (m *Model) exchange(ctx context.Context, req agents.ModelRequest, mostImages int, draft *Draft) (state []byte, err error) {
	path, body, err := m.encode(req, mostImages)
	if err != nil {
		return nil, Permanent("the request cannot be written: %v", err)
	}
	decoder := m.Protocol.NewDecoder(draft)
	if err := m.Endpoint.Stream(ctx, path, body, decoder); err != nil {
		return nil, err
	}
	return decoder.End()
}

// history returns a copy of messages that holds only what the named model takes.
func (m *Model) history(name string, messages []agents.ModelMessage, tools toolset) []agents.ModelMessage {
	messages = slices.Clone(messages)
	superseded := false
	for i, message := range slices.Backward(messages) {
		messages[i].ToolCalls = tools.sent(message.ToolCalls)
		if s := message.State; s == nil || superseded || s.Provider != m.Origin || s.Model != name {
			messages[i].State = nil
		} else {
			superseded = s.Supersedes
		}
	}
	// Providers refuse a reply with nothing in it, such as one that ended in mid-thought.
	return slices.DeleteFunc(messages, func(m agents.ModelMessage) bool {
		return m.Role == agents.RoleAssistant && len(m.ToolCalls) == 0 && Blank(Flatten(m.Content))
	})
}

func hasState(m agents.ModelMessage) bool { return m.State != nil && len(m.State.Data) > 0 }

// refusalIn returns what a provider said in rejecting a request, or "" for any other outcome.
func refusalIn(err error) string {
	if failure, ok := errors.AsType[*agents.ModelError](err); ok && failure.Code == agents.CodeCompletionRejected {
		return failure.Details.Reason + " " + failure.Message
	}
	return ""
}
