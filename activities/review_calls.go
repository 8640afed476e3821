package activities

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

const deniedByPermissions = "the agent's permissions deny it."

// review gives each call of a reply its verdict: run, ask or refuse.
func (s *step) review(ctx context.Context, asked []agents.ModelToolCall) ([]journal.Call, error) {
	calls := make([]journal.Call, len(asked))
	for i, request := range asked {
		inline := min(limits.InlineBytes, limits.BurstBytes/(2*len(asked)))
		call := &calls[i]
		call.ID, call.Tool = journal.CallID(s.Turn, s.Step, i+1), limits.Clip(request.ToolID, 200)
		if err := s.reviewCall(ctx, call, canonicalArguments(request.Arguments), inline); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

func (s *step) reviewCall(ctx context.Context, call *journal.Call, arguments json.RawMessage, inline int) (err error) {
	if call.Arguments, err = archive.Keep(ctx, s.store, arguments, inline); err != nil {
		return err
	}
	tool, refusal := s.tools.find(call.Tool, arguments)
	decision := s.decide(s.settings.PermissionMode, call.Tool, arguments)
	if tool == nil || decision == agents.DecisionDeny {
		text := journal.NotRunText(cmp.Or(refusal, deniedByPermissions))
		call.Refusal, err = archive.Keep(ctx, s.store, journal.TextOutput(text), inline)
		return err
	}
	call.Repeatable, call.Timeout = tool.repeatable(), cmp.Or(tool.spec.Timeout, limits.ToolTimeout)
	if decision == agents.DecisionAllow || s.Tail.HasGrant(call.Grant()) {
		return nil
	}
	if granted, err := s.store.Granted(ctx, call.Grant()); granted || err != nil {
		return err
	}
	call.Patience = s.agent.Approvals.Timeout
	question := journal.Question{Kind: agents.CallbackApproval, Title: "Allow " + call.Tool + "?", Tool: tool.spec}
	call.Question, err = archive.Keep(ctx, s.store, question, inline)
	return err
}

// decide returns the strictest of the agent's mode, its policy and the session's mode.
func (a *hosted) decide(session agents.PermissionMode, toolID string, arguments json.RawMessage) agents.Decision {
	decision := stricter(a.agent.PermissionMode.Decision(), session.Decision())
	if a.agent.Permissions != nil {
		decision = stricter(decision, a.agent.Permissions.Decide(toolID, arguments))
	}
	return decision
}
