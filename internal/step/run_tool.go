package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/loss"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// A toolRun is one attempt at a call.
type toolRun struct {
	*member
	turn.ToolCall
	// returned gets what the tool returns, however late. It is nil until the tool is entered.
	returned chan returned
}

type returned struct {
	output *agents.ToolOutput
	err    error
}

// A ToolAttempt is how one attempt at a call ended.
type ToolAttempt struct {
	turn.ToolEnd
	// Late is set if the tool was entered and may have an effect. It waits for the tool to
	// return, however long that takes, and gives the answer to the call's doubt, if it tells one.
	Late func() (_ agents.Answer, tells bool)
}

// RunTool makes one attempt. The turn decides whether there is another.
// If the turn cannot have a call judged again, one that is stale runs as it was judged.
func (h *Host) RunTool(ctx context.Context, call turn.ToolCall, canJudgeAgain bool) ToolAttempt {
	// Until the member is loaded, there is enough here to word a refusal.
	r := &toolRun{ToolCall: call, member: &member{host: h, scope: call.Scope}}
	end := r.run(ctx, canJudgeAgain)
	r.release(ctx, end)
	attempt := ToolAttempt{ToolEnd: turn.ToolEnd{SignIn: end.signIn, Question: end.question, Workflow: end.workflow, Stale: end.stale, Reserved: end.reserved, Setback: end.setback, Notice: end.notice}}
	if end.signIn == nil && end.question == nil && end.workflow == nil && !end.stale && !end.reserved {
		attempt.Result = r.keep(ctx, end)
	}
	if attempt.Result != nil && attempt.Result.Outcome == agents.OutcomeUnknown {
		h.runtime.Logger(ctx).Warn("A tool's answer never came.", "tool", call.Call.Tool, "session", call.Scope.ID, "call", call.Call.ID)
	}
	if r.returned != nil && call.Call.HasEffect() {
		attempt.Late = r.lateAnswer
	}
	return attempt
}

func (r *toolRun) lateAnswer() (_ agents.Answer, tells bool) {
	late, returned := <-r.returned
	if told, _ := errors.AsType[*agents.ToolError](late.err); told != nil && told.NotRun && r.Tried == 0 && !r.Call.Repeatable { // else another attempt may have run
		return agents.DidNotHappen(), true
	}
	return agents.Happened(late.output), returned && late.err == nil
}

// refuse ends an attempt that did not enter the tool. An earlier one may have.
func (r *toolRun) refuse(why string) ending {
	switch r.Before {
	case agents.OutcomeUnknown:
		return uncertain("an earlier attempt failed or was lost, and then " + why)
	case agents.OutcomeRan:
		return endWith(agents.OutcomeRan, "An earlier attempt failed, and then "+why)
	}
	return endWith(agents.OutcomeNotRun, journal.NotRunText(why))
}

// unprepared ends an attempt for which the runtime could not do its own part.
func (r *toolRun) unprepared(what string, err error) ending {
	end := r.refuse(fmt.Sprintf("%s: %s.", what, limits.Clip(err.Error(), limits.KiB/4)))
	if errors.Is(err, archive.ErrUnavailable) {
		return end.after(turn.NoArchive, err.Error())
	}
	return end.after(turn.Errored, what)
}

func (r *toolRun) unavailable(fault *agents.SourceError) ending {
	namespace, _, _ := strings.Cut(r.Call.Tool, ".")
	why := fmt.Sprintf("the tools of %q are unavailable (%s)", namespace, fault.Reason)
	if fault.Reason == agents.SourceInvalidCatalog || fault.Reason == agents.SourceCredentialRejected || fault.Reason == agents.SourceCredentialUnavailable {
		return r.refuse(why + ".")
	}
	return r.refuse(why+".").after(turn.NoSource, why)
}

func (r *toolRun) run(ctx context.Context, canJudgeAgain bool) ending {
	arguments, err := r.load(ctx)
	if gone, ok := errors.AsType[*goneError](err); ok {
		return r.refuse(gone.Error() + ".")
	} else if err != nil {
		return r.unprepared("its arguments could not be loaded", err)
	} else if r.host.Playback != nil {
		return r.playBack(ctx, arguments)
	}
	// The agent may have changed since the call was judged.
	tools, listed := r.toolsFor(ctx, r.Call.Tool, r.Turn)
	if len(listed.signIn) > 0 {
		return r.askSignIn(ctx, listed.signIn, agents.ToolSpec{ID: r.Call.Tool})
	} else if listed.fault != nil {
		return r.unavailable(listed.fault)
	}
	if r.Call.Client != nil {
		// The application runs it, and it is here only for its charges.
		question, err := r.Call.Client.Question.Load(r.store.Loader(ctx))
		if err != nil {
			return r.unprepared("its tool could not be loaded", err)
		}
		tools.offer(question.Offered, question.Tool)
	}
	tool, refusal := tools.find(r.Call.Tool, arguments)
	if tool == nil {
		return r.refuse(refusal)
	}
	ruled := r.decide(tools, tool, arguments, false)
	switch refusal = r.refusalOf(tool, ruled); {
	case refusal != "":
		return r.refuse(refusal)
	case r.Tried == 0 && canJudgeAgain && (r.isStale(ruled) || r.chargesChanged(tools, tool, arguments)):
		return ending{stale: true}
	case !canJudgeAgain && r.chargesChanged(tools, tool, arguments):
		return r.refuse("it has come under a mandate; call it again.")
	case r.Tried > 0 && !tool.repeatable():
		return r.refuse("the tool could no longer be repeated.")
	case r.Call.ReadOnly && !tool.readOnly():
		return r.refuse("the tool is no longer read-only; call it again.")
	case ctx.Err() != nil:
		return r.refuse("the turn was stopped first.")
	case tool.spec.ID == agents.SpawnTool:
		return r.spawn(ctx, arguments)
	}
	if end := r.reserve(ctx); end != nil {
		return *end
	} else if r.Call.Client != nil {
		return ending{reserved: true}
	} else if workflow, ok := tool.Tool.(*WorkflowTool); ok {
		return r.launch(workflow, arguments)
	}
	return r.enterTraced(ctx, tool, arguments)
}

