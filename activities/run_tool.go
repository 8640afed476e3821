package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
)

// A toolRun is one attempt at a call.
type toolRun struct {
	*member
	turn.ToolCall
	attempt int32
}

// An ending is a result whose output is not yet stored.
type ending struct {
	output  agents.ToolOutput
	outcome agents.Outcome
	isError bool
	failure *agents.Failure
	// again says that another attempt might end better.
	again bool
	// With one of these, the call has no result yet.
	signIn   *journal.Prompt
	workflow *turn.Workflow
}

func endWith(outcome agents.Outcome, text string) ending {
	return ending{output: journal.TextOutput(text), outcome: outcome, isError: true}
}

// runTool returns an error only to have the call tried again.
func (h *host) runTool(ctx context.Context, call turn.ToolCall) (turn.ToolEnd, error) {
	work, stop := h.keepAlive(ctx)
	defer stop()
	r := &toolRun{ToolCall: call, attempt: activity.GetInfo(ctx).Attempt}
	// Until the member is loaded, there is enough here to word a refusal.
	r.member = &member{host: h, scope: call.Scope, store: h.Archive.Session(call.Scope.ID)}
	began := time.Now()
	defer func() { h.awaitServer(work, time.Since(began)) }()
	switch end := r.run(work); {
	case end.again && call.Call.Repeatable && r.attempt < hosting.ToolAttempts && work.Err() == nil:
		// The tool's own words stay out of the history, as the agent may hide them.
		return turn.ToolEnd{}, fmt.Errorf("attempt %d at %s failed", r.attempt, call.Call.Tool)
	case end.signIn != nil || end.workflow != nil:
		return turn.ToolEnd{SignIn: end.signIn, Workflow: end.workflow}, nil
	default:
		return turn.ToolEnd{Result: r.keep(context.WithoutCancel(ctx), end)}, nil
	}
}

// refuse ends an attempt that did not enter the tool. An earlier one may have.
func (r *toolRun) refuse(why string) ending {
	if r.attempt > 1 {
		return endWith(agents.OutcomeUnknown, journal.UncertainText("an earlier attempt failed or was lost, and then "+why))
	}
	return endWith(agents.OutcomeNotRun, journal.NotRunText(why))
}

func (r *toolRun) tryAgain(why string) ending {
	end := r.refuse(why)
	end.again = true
	return end
}

func (r *toolRun) run(ctx context.Context) ending {
	if activity.GetInfo(ctx).WorkflowExecution.RunID != r.RunID {
		return endWith(agents.OutcomeUnknown, journal.UncertainText("the turn was reset."))
	}
	arguments, err := r.load(ctx)
	if err != nil {
		return r.tryAgain(fmt.Sprintf("its arguments could not be loaded: %v.", err))
	}
	// The agent may have changed while the call waited for its approval.
	tools := r.ownTools()
	for _, source := range r.agent.ToolSources {
		if !strings.HasPrefix(r.Call.Tool, source.Name()+".") {
			continue
		}
		listed := r.list(ctx, source, r.Turn)
		if len(listed.signIn) > 0 {
			return r.askSignIn(ctx, listed.signIn, agents.ToolSpec{ID: r.Call.Tool})
		} else if listed.fault != nil {
			return r.refuse(fmt.Sprintf("the tools of %q are unavailable (%s).", source.Name(), listed.fault.Reason))
		}
		tools.add(listed.tools...)
	}
	tool, refusal := tools.find(r.Call.Tool, arguments)
	switch {
	case tool == nil:
		return r.refuse(refusal)
	case r.decide(r.Call.Tool, arguments) == agents.DecisionDeny:
		return r.refuse(deniedByPermissions)
	case r.attempt > 1 && !tool.repeatable():
		return r.refuse("the tool could no longer be repeated.")
	case ctx.Err() != nil:
		return r.refuse("the turn was stopped first.")
	case tool.spec.ID == agents.SpawnTool:
		return r.spawn(ctx, arguments)
	}
	if workflow, ok := tool.Tool.(*hosting.WorkflowTool); ok {
		return r.launch(workflow, arguments)
	}
	return r.enterTraced(ctx, tool, arguments)
}

