package usechat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

// Input is what useChat posts.
type Input struct {
	ID       string     `json:"id"`
	Messages []*Message `json:"messages"`
	Trigger  string     `json:"trigger"`
	// MessageID is the assistant's message that is to go on, if it is not the last.
	MessageID string `json:"messageId"`
}

// mostUnanswered is since each costs a request to the session.
const mostUnanswered = 32

// Deliver hands the session what is new in a page's messages, and returns the reply to stream.
func Deliver(ctx context.Context, host guest.Host, in *Input, tools []agents.ToolSpec) (*Reply, error) {
	if in.ID == "" || len(in.Messages) == 0 || slices.ContainsFunc(in.Messages, func(m *Message) bool { return m == nil || m.ID == "" || slices.Contains(m.Parts, nil) }) {
		return nil, guest.Invalid("a chat needs an id, and messages that each have one")
	}
	answered := len(in.Messages)
	for answered > 0 && in.Messages[answered-1].Role != "assistant" {
		answered--
	}
	unsent := slices.DeleteFunc(slices.Clone(in.Messages[answered:]), func(m *Message) bool { return m.Role != "user" || strings.HasPrefix(m.ID, storedPrefix) })
	if len(unsent) > mostUnanswered {
		return nil, guest.Invalid("the chat ends in %d user messages; the limit is %d", len(unsent), mostUnanswered)
	}
	messages := make([]agents.Message, len(unsent))
	for i, m := range unsent {
		content, err := m.blocks()
		if messages[i] = (agents.Message{Content: content, ClientTools: tools}); cmp.Or(err, messages[i].Validate()) != nil {
			return nil, cmp.Or(err, messages[i].Validate())
		}
	}
	session, err := host.Open(ctx, in.ID, guest.Title(in.Messages[0].text()), words(in.Messages[:answered]))
	if err != nil {
		return nil, err
	}

	r := &Reply{host: host, settled: map[string]bool{}}
	// Messages go first, so that the model reads them together with what the answers set off.
	spoke, err := r.send(ctx, session, unsent, messages)
	if err == nil && r.turn == nil {
		r.turn, err = session.LatestTurn(ctx)
	}
	if err == nil {
		err = r.answer(ctx, in.Messages, spoke)
	}
	if err == nil && in.Trigger == "regenerate-message" {
		err = r.retry(ctx)
	}
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(in.Messages, func(m *Message) bool { return m.ID == cmp.Or(in.MessageID, in.Messages[len(in.Messages)-1].ID) })
	if i >= 0 && in.Messages[i].Role == "assistant" {
		return r, r.continueFrom(in.Messages[i])
	}
	return r, r.findAnchor(ctx)
}

// words returns those of a conversation that began elsewhere. A page does not speak for the application, so the rest is left out.
func words(messages []*Message) (entries []agents.Entry) {
	for _, m := range messages {
		if (m.Role == "user" || m.Role == "assistant") && strings.TrimSpace(m.text()) != "" {
			entries = append(entries, &agents.MessageEntry{Role: agents.Role(m.Role), Text: m.text()})
		}
	}
	return entries
}

// send reports whether any message was new. An edited one keeps its id, and is sent as a new one.
func (r *Reply) send(ctx context.Context, session *starter.Session, unsent []*Message, messages []agents.Message) (spoke bool, err error) {
	for i, m := range unsent {
		key := guest.Key("chat", m.ID+"\x00"+string(encode(messages[i].Content)))
		if r.turn, err = session.TurnOf(ctx, key); r.turn == nil && err == nil {
			spoke = true
			r.turn, err = session.SendMessage(ctx, messages[i], &starter.SendOptions{IdempotencyKey: key})
		}
		if err != nil {
			return false, err
		}
	}
	return spoke, nil
}

// retry resumes the chat's latest turn if it failed. A turn that did anything else is not done again.
func (r *Reply) retry(ctx context.Context) error {
	resumed, err := r.turn.Session().Resume(ctx, nil)
	if _, busy := errors.AsType[*starter.BusyError](err); busy || errors.Is(err, agents.ErrNotResumable) {
		resumed, err = r.turn.Session().LatestTurn(ctx)
	}
	r.turn = resumed
	return err
}

