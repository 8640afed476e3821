package step

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

const deniedByPermissions = "the agent's permissions deny it."

const (
	// titleBytes bounds a callback's title, which a workflow holds.
	titleBytes = 256
	// vettingLasts is how long the hooks' verdict holds for a call that waits for nothing but a worker.
	vettingLasts = time.Minute
)

// A review gives calls their verdicts: run, ask or refuse.
type review struct {
	*member
	hooks *hooks
	tools toolbox
	// inline is each body's share of a history's room, and promptRoom what is left for approvals' terms.
	inline, promptRoom int
	// grants are those in the unsealed journal.
	grants  []string
	notices []journal.Fact
}

func (s *modelStep) review(ctx context.Context, asked []agents.ModelToolCall) ([]journal.Call, error) {
	r := &review{
		member: s.member, hooks: s.hooks, tools: s.tools, grants: s.Tail.Grants(),
		inline: min(limits.InlineBytes, limits.BurstBytes/max(1, 2*len(asked))), promptRoom: limits.BacklogBytes,
	}
	defer func() { s.record(r.notices...) }()
	calls := make([]journal.Call, len(asked))
	for i, request := range asked {
		call := &calls[i]
		call.ID, call.Tool = journal.CallID(s.Turn, s.Step, i+1), limits.Clip(request.ToolID, 200)
		arguments, err := r.first(ctx, call, canonicalArguments(request.Arguments))
		if s.host.Playback != nil {
			*call = forPlayback(*call)
		} else if err == nil && call.Kind == agents.ToolSubagent && call.Refusal.IsZero() {
			call.Spawn, err = s.planSpawn(ctx, arguments)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	s.shareAmongSubagents(calls)
	return calls, nil
}

// first judges a call that the model has just made, and returns its arguments as hooks left them.
func (r *review) first(ctx context.Context, call *journal.Call, given json.RawMessage) (_ json.RawMessage, err error) {
	arguments, decided, refusal := given, verdict{}, ""
	r.hooks.counted = map[string]journal.StateChange{}
	if tool := r.tools.get(call.Tool); tool != nil {
		if !tool.readOnly() {
			call.Kind = tool.spec.Kind // which enters it in the ledger, even if a hook refuses it
		}
		if call.Private = tool.spec.Private; isObject(given) {
			arguments, decided, refusal = r.hook(ctx, call, given)
		}
	}
	if call.Arguments, err = keep(ctx, r.member, arguments, r.inline); err != nil {
		return nil, err
	}
	tool, unfit := r.tools.find(call.Tool, arguments)
	if refusal = cmp.Or(refusal, unfit); refusal != "" {
		return arguments, r.refuse(ctx, call, refusal)
	}
	return arguments, cmp.Or(r.noteVetting(ctx, call, given), r.permit(ctx, call, tool, arguments, decided))
}

func (r *review) refuse(ctx context.Context, call *journal.Call, why string) (err error) {
	call.Approval, call.Client, call.Spawn, call.Order, call.Approvers, call.Vetting = nil, nil, nil, nil, nil, nil
	call.Refusal, err = keep(ctx, r.member, journal.TextOutput(journal.NotRunText(why)), r.inline)
	return err
}

// hook returns the arguments as hooks left them.
func (r *review) hook(ctx context.Context, call *journal.Call, arguments json.RawMessage) (_ json.RawMessage, _ verdict, refusal string) {
	hooked := hookedCall(*call, arguments)
	switch decided, err := preToolCall.run(ctx, r.hooks, &hooked); {
	case err != nil:
		r.notices = append(r.notices, noticeOf(agents.LevelError, "hook", err.Error(), "tool_call_id", call.ID))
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

// vetters stands for the hooks that see calls, and is empty if there are none.
func (m *member) vetters() string {
	var names []string
	for _, hook := range m.allHooks() {
		if hook.PreToolCall != nil {
			names = append(names, hook.Name)
		}
	}
	if names == nil {
		return ""
	}
	return journal.Inline(names).Digest()[:8]
}

func (r *review) noteVetting(ctx context.Context, call *journal.Call, given json.RawMessage) (err error) {
	if call.Vetting = nil; r.vetters() == "" {
		return nil
	}
	call.Vetting = &journal.Vetting{Hooks: r.vetters(), Until: time.Now().Add(vettingLasts).UTC()}
	if journal.Hash(given) != call.Arguments.Digest() {
		call.Vetting.Given, err = keep(ctx, r.member, given, r.inline/2)
	}
	if len(r.hooks.counted) > 0 && err == nil {
		call.Vetting.Counted, err = keep(ctx, r.member, r.hooks.counted, r.inline/2)
	}
	return err
}

func (r *review) permit(ctx context.Context, call *journal.Call, tool *tool, arguments json.RawMessage, decided verdict) (err error) {
	ruled := r.decide(r.tools, tool, arguments, decided.Action == agents.ActionAsk)
	if refusal := r.refusalOf(tool, ruled); refusal != "" {
		if !tool.readOnly() {
			call.Kind = tool.spec.Kind // which enters it in the ledger
		}
		return r.refuse(ctx, call, refusal)
	}
	if tool.spec.InputSchema != nil {
		err := r.describe(ctx, call, tool, arguments)
		if wrong, ok := errors.AsType[mistake](err); ok {
			return r.refuse(ctx, call, limits.Clip(wrong.Error(), limits.KiB)+".")
		} else if err != nil {
			return err
		}
	}
	asking, refusal := r.charge(ctx, call, tool, arguments)
	if refusal != "" {
		return r.refuse(ctx, call, refusal)
	}
	terms := ruled.Unmet(call, r.scope.Owner)
	if terms != nil && decided.Action != agents.ActionAsk && len(ruled.Terms) == 1 && terms.Quorum <= 1 && r.isGranted(ctx, call.Grant(*terms, journal.Basis(*terms), r.scope.Owner)) {
		call.Met, terms = append(slices.Clip(call.Met), journal.Basis(*terms)), nil
	}
	terms, charges := askBeyond(call, asking, terms, ruled.Terms[0])
	if !call.ReadOnly {
		call.Approvers, call.OwnerMayAnswer = ruled.Terms[0].Approvers, ruled.Terms[0].OwnerMayAnswer
	}
	if r.promptRoom -= journal.Size(call.Approvers) + journal.Size(terms) + journal.Size(call.Order) + 2*journal.Size(charges); r.promptRoom < 0 {
		return r.refuse(ctx, call, "too many calls of one reply wait or need approval; make fewer at once.")
	} else if call.Approval = nil; terms == nil {
		return nil
	}
	if ruled.Misfit != nil {
		r.notices = append(r.notices, noticeOf(agents.LevelWarning, "permissions", call.Tool+" is asked about, as its policy has a mistake: "+ruled.Misfit.Error()))
	}
	if !terms.OwnerMayAnswer && names.Among(terms.Approvers, r.scope.Owner) && len(terms.Approvers) <= max(terms.Quorum, 1) {
		r.notices = append(r.notices, noticeOf(agents.LevelWarning, "permissions",
			"The approval of "+call.Tool+" has too few approvers beside the session's owner, who may not answer. An operator can reassign it."))
	}
	title := cmp.Or(decided.Text, "Allow "+call.Tool+"?")
	if slices.ContainsFunc(charges, func(c journal.Charge) bool { return c.Beyond }) {
		title = "Allow " + call.Tool + " to go beyond its mandate?"
	}
	call.Approval, err = r.prompt(ctx, journal.Approval, title, tool, *terms)
	call.Approval.Hook, call.Approval.Charges = decided.hook, charges
	return err
}

// describe tells the turn how to run a call.
func (r *review) describe(ctx context.Context, call *journal.Call, tool *tool, arguments json.RawMessage) (err error) {
	call.Repeatable, call.RetryFor, call.ReadOnly = tool.repeatable(), tool.retryFor(), tool.readOnly()
	call.Timeout, call.Hooked = cmp.Or(tool.spec.Timeout, limits.ToolTimeout), postToolCall.isIn(r.allHooks())
	if call.Quick = call.ReadOnly && r.host.Paces.IsQuick(r.scope, call.Tool); !call.ReadOnly {
		call.Kind, call.BusinessKey = tool.spec.Kind, businessKey(tool.spec.BusinessKey, arguments)
	}
	if call.Client = nil; tool.spec.Kind == agents.ToolClient {
		call.Client, err = r.prompt(ctx, journal.ClientTool, "Run "+call.Tool, tool, agents.ApprovalTerms{Timeout: tool.spec.Timeout})
	} else if tool.spec.Kind == agents.ToolBuiltin {
		if call.Order, err = r.order(ctx, tool, arguments); err == nil && tool.spec.ID == builtin.Schedule {
			err = mistakeOf(r.checkSchedule(arguments))
		}
	}
	return err
}

// isGranted reports whether an allow for the session covers a call. If that cannot be found out, to ask again costs less than the reply.
func (r *review) isGranted(ctx context.Context, grant string) (granted bool) {
	return slices.Contains(r.grants, grant) || (r.outlast(ctx, true, func(ctx context.Context) (err error) {
		granted, err = r.store.Granted(ctx, grant)
		return err
	}) == nil && granted)
}

func (r *review) prompt(ctx context.Context, kind journal.Kind, title string, tool *tool, terms agents.ApprovalTerms) (_ *journal.Prompt, err error) {
	prompt := &journal.Prompt{
		Kind: kind, Title: limits.Clip(title, titleBytes), Terms: terms,
		// Notifiers may be added while an approval waits for its reminders.
		Notify: len(r.agent.Notifiers)+len(terms.Reminders)+len(terms.Escalations) > 0,
	}
	question := journal.Question{Agent: r.scope.Member(), Tool: tool.spec}
	if kind == journal.ClientTool {
		question.ToolErrors, question.Offered = r.agent.ToolErrors, tool.offered
	}
	prompt.Question, err = keep(ctx, r.member, question, r.inline)
	return prompt, err
}

// decide returns what the permissions of the agent, of those above it and of the session say of a call.
func (m *member) decide(tools toolbox, tool *tool, arguments json.RawMessage, hookAsks bool) Permission {
	call := Question{Tool: tool.spec, Arguments: arguments, Listed: tools.listedWith(tool), Least: m.settings.PermissionMode.Decision()}
	if hookAsks {
		call.Least = call.Least.Stricter(agents.DecisionAsk)
	}
	return m.line.Decide(call)
}

// refusalOf says why no approval could let a call run, if none could.
func (m *member) refusalOf(tool *tool, ruled Permission) string {
	if ruled.Decision == agents.DecisionDeny {
		return deniedByPermissions
	} else if name := m.lacks(tool.spec.Inputs); name != "" {
		return fmt.Sprintf("it needs the session input %q, which this session was started without.", name)
	}
	return m.barred(tool.spec.ID)
}
