package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

const deniedByPermissions = "the agent's permissions deny it."

// titleBytes bounds a callback's title, which a workflow holds.
const titleBytes = 256

// A review gives the calls of one reply their verdicts: run, ask or refuse.
type review struct {
	*step
	// inline is each body's share of a history's room, and promptRoom what is left for approvals' terms.
	inline, promptRoom int
}

func (s *step) review(ctx context.Context, asked []agents.ModelToolCall) ([]journal.Call, error) {
	r := &review{step: s, inline: min(limits.InlineBytes, limits.BurstBytes/max(1, 2*len(asked))), promptRoom: limits.BacklogBytes}
	calls := make([]journal.Call, len(asked))
	for i, request := range asked {
		call := &calls[i]
		call.ID, call.Tool = journal.CallID(s.Turn, s.Step, i+1), limits.Clip(request.ToolID, 200)
		arguments, decided, refusal := r.hook(ctx, call, canonicalArguments(request.Arguments))
		var err error
		if call.Arguments, err = keep(ctx, s.member, arguments, r.inline); err == nil && refusal == "" {
			refusal, err = r.permit(ctx, call, arguments, decided)
		}
		if err == nil && refusal != "" {
			call.Approval, call.Client, call.Spawn, call.Approvers = nil, nil, nil, nil
			call.Refusal, err = keep(ctx, s.member, journal.TextOutput(journal.NotRunText(refusal)), r.inline)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	s.shareAmongSubagents(calls)
	return calls, nil
}

// hook returns the arguments as hooks left them.
func (r *review) hook(ctx context.Context, call *journal.Call, arguments json.RawMessage) (_ json.RawMessage, _ verdict, refusal string) {
	if r.tools.get(call.Tool) == nil || !isObject(arguments) {
		return arguments, verdict{}, ""
	}
	hooked := hookedCall(*call, arguments)
	switch decided, err := preToolCall.run(ctx, r.hooks, &hooked); {
	case err != nil:
		r.notice(agents.LevelError, "hook", err.Error(), "tool_call_id", call.ID)
		return arguments, decided, r.failedHookText(err)
	case decided.Action == agents.ActionSkip:
		return arguments, decided, "a hook skipped it: " + decided.Text
	default:
		return canonicalArguments(hooked.Arguments), decided, ""
	}
}

func hookedCall(call journal.Call, arguments json.RawMessage) agents.HookedCall {
	_, name, _ := strings.Cut(call.Tool, ".")
	return agents.HookedCall{ToolID: call.Tool, ToolName: name, ToolCallID: call.ID, Arguments: bytes.Clone(arguments)}
}

func (r *review) permit(ctx context.Context, call *journal.Call, arguments json.RawMessage, decided verdict) (refusal string, err error) {
	tool, refusal := r.tools.find(call.Tool, arguments)
	decision := r.decide(call.Tool, arguments)
	if tool == nil || decision == agents.DecisionDeny {
		return cmp.Or(refusal, deniedByPermissions), nil
	}
	call.Repeatable, call.RetryFor, call.ReadOnly = tool.repeatable(), tool.retryFor(), tool.readOnly()
	call.Timeout, call.Hooked = cmp.Or(tool.spec.Timeout, limits.ToolTimeout), postToolCall.isIn(r.allHooks())
	terms := r.terms(call.Tool)
	if !call.ReadOnly {
		call.Kind, call.BusinessKey, call.Approvers = tool.spec.Kind, businessKey(tool.spec.BusinessKey, arguments), terms.Approvers
	}
	switch tool.spec.Kind {
	case agents.ToolClient:
		call.Client, err = r.prompt(ctx, journal.ClientTool, "Run "+call.Tool, tool, agents.ApprovalTerms{Timeout: tool.spec.Timeout})
	case agents.ToolSubagent:
		call.Spawn, err = r.planSpawn(ctx, arguments)
	}

	ask := decided.Action == agents.ActionAsk
	if err == nil && !ask && decision == agents.DecisionAsk && !r.Tail.HasGrant(call.Grant()) {
		err = r.outlast(ctx, true, func(ctx context.Context) error {
			granted, err := r.store.Granted(ctx, call.Grant())
			ask = !granted
			return err
		})
		if errors.Is(err, archive.ErrUnavailable) {
			err = nil // to ask again costs less than the reply
		}
	}
	if r.promptRoom -= journal.Size(call.Approvers); ask {
		r.promptRoom -= journal.Size(terms)
	}
	if r.promptRoom < 0 {
		return "too many calls of one reply need approval; make fewer at once.", err
	} else if err != nil || !ask {
		return "", err
	}
	call.Approval, err = r.prompt(ctx, journal.Approval, cmp.Or(decided.Text, "Allow "+call.Tool+"?"), tool, terms)
	call.Approval.Hook = decided.hook
	return "", err
}

func (r *review) prompt(ctx context.Context, kind journal.Kind, title string, tool *tool, terms agents.ApprovalTerms) (_ *journal.Prompt, err error) {
	prompt := &journal.Prompt{
		Kind: kind, Title: limits.Clip(title, titleBytes), Terms: terms,
		// Notifiers may be added while an approval waits for its reminders.
		Notify: len(r.agent.Notifiers)+len(terms.Reminders)+len(terms.Escalations) > 0,
	}
	question := journal.Question{Agent: r.scope.Member(), Tool: tool.spec}
	if kind == journal.ClientTool {
		question.ToolErrors = r.agent.ToolErrors
	}
	prompt.Question, err = keep(ctx, r.member, question, r.inline)
	return prompt, err
}

func (m *member) terms(toolID string) agents.ApprovalTerms {
	if policy := m.agent.Permissions; policy != nil {
		if rule := policy.Rule(toolID); rule != nil && rule.Approvals != nil {
			return *rule.Approvals
		}
	}
	return m.agent.Approvals
}

// decide returns the strictest of the agent's mode, its policy and the session's mode.
func (m *member) decide(toolID string, arguments json.RawMessage) agents.Decision {
	decision := stricter(m.agent.PermissionMode.Decision(), m.settings.PermissionMode.Decision())
	if m.agent.Permissions != nil {
		decision = stricter(decision, m.agent.Permissions.Decide(toolID, arguments))
	}
	return decision
}
