package step

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

// An ending is a result whose output is not yet stored.
type ending struct {
	output    agents.ToolOutput
	outcome   agents.Outcome
	isError   bool
	abandoned bool
	failure   *agents.Failure
	notice    *journal.Notice
	setback   *turn.Setback
	// With one of these, the call has no result yet.
	signIn   *journal.Prompt
	question *journal.Prompt
	workflow *turn.Workflow
	stale    bool
	reserved bool
}

const toolFailed = "The tool failed."

func endWith(outcome agents.Outcome, text string) ending {
	return ending{output: journal.TextOutput(text), outcome: outcome, isError: true}
}

func uncertain(why string) ending { return endWith(agents.OutcomeUnknown, journal.UncertainText(why)) }

func toldEnding(outcome agents.Outcome, told *agents.ToolError) ending {
	end := endWith(outcome, told.Message)
	if more := told.Output; more != nil {
		end.output = agents.ToolOutput{Content: slices.Concat(end.output.Content, more.Content), StructuredContent: more.StructuredContent, Meta: more.Meta}
	}
	return end
}

// inDoubt makes a failure's outcome unknown, and keeps whatever it says beyond that the tool failed.
func (e ending) inDoubt(why string) ending {
	said := slices.DeleteFunc(slices.Clone(e.output.Content), func(b agents.Block) bool { return b.Text == toolFailed })
	e.output.Content = slices.Concat(agents.Text(journal.UncertainText(why)).Content, said)
	e.outcome = agents.OutcomeUnknown
	return e
}

// after says that another attempt might end better.
func (e ending) after(kind turn.SetbackKind, message string) ending {
	e.setback = &turn.Setback{Kind: kind, Message: limits.Clip(message, limits.KiB/2)}
	return e
}

// fail follows the agent's ToolErrors.
func (r *toolRun) fail(err error) ending {
	end := endWith(agents.OutcomeRan, toolFailed)
	if r.agent.ToolErrors == agents.ShowToolErrors {
		end = endWith(agents.OutcomeRan, "The tool failed: "+limits.Clip(err.Error(), r.host.Limits.ErrorBytes))
	}
	end.failure = r.raised(agents.CodeToolRaised, err)
	return end
}

func (r *toolRun) raised(code agents.Code, err error) *agents.Failure {
	if r.agent.ToolErrors != agents.RaiseToolErrors {
		return nil
	}
	if r.Call.Private {
		err = errors.New("it is private, so its error is only in the worker's log")
	}
	// Many calls can fail at once, so each gets its share of a history's room.
	return &agents.Failure{Code: code, Message: limits.Clip(fmt.Sprintf("tool %s: %v", r.Call.Tool, err), 2*r.Inline)}
}

// succeed ends a call that returned no error. Its work is done, so nothing that is wrong with its result makes it a failure.
func (r *toolRun) succeed(spec agents.ToolSpec, output agents.ToolOutput) ending {
	end := ending{output: output, outcome: agents.OutcomeRan}
	if limits.CheckOutput(output, r.host.Limits) != nil {
		return end
	}
	if err := checkResult(spec, output); err != nil {
		end.notice = noticeOf(agents.LevelWarning, "tool", fmt.Sprintf("%s succeeded, but %v", r.Call.Tool, err), "tool_call_id", r.Call.ID).Notice
		end.failure = r.raised(agents.CodeToolOutputSchemaMismatch, err)
	}
	return end
}

// keepable returns an output, or as much of one as can be kept.
func (r *toolRun) keepable(output agents.ToolOutput) agents.ToolOutput {
	err := limits.CheckOutput(output, r.host.Limits)
	if err == nil {
		return output
	}
	// The structured content becomes text, which need not be JSON. With its notes it must stay under the limit, or no fork could take it.
	start, _ := journal.CutForModel(agents.ToolOutput{Content: journal.ModelContent(output)}, r.host.Limits.ToolResultBytes/2)
	note := agents.TextBlock(fmt.Sprintf("[%s ran, but only what follows of its result could be kept: %v.]", r.Call.Tool, err))
	return agents.ToolOutput{Content: slices.Concat([]agents.Block{note}, start.Content)}
}

// keep stores the output. Whatever goes wrong now, the outcome must reach the turn.
func (r *toolRun) keep(ctx context.Context, end ending) *journal.Result {
	result := &journal.Result{Call: r.Call.ID, Outcome: end.outcome, IsError: end.isError, Abandoned: end.abandoned, Failure: end.failure}
	output, inline := r.keepable(end.output), max(r.Inline, limits.KiB/2)
	if r.store == nil {
		result.Output = journal.Inline(output) // it is a refusal of the runtime's own
		return result
	}
	r.keeping = keeping{callID: r.Call.ID, spare: 8 * r.Inline}
	var err error
	result.Output, err = keep(ctx, r.member, output, inline)
	if shown, cut := journal.CutForModel(output, r.host.Limits.ShownResultBytes); cut && err == nil {
		result.Shown, err = keep(ctx, r.member, shown, inline)
	}
	if err != nil {
		text := fmt.Sprintf("The call's outcome is %q, but its result could not be stored: %s", end.outcome, limits.Clip(err.Error(), limits.KiB/4))
		result.Output, result.Shown = journal.Inline(journal.TextOutput(text)), journal.Body[agents.ToolOutput]{}
	}
	return result
}
