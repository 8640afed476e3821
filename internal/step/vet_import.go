package step

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// vetImport shows hooks a history that came from outside, once and before any model.
func (s *modelStep) vetImport(ctx context.Context) (*turn.ModelResult, error) {
	all := s.allHooks()
	if s.Memory.Vetted != nil || s.origin().next.Turn != journal.ImportedChapter || s.scope.ScreenedFrom == 1 ||
		(!preAgentTurn.isIn(all) && !preToolCall.isIn(all) && !postToolCall.isIn(all) && !postModelCall.isIn(all)) {
		return nil, nil
	}
	v := &importVetting{hooks: s.hooks.rehearsal(), vetted: journal.Vetted{}, arguments: map[string]json.RawMessage{}}
	v.hooks.imported = true
	if err := s.store.Walk(ctx, journal.ChapterStart(journal.ImportedChapter), journal.ChapterStart(1), func(item *journal.Item) error {
		if item.Imported == nil || !journal.IsForeign(item.Position, s.scope.ScreenedFrom) {
			return nil
		}
		return cmp.Or(v.add(ctx, item), ctx.Err())
	}); err != nil {
		return nil, err
	}
	if v.failure != nil {
		s.notice(agents.LevelError, "hook", "Part of the imported history is kept from the model: "+v.failure.Error())
	}
	vetted, err := archive.Keep(ctx, s.store, v.vetted, limits.KiB/4)
	if err != nil {
		return nil, err
	}
	s.record(journal.Fact{Vetted: &vetted})
	return prepared(), nil
}

type importVetting struct {
	hooks  *hooks
	vetted journal.Vetted
	// arguments are those of the calls that have no result yet.
	arguments map[string]json.RawMessage
	failure   error
}

func (v *importVetting) add(ctx context.Context, item *journal.Item) error {
	entry, err := agents.UnmarshalEntry(*item.Imported)
	if err != nil {
		return err
	}
	before, shown := journal.Inline(entry).Digest(), true
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Role == agents.RoleAssistant {
			shown = v.reply(ctx, e)
		} else {
			shown = v.message(ctx, &e.Content, &e.Text)
		}
	case *agents.ContextMessage:
		shown = v.message(ctx, &e.Content, &e.Text)
	case *agents.ReasoningEntry:
		shown = false // no hook could change it, and a model can do without
	case *agents.ToolCallEntry:
		e.Arguments = v.hookArguments(ctx, e.ToolCallID, e.Name, e.Arguments)
	case *agents.ToolResultEntry:
		v.result(ctx, e)
	}
	if after := journal.Inline(entry); !shown {
		v.vetted[item.Index] = json.RawMessage("null")
	} else if after.Digest() != before {
		v.vetted[item.Index] = after.JSON
	}
	return nil
}

func (v *importVetting) message(ctx context.Context, content *[]agents.Block, text *string) (shown bool) {
	message, decided, err := v.hooks.screenMessage(ctx, journal.Inline(agents.Message{Content: *content}), false)
	*content, *text, v.failure = message.Content, agents.JoinText(message.Content), cmp.Or(v.failure, err)
	return err == nil && decided.Action == ""
}

func (v *importVetting) reply(ctx context.Context, e *agents.MessageEntry) (shown bool) {
	hooked := agents.HookedReply{Text: e.Text, FinishReason: agents.FinishStop}
	decided, err := postModelCall.run(ctx, v.hooks, &hooked)
	e.Text, v.failure = hooked.Text, cmp.Or(v.failure, err)
	return err == nil && decided.Action == ""
}

// hookArguments heeds no verdict, since the call is in the past.
func (v *importVetting) hookArguments(ctx context.Context, callID, tool string, arguments json.RawMessage) json.RawMessage {
	hooked := hookedCall(journal.Call{ID: callID, Tool: tool}, arguments)
	_, err := preToolCall.run(ctx, v.hooks, &hooked)
	if arguments = canonicalArguments(hooked.Arguments); err != nil || !isObject(arguments) {
		arguments, v.failure = json.RawMessage("{}"), cmp.Or(v.failure, err)
	}
	v.arguments[callID] = arguments
	return arguments
}

func (v *importVetting) result(ctx context.Context, e *agents.ToolResultEntry) {
	if e.EditedArguments != nil {
		e.EditedArguments = v.hookArguments(ctx, e.ToolCallID, e.Name, e.EditedArguments)
	}
	call := hookedCall(journal.Call{ID: e.ToolCallID, Tool: e.Name}, v.arguments[e.ToolCallID])
	delete(v.arguments, e.ToolCallID)
	hooked := agents.HookedResult{HookedCall: call, Output: e.ToolOutput, IsError: e.IsError, Outcome: e.Outcome}
	_, err := postToolCall.run(ctx, v.hooks, &hooked)
	if err = cmp.Or(err, limits.CheckOutput(hooked.Output, v.hooks.host.Limits)); err != nil {
		hooked.Output, v.failure = journal.TextOutput(unhookedText), cmp.Or(v.failure, err)
	}
	e.ToolOutput, e.IsError = hooked.Output, hooked.IsError
}