// answer takes the page's answers to the open callbacks. A client tool's call that the user has talked past is ended.
func (r *Reply) answer(ctx context.Context, messages []*Message, spoke bool) error {
	record, err := r.turn.Get(ctx)
	blocked, ok := record.(*agents.Blocked)
	if !ok {
		return err
	}
	for _, c := range blocked.Callbacks {
		answer := answerIn(messages, c)
		// The message is not new to a post that is repeated.
		if answer == nil && c.Kind == agents.CallbackClientTool && (spoke || followsCall(messages, c)) {
			answer, err = guest.Pass(ctx, r.turn.Session(), c)
		}
		if answer != nil && (c.Kind != agents.CallbackApproval || c.Awaits(r.host.Caller())) {
			err = r.settle(ctx, c, *answer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// followsCall reports whether the page's last message is the user's, and comes after a call.
func followsCall(messages []*Message, c agents.Callback) bool {
	return messages[len(messages)-1].Role == "user" && slices.ContainsFunc(messages, func(m *Message) bool {
		return slices.ContainsFunc(m.Parts, func(p *part) bool { return p.ToolCallID == partID(c) })
	})
}

func (r *Reply) settle(ctx context.Context, c agents.Callback, answer agents.Answer) error {
	answer.By = r.host.Caller()
	result, err := r.turn.Answer(ctx, c.ID, answer, &starter.AnswerOptions{IdempotencyKey: r.host.Key(guest.Key("chat", guest.AsShown(c)+string(encode(answer))))})
	r.settled[c.ID] = err == nil && result.Status != starter.Counted
	return err
}

func answerIn(messages []*Message, c agents.Callback) *agents.Answer {
	for _, m := range slices.Backward(messages) {
		for _, p := range m.Parts {
			if answer := p.answerTo(c); answer != nil && p.ToolCallID == partID(c) {
				return answer
			}
		}
	}
	return nil
}

func (p *part) answerTo(c agents.Callback) *agents.Answer {
	var text string
	isText := json.Unmarshal(p.Output, &text) == nil
	switch responded := p.State == "approval-responded" && p.Approval != nil && p.Approval.Approved != nil && p.Approval.ID == guest.AsShown(c); {
	case responded && *p.Approval.Approved:
		return &agents.Answer{Decision: agents.DecisionAllow, Revision: c.Revision, Reason: p.Approval.Reason}
	case responded:
		return new(agents.Deny(p.Approval.Reason))
	case c.Kind == agents.CallbackQuestion && p.State == "output-available":
		return new(agents.Reply(cmp.Or(text, string(p.Output))))
	case c.Kind != agents.CallbackClientTool:
	case p.State == "output-error":
		return &agents.Answer{Error: cmp.Or(p.ErrorText, "The tool failed.")}
	case p.State == "output-available" && (isText || len(p.Output) == 0):
		return new(agents.ToolResult(text))
	case p.State == "output-available":
		return &agents.Answer{Result: &agents.ToolOutput{StructuredContent: p.Output}}
	}
	return nil
}

// partID names the tool part on which a callback is asked. One call may ask several questions.
func partID(c agents.Callback) string {
	if c.Kind == agents.CallbackQuestion {
		return guest.Unique(c.SessionID, c.ID)
	}
	return guest.Unique(c.SessionID, c.ToolCallID)
}

func latestTurn(ctx context.Context, host guest.Host, chat string) (*starter.Turn, error) {
	session, err := host.Find(ctx, chat)
	if session == nil {
		return nil, err
	}
	turn, err := session.LatestTurn(ctx)
	if errors.Is(err, agents.ErrTurnNotFound) {
		return nil, nil
	}
	return turn, err
}

// Latest returns a chat's latest reply, or nil. That may have ended, since a page cannot know whether it did so before its messages were read.
func Latest(ctx context.Context, host guest.Host, chat string) (*Reply, error) {
	turn, err := latestTurn(ctx, host, chat)
	if turn == nil {
		return nil, err
	}
	owns, err := host.Owns(ctx, turn.Session())
	if err != nil {
		return nil, err
	}
	r := &Reply{host: host, turn: turn, watching: !owns}
	return r, r.findAnchor(ctx)
}

// Stop interrupts a chat's turn, if one is active.
func Stop(ctx context.Context, host guest.Host, chat string) error {
	turn, err := latestTurn(ctx, host, chat)
	if turn != nil {
		err = turn.Interrupt(ctx, nil)
	}
	if _, ended := errors.AsType[*agents.TurnConflictError](err); ended {
		return nil
	}
	return err
}
