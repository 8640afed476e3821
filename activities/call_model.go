package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/turn"
	"github.com/perdure-run/agents/signals"
)

// announceAfter spares a reply that is finished at once the signal that announces it.
const announceAfter = 10 * time.Millisecond

// A step is one model call with all that it needs.
type step struct {
	*hosted
	turn.ModelCall
	store    *archive.Store
	settings signals.Settings
}

// callModel makes one attempt. What the model or its provider does wrong is in
// the result; an error means that the runtime itself could not do its part.
func (a *hosted) callModel(ctx context.Context, call turn.ModelCall) (result turn.ModelResult, err error) {
	work, stop := keepAlive(ctx)
	defer stop()
	// A stopped call still stores its text so far.
	ctx = context.WithoutCancel(ctx)

	s := &step{hosted: a, ModelCall: call}
	if s.store, err = a.store(call.Scope); err != nil {
		return result, err
	}
	request, err := s.request(work)
	if err != nil {
		return result, err
	}
	reply, result := s.complete(work, request)

	result.Usage, result.Truncated = reply.Usage, reply.Truncated
	result.Incomplete = result.Incomplete || reply.Truncated
	result.HasText = reply.Text != ""
	result.Last = a.agent.MaxIterations > 0 && call.Step >= a.agent.MaxIterations
	said := journal.Said{Text: reply.Text, Reasoning: reply.Reasoning, State: reply.State}
	if said != (journal.Said{}) {
		if result.Said, err = archive.Keep(ctx, s.store, said, limits.InlineBytes); err != nil {
			return result, err
		}
	}
	if !result.Incomplete {
		result.Calls, err = s.review(ctx, reply.ToolCalls)
	}
	return result, err
}

func (s *step) request(ctx context.Context) (_ *agents.ModelRequest, err error) {
	if s.settings, err = s.Scope.Settings.Load(s.store.Loader(ctx)); err != nil {
		return nil, err
	}
	messages, err := s.transcript(ctx)
	instructions := s.agent.Instructions
	if s.settings.Instructions != "" {
		instructions = strings.TrimLeft(instructions+"\n\n"+s.settings.Instructions, "\n")
	}
	return &agents.ModelRequest{
		SessionID:       s.Scope.ID,
		Model:           s.settings.Model,
		Instructions:    instructions,
		Messages:        messages,
		Tools:           s.tools.catalogue,
		ReasoningEffort: cmp.Or(s.settings.ReasoningEffort, s.agent.ReasoningEffort),
		Temperature:     s.agent.Temperature,
		MaxOutputTokens: s.agent.MaxOutputTokens,
	}, err
}

// complete returns the reply, or the text so far and why there is no more.
func (s *step) complete(ctx context.Context, request *agents.ModelRequest) (*agents.ModelReply, turn.ModelResult) {
	limit := cmp.Or(s.agent.ModelTimeout, limits.ModelTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTimeLimit)
	defer cancel()
	go func() {
		// Another worker can make the call again, so a stopping one does not wait for it.
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			cancel()
		case <-ctx.Done():
		}
	}()

	speaker := s.Feed.Speak(s.Scope.ID, journal.ReplyID(s.Turn, s.Step), s.Attempt)
	announce := sync.OnceFunc(func() { go s.announce(ctx) })
	reply, err := guard(ctx, func() (*agents.ModelReply, error) {
		return s.agent.Model.Complete(ctx, request, func(text string) {
			if text != "" {
				speaker.Say(text)
				announce()
			}
		})
	})
	said := speaker.Close()

	switch {
	case err != nil:
	case reply == nil:
		err = errors.New("the model returned neither a reply nor an error")
	case len(reply.ToolCalls) > s.Limits.CallsPerReply:
		err = fmt.Errorf("the reply has %d tool calls; the limit is %d", len(reply.ToolCalls), s.Limits.CallsPerReply)
	default:
		return reply, turn.ModelResult{}
	}
	result := turn.ModelResult{Reply: journal.Reply{Incomplete: true}}
	switch known, ok := errors.AsType[*agents.ModelError](err); {
	case errors.Is(context.Cause(ctx), errTimeLimit):
		result.Failure = &agents.Failure{Code: agents.CodeCompletionTimedOut, Message: fmt.Sprintf("the model call passed its time limit of %v", limit)}
	case ctx.Err() != nil:
	case ok:
		result.Failure, result.RetryAfter = new(known.Failure), known.RetryAfter
	default:
		result.Failure = &agents.Failure{Code: agents.CodeCompletionFailedPermanently, Message: err.Error()}
	}
	if f := result.Failure; f != nil {
		f.Message, f.Details.Reason = limits.Clip(f.Message, s.Limits.ErrorBytes), limits.Clip(f.Details.Reason, limits.KiB)
	}
	return &agents.ModelReply{Text: said}, result
}

// announce has the turn journal the reply's entry, which readers wait for before they show its text.
func (s *step) announce(ctx context.Context) {
	turnWorkflow := activity.GetInfo(ctx).WorkflowExecution
	for pause := announceAfter; ; pause = time.Second {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if activity.GetClient(ctx).SignalWorkflow(ctx, turnWorkflow.ID, turnWorkflow.RunID, turn.SpeakingSignal, s.Step) == nil {
			return
		}
	}
}
