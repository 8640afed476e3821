package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/loss"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// CheckAnswer holds edited arguments to the schema, the terms, the policy and the hooks, and a client tool's result to its declared type.
// It stores that result, or a doubt's.
func (h *Host) CheckAnswer(ctx context.Context, in turn.AnswerCheck) (out turn.Checked, err error) {
	m, err := h.bystander(ctx, in.Scope)
	if err != nil {
		return out, err
	}
	load := m.store.Loader(ctx)
	question, err := in.Wait.Question.Load(load)
	if err != nil {
		return out, err
	}
	answer := in.Answer.Answer
	if in.Answer.Stored != "" {
		data, err := load(in.Answer.Stored)
		if err != nil && !errors.Is(err, archive.ErrMissing) {
			return out, err
		}
		if json.Unmarshal(data, &answer) != nil {
			return turn.Checked{Refusal: "the archive has no answer with that hash"}, nil //nolint:nilerr // a retry would not mend it
		}
	}
	if in.Wait.Kind == journal.Approval {
		return m.checkEdit(ctx, in, question.Tool, canonicalArguments(answer.Arguments))
	}

	r := &toolRun{member: m, ToolCall: turn.ToolCall{Inline: in.Inline}}
	r.Call.ID = in.Wait.Call
	if in.Wait.Kind == journal.Doubt && !*in.Answer.Happened {
		// This comes before the finding is journalled, so that a repeat of the call finds the amount free.
		if in.Scope.Answers(&in.Wait) {
			err = h.Archive.Release(ctx, in.Wait.Suspect.Session, in.Wait.Call, in.Wait.Charges)
		}
		return out, err
	} else if in.Wait.Kind == journal.Doubt {
		return r.checkFinding(ctx, in.Wait, *cmp.Or(answer.Result, &agents.ToolOutput{}))
	}
	end := endWith(agents.OutcomeRan, answer.Error)
	if answer.Uncertain || (!question.Tool.Annotations.ReadOnly && loss.IsToldOf(&agents.ToolError{Message: answer.Error})) {
		end = end.inDoubt("the application could not say whether the tool had its effect.")
	} else if answer.Error == "" {
		end = ending{output: *cmp.Or(answer.Result, &agents.ToolOutput{}), outcome: agents.OutcomeRan}
		if err := cmp.Or(limits.CheckOutput(end.output, h.Limits), checkResult(question.Tool, end.output)); err != nil {
			return turn.Checked{Refusal: limits.Clip(err.Error(), limits.KiB)}, nil
		}
	}
	return turn.Checked{Result: r.keep(ctx, end)}, nil
}

func (m *member) checkEdit(ctx context.Context, in turn.AnswerCheck, spec agents.ToolSpec, arguments json.RawMessage) (out turn.Checked, err error) {
	switch refusal := unfit(spec, arguments); {
	case len(arguments) > m.host.Limits.MessageBytes:
		out.Refusal = fmt.Sprintf("the edited arguments have %d bytes; the limit is %s", len(arguments), limits.Size(m.host.Limits.MessageBytes))
	case refusal != "":
		out.Refusal = "the edited call cannot run: " + limits.Clip(strings.TrimSuffix(refusal, "."), limits.KiB)
	case journal.Hash(arguments) == in.Wait.Arguments.Digest():
	case m.decide(nil, &tool{spec: spec}, arguments, false).Decision == agents.DecisionDeny:
		out.Refusal = "the agent's permissions deny the edited call"
	default:
		if out.Refusal, err = m.rehearseEdit(ctx, in, arguments); out.Refusal == "" && err == nil {
			out.Edited, err = archive.Keep(ctx, m.store, arguments, in.Inline/2)
		}
	}
	return out, err
}

// rehearseEdit finds what the terms or the hooks have against an edit while the approval is still open. The call is judged in earnest once it is allowed.
func (m *member) rehearseEdit(ctx context.Context, in turn.AnswerCheck, arguments json.RawMessage) (refusal string, _ error) {
	call := cmp.Or(in.Call, &journal.Call{ID: in.Wait.Call, Arguments: in.Wait.Arguments})
	look, err := m.recall(ctx, call)
	if err != nil {
		return "", err
	}
	shown := look.want
	look.want = nil
	if err := json.Unmarshal(arguments, &look.want); err != nil {
		return "", err
	}
	for _, name := range differing(shown, look.want) {
		if editable := in.Wait.Terms.Editable; editable != nil && !slices.Contains(editable, name) {
			return fmt.Sprintf("%.128q may not be edited; the terms allow edits of %s", name, cmp.Or(strings.Join(editable, ", "), "no argument")), nil
		}
	}
	hooks, err := m.loadHooks(ctx, journal.CallbackTurn(in.Wait.ID), in.Hooks)
	if err != nil || in.Call == nil {
		return "", err
	}
	if _, _, refusal = (&review{member: m, hooks: hooks.rehearsal()}).rehook(ctx, call, look); refusal != "" {
		refusal = "the edited call cannot run: " + limits.Clip(strings.TrimSuffix(refusal, "."), limits.KiB)
	}
	return refusal, ctx.Err()
}
