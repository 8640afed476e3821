package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
)

// checkAnswer holds edited arguments to the schema and the policy, and a client tool's result to its declared type.
// It stores that result, or a doubt's.
func (h *host) checkAnswer(ctx context.Context, in turn.AnswerCheck) (out turn.Checked, err error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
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
			return turn.Checked{Refusal: "the archive has no answer with that hash"}, nil
		}
	}
	if in.Wait.Kind == journal.Approval {
		return m.checkEdit(ctx, in, question.Tool, canonicalArguments(answer.Arguments))
	}

	r := &toolRun{member: m, ToolCall: turn.ToolCall{Inline: in.Inline}}
	r.Call.ID = in.Wait.Call
	if in.Wait.Kind == journal.Doubt {
		return r.checkFinding(ctx, in.Wait, *cmp.Or(answer.Result, &agents.ToolOutput{}))
	}
	end := endWith(agents.OutcomeRan, answer.Error)
	if answer.Error == "" {
		end = ending{output: *cmp.Or(answer.Result, &agents.ToolOutput{}), outcome: agents.OutcomeRan}
		if err := cmp.Or(limits.CheckOutput(end.output, h.Limits), checkResult(question.Tool, end.output)); err != nil {
			return turn.Checked{Refusal: limits.Clip(err.Error(), limits.KiB)}, nil
		}
	}
	return turn.Checked{Result: r.keep(ctx, end)}, nil
}

func (m *member) checkEdit(ctx context.Context, in turn.AnswerCheck, tool agents.ToolSpec, arguments json.RawMessage) (out turn.Checked, err error) {
	switch refusal := unfit(tool, arguments); {
	case len(arguments) > m.Limits.MessageBytes:
		out.Refusal = fmt.Sprintf("the edited arguments have %d bytes; the limit is %s", len(arguments), limits.Size(m.Limits.MessageBytes))
	case refusal != "":
		out.Refusal = "the edited call cannot run: " + limits.Clip(strings.TrimSuffix(refusal, "."), limits.KiB)
	case m.decide(tool.ID, arguments) == agents.DecisionDeny:
		out.Refusal = "the agent's permissions deny the edited call"
	case journal.Hash(arguments) != in.Wait.Arguments.Digest():
		out.Edited, err = archive.Keep(ctx, m.store, arguments, in.Inline/2)
	}
	return out, err
}
