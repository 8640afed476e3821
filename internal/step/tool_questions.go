package step

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
)

var errUnanswered = errors.New("nobody answered")

// line returns nil for a private tool, whose question could tell the session's owner what they may not see.
func (r *toolRun) line(ctx context.Context, tool agents.ToolSpec) (*asking.Line, error) {
	if r.Call.Private {
		return nil, nil
	}
	line := &asking.Line{Ask: func(ctx context.Context, question asking.Question) (string, error) {
		return r.askAtWork(ctx, tool, question)
	}}
	if r.Answered != nil {
		asked, err := r.Answered.Question.Load(r.store.Loader(ctx))
		if err != nil {
			return nil, err
		}
		line.State, line.Answer = asked.Pause.State, r.Answered.Text
	}
	return line, nil
}

// pause is only for a call that is known to have done nothing, since a question that expires ends it as not run.
func (r *toolRun) pause(ctx context.Context, tool agents.ToolSpec, pause *asking.Pause) ending {
	if r.Tried > 0 && r.Call.HasEffect() {
		return r.refuse("it stopped to ask a question.")
	}
	prompt, err := r.questionPrompt(ctx, tool, pause, r.agent.Approvals.Timeout)
	if err != nil {
		return r.unprepared("its question could not be stored", err)
	}
	return ending{question: prompt}
}

// askAtWork leaves the tool a tenth of its remaining time, in which to finish without an answer.
func (r *toolRun) askAtWork(ctx context.Context, tool agents.ToolSpec, question asking.Question) (string, error) {
	deadline, _ := ctx.Deadline()
	prompt, err := r.questionPrompt(ctx, tool, &asking.Pause{Question: question}, max(time.Second, time.Until(deadline)*9/10))
	if err != nil {
		return "", err
	}
	// The turn numbers the other questions from 1, and no attempt knows the numbers of another.
	id := journal.WaitID(r.Scope.ID, journal.Asked, r.Call.ID, 1000+rand.N(1_000_000_000))
	settled, err := r.host.runtime.Ask(ctx, r.Scope.ID, journal.Wait{ID: id, Key: r.Call.ID, Prompt: *prompt})
	if err != nil {
		return "", err
	} else if settled.Answer == nil {
		return "", errUnanswered
	}
	return settled.Answer.Text, nil
}

func (r *toolRun) questionPrompt(ctx context.Context, tool agents.ToolSpec, pause *asking.Pause, timeout time.Duration) (_ *journal.Prompt, err error) {
	prompt := &journal.Prompt{
		Kind: journal.Asked, OfTool: true, Title: limits.Clip(pause.Text, titleBytes), Notify: len(r.agent.Notifiers) > 0,
		Terms: agents.ApprovalTerms{Timeout: timeout, OwnerMayAnswer: true},
	}
	prompt.Question, err = archive.Keep(ctx, r.store, journal.Question{Agent: r.scope.Member(), Tool: tool, Pause: pause}, limits.KiB/4)
	return prompt, err
}