func (r *toolRun) enter(ctx context.Context, tool *tool, arguments json.RawMessage) (end ending) {
	call := r.call(r.Turn, r.Call.ID, tool.spec.Inputs)
	call.ApprovedBy = r.Call.ApprovedBy()
	line, err := r.line(ctx, tool.spec)
	if err != nil {
		return r.unprepared("its question could not be loaded", err)
	}
	ctx, cancel := context.WithTimeout(asking.With(r.calling(ctx, call), line), r.Call.Timeout)
	defer cancel()
	r.returned = make(chan returned, 1)
	began := time.Now()
	output, err := guard(ctx, r.host, func() (*agents.ToolOutput, error) {
		defer close(r.returned)
		output, err := tool.Call(ctx, arguments)
		r.returned <- returned{output, err}
		return output, err
	})
	r.host.Paces.note(r.scope, tool, time.Since(began))
	defer func() { end.abandoned = errors.Is(err, errAbandoned) }()
	signIn, _ := errors.AsType[*agents.SignInError](err)
	fault, _ := errors.AsType[*agents.SourceError](err)
	pause, _ := errors.AsType[*asking.Pause](err)
	switch told, _ := errors.AsType[*agents.ToolError](err); {
	case err == nil:
		return r.succeed(tool.spec, *cmp.Or(output, &agents.ToolOutput{}))
	case told != nil && told.NotRun && r.Tried == 0:
		return toldEnding(agents.OutcomeNotRun, told)
	case signIn != nil && len(signIn.Sources) > 0:
		return r.askSignIn(ctx, signIn.Sources, tool.spec)
	case pause != nil:
		return r.pause(ctx, tool.spec, pause)
	case fault != nil:
		return r.unavailable(fault)
	case outOfTime(ctx):
		return uncertain(fmt.Sprintf("the tool passed its time limit of %v.", r.Call.Timeout))
	case ctx.Err() != nil:
		return uncertain("the tool was stopped while it was running.")
	case told != nil && !told.NotRun && r.Call.HasEffect() && loss.IsToldOf(told):
		return toldEnding(agents.OutcomeRan, told).inDoubt("the tool sent its request and had no answer.")
	case told != nil && !loss.SaysUnknown(err):
		return r.unlessInDoubt(toldEnding(agents.OutcomeRan, told))
	}
	r.host.runtime.Logger(ctx).Warn("A tool failed.", "tool", r.Call.Tool, "session", r.Scope.ID, "call", r.Call.ID, "error", r.host.Loggable(err))
	return r.erred(err)
}

// erred ends an attempt with an error that the tool did not mean for the model.
func (r *toolRun) erred(err error) ending {
	end, lost := r.fail(err), r.Call.Tool+" sent its request and had no answer"
	switch effect := r.Call.HasEffect(); {
	case errors.Is(err, errBrokeOff) && effect:
		return end.inDoubt("the tool broke off.").after(turn.Errored, r.Call.Tool+" broke off")
	case errors.Is(err, errBrokeOff):
	case loss.SaysUnknown(err):
		return uncertain("the tool sent its request and had no answer.").after(turn.NoAnswer, lost)
	case loss.WasLost(err) && effect:
		return end.inDoubt("the tool sent its request and had no answer.").after(turn.NoAnswer, lost)
	case loss.WasLost(err), loss.WasUnsent(err), effect && r.Before == agents.OutcomeUnknown:
		// Once an effect may have happened, any error is worth waiting out: only a success can end the doubt.
		return r.unlessInDoubt(end).after(turn.NoAnswer, r.Call.Tool+" cannot get an answer from its service")
	}
	return end.after(turn.Errored, r.Call.Tool+" failed")
}

// unlessInDoubt keeps the failure of one attempt from being told as that of a call which an earlier one may have carried out.
func (r *toolRun) unlessInDoubt(end ending) ending {
	if r.Call.HasEffect() && r.Before == agents.OutcomeUnknown {
		return end.inDoubt("an earlier attempt had no answer, and no later one succeeded.")
	}
	return end
}

// askSignIn is only for a call that is known to have done nothing, since a refused sign-in ends it as not run.
func (r *toolRun) askSignIn(ctx context.Context, sources []agents.SignInSource, tool agents.ToolSpec) ending {
	if r.Tried > 0 && r.Call.HasEffect() {
		return r.refuse("it lacked the user's authorization.")
	}
	prompt, err := r.signInPrompt(ctx, sources, tool)
	if err != nil {
		return r.unprepared("it lacked the user's authorization", err)
	}
	return ending{signIn: prompt}
}

func (r *toolRun) load(ctx context.Context) (json.RawMessage, error) {
	loaded, err := r.host.member(ctx, r.Scope)
	if err != nil {
		return nil, err
	}
	r.member, loaded.retrying = loaded, r.Tried > 0
	return r.Call.Arguments.Load(r.store.Loader(ctx))
}
