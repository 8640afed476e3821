package usechat

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/starter"
)

// shownTurns bounds a history, since a page posts all of it back with each message.
const shownTurns = 100

// History returns the messages of a chat's latest turns.
func History(ctx context.Context, host guest.Host, chat string) ([]*Message, error) {
	h := &history{messages: []*Message{}, calls: map[string]*part{}}
	latest, err := latestTurn(ctx, host, chat)
	if latest == nil {
		return h.messages, err
	}
	session, last := latest.Session(), journal.TurnNumber(latest.ID())
	h.sessionID = session.ID()
	options := &starter.EntriesOptions{}
	if last > shownTurns {
		if options.After, err = session.Turn(journal.TurnID(last - shownTurns)).Get(ctx); err != nil {
			return nil, err
		}
	}
	for entry, err := range session.Entries(ctx, options) {
		if err != nil {
			return nil, err
		}
		h.add(entry)
	}
	return h.messages, nil
}

type history struct {
	sessionID string
	messages  []*Message
	calls     map[string]*part
	// turnID and anchor say what the next reply follows, and reply is nil until it has a part.
	turnID, anchor string
	reply          *Message
	inStep         bool
}

func (h *history) add(entry agents.Entry) {
	if turnID := entry.Info().TurnID; turnID != h.turnID {
		h.turnID, h.anchor, h.reply, h.inStep = turnID, "", nil, false
	}
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Role == agents.RoleUser {
			h.messages = append(h.messages, &Message{ID: storedPrefix + guest.Unique(h.sessionID, e.ID), Role: "user", Parts: partsOf(e.Content)})
			h.anchor, h.reply, h.inStep = e.ID, nil, false
		} else if e.Text != "" {
			h.say(&part{Type: "text", Text: e.Text, State: "done"})
		}
	case *agents.ReasoningEntry:
		if e.Text != "" {
			h.say(&part{Type: "reasoning", Text: e.Text, State: "done"})
		}
	case *agents.ToolCallEntry:
		call := &part{Type: "tool-" + toolName(e.Name), ToolCallID: guest.Unique(h.sessionID, e.ToolCallID), State: "input-available", Input: argumentsOf(e), ProviderExecuted: true}
		h.calls[e.ToolCallID] = call
		h.say(call)
	case *agents.ToolResultEntry:
		if h.inStep = false; h.calls[e.ToolCallID] != nil {
			h.calls[e.ToolCallID].end(e)
		}
	}
}

func (p *part) end(result *agents.ToolResultEntry) {
	if p.State = "output-available"; result.IsError {
		p.State = "output-error"
	}
	if p.Output, p.ErrorText = outputOf(result); len(result.EditedArguments) > 0 {
		p.Input = result.EditedArguments
	}
}

func (h *history) say(p *part) {
	if h.reply == nil {
		h.reply = &Message{ID: replyID(h.sessionID, h.turnID, h.anchor), Role: "assistant"}
		h.messages = append(h.messages, h.reply)
	}
	if !h.inStep {
		h.inStep, h.reply.Parts = true, append(h.reply.Parts, &part{Type: "step-start"})
	}
	h.reply.Parts = append(h.reply.Parts, p)
}