func (r *toolRun) enter(ctx context.Context, tool *tool, arguments json.RawMessage) ending {
	ctx, cancel := context.WithTimeout(agents.WithCall(ctx, r.call(r.Turn, r.Call.ID, tool.spec.Inputs)), r.Call.Timeout)
	defer cancel()
	output, err := guard(ctx, func() (*agents.ToolOutput, error) { return tool.Call(ctx, arguments) })

	signIn, _ := errors.AsType[*agents.SignInError](err)
	switch told, ok := errors.AsType[*agents.ToolError](err); {
	case err == nil:
		return r.check(tool.spec, *cmp.Or(output, &agents.ToolOutput{}))
	case ok && told.NotRun && r.attempt == 1:
		return endWith(agents.OutcomeNotRun, told.Message)
	case signIn != nil && len(signIn.Sources) > 0:
		return r.askSignIn(ctx, signIn.Sources, tool.spec)
	case outOfTime(ctx):
		return endWith(agents.OutcomeUnknown, journal.UncertainText(fmt.Sprintf("the tool passed its time limit of %v.", r.Call.Timeout)))
	case ctx.Err() != nil:
		return endWith(agents.OutcomeUnknown, journal.UncertainText("the tool was stopped while it was running."))
	case ok:
		return endWith(agents.OutcomeRan, told.Message)
	}
	activity.GetLogger(ctx).Warn("A tool failed.", "tool", r.Call.Tool, "session", r.Scope.ID, "call", r.Call.ID, "error", r.loggable(err))
	end := r.fail(agents.CodeToolRaised, err)
	if errors.Is(err, agents.ErrOutcomeUnknown) {
		end = endWith(agents.OutcomeUnknown, journal.UncertainText("the tool sent its request and had no answer."))
	}
	end.again = true
	return end
}

// askSignIn is only for a call that is known to have done nothing, since a refused sign-in ends it as not run.
func (r *toolRun) askSignIn(ctx context.Context, sources []agents.SignInSource, tool agents.ToolSpec) ending {
	prompt, err := r.signInPrompt(ctx, sources, tool)
	if err != nil || (r.attempt > 1 && !tool.Annotations.ReadOnly) {
		return r.refuse("it lacked the user's authorization.")
	}
	return ending{signIn: prompt}
}

func (r *toolRun) load(ctx context.Context) (json.RawMessage, error) {
	loaded, err := r.host.member(ctx, r.Scope)
	if err != nil {
		return nil, err
	}
	r.member = loaded
	return r.Call.Arguments.Load(r.store.Loader(ctx))
}

// fail follows the agent's ToolErrors.
func (r *toolRun) fail(code agents.Code, err error) ending {
	text := "The tool failed."
	if r.agent.ToolErrors == agents.ShowToolErrors {
		text = "The tool failed: " + err.Error()
	}
	end := endWith(agents.OutcomeRan, text)
	if r.agent.ToolErrors == agents.RaiseToolErrors {
		// Many calls can fail at once, so each gets its share of a history's room.
		message := limits.Clip(fmt.Sprintf("tool %s: %v", r.Call.Tool, err), 2*r.Inline)
		end.failure = &agents.Failure{Code: code, Message: message}
	}
	return end
}

func (r *toolRun) check(spec agents.ToolSpec, output agents.ToolOutput) ending {
	if err := limits.CheckOutput(output, r.Limits); err != nil {
		return endWith(agents.OutcomeRan, fmt.Sprintf("%s ran, but its result was dropped: %v.", r.Call.Tool, err))
	}
	if err := checkResult(spec, output); err != nil {
		return r.fail(agents.CodeToolOutputSchemaMismatch, err)
	}
	return ending{output: output, outcome: agents.OutcomeRan}
}

// keep stores the output. Whatever goes wrong now, the outcome must reach the turn.
func (r *toolRun) keep(ctx context.Context, end ending) *journal.Result {
	ctx, cancel := context.WithTimeout(ctx, hosting.StoreTimeout)
	defer cancel()
	if end.isError {
		end.output = agents.ToolOutput{Content: agents.Text(limits.Clip(agents.JoinText(end.output.Content), r.Limits.ErrorBytes)).Content, Meta: end.output.Meta}
	}
	result := &journal.Result{Call: r.Call.ID, Outcome: end.outcome, IsError: end.isError, Failure: end.failure}
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		shown, cut := journal.CutForModel(end.output, r.Limits.ShownResultBytes)
		cut = cut && !end.isError
		if result.Output = journal.Inline(end.output); !cut && len(result.Output.JSON) <= max(r.Inline, limits.KiB/2) {
			return struct{}{}, nil
		}
		if err := r.Archive.Expect(r.scope.Archive); err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		hash, err := r.store.PutBody(ctx, result.Output.JSON)
		result.Output = journal.Body[agents.ToolOutput]{Hash: hash}
		if cut && err == nil {
			result.Shown, err = archive.Keep(ctx, r.store, shown, 0)
		}
		if errors.Is(err, archive.ErrErased) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	})
	if err != nil {
		text := fmt.Sprintf("The call's outcome is %q, but its result could not be stored: %s", end.outcome, limits.Clip(err.Error(), limits.KiB/4))
		result = journal.ErrorResult(r.Call.ID, end.outcome, text)
		result.Failure = end.failure
	}
	return result
}
