package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/feed"
)

// announceAfter spares a reply that is finished at once the signal that announces it.
const announceAfter = 2 * time.Millisecond

// errWorkerStopping drops a model call, which another worker can make again.
var errWorkerStopping = errors.New("the worker is stopping")

// outages are the failures for which another model may stand in.
var outages = []agents.Code{agents.CodeCompletionRateLimited, agents.CodeCompletionUnavailable, agents.CodeCompletionTimedOut, agents.CodeCompletionFailed}

// complete asks the agent's model, and then its fallbacks while each has an
// outage. With an error, the reply has the text that was shown live.
func (s *modelStep) complete(ctx context.Context, request *agents.ModelRequest, live bool) (*agents.ModelReply, error) {
	first := &agents.ModelError{Failure: agents.Failure{Code: agents.CodeCompletionUnavailable, Message: "the model and its fallbacks are unavailable", Retryable: true}}
	reply, err, from := &agents.ModelReply{}, error(first), 0
	if s.passed != nil {
		from = s.passed.fallback // the earlier ones failed in the attempt that asked for this permit
	}
	// The session's choice of a model is among the first provider's.
	unnamed := *request
	unnamed.Model = ""
	for i, model := range s.models() {
		failed, ok := errors.AsType[*agents.ModelError](err)
		if !ok || (i == 1 && !slices.Contains(outages, failed.Code)) {
			break
		}
		if i < from {
			continue
		} else if i > from {
			s.notice(agents.LevelWarning, "model", fmt.Sprintf("Fallback model %d is asked, after this: %s", i, failed.Message), "code", string(failed.Code))
		}
		if err = s.pass(i); err != nil {
			break
		} else if i > 0 {
			request = &unnamed
		}
		if reply, err = s.askTraced(ctx, i, model, request, live); i == 0 {
			first, _ = errors.AsType[*agents.ModelError](err)
		}
	}
	if _, failed := errors.AsType[*agents.ModelError](err); failed {
		// A broken fallback must not turn an outage into a failure for good.
		return reply, first
	}
	return reply, err
}

// speak begins a text that replaces any before it, also those of earlier attempts.
func (s *modelStep) speak() *feed.Speaker {
	s.takes++
	return s.host.Feed.Speak(s.scope.ID, journal.ReplyID(s.Turn, s.Step), (s.Attempt-1)*(len(s.agent.Fallbacks)+2)+s.takes)
}

func (s *modelStep) ask(ctx context.Context, model agents.Model, request *agents.ModelRequest, live bool) (*agents.ModelReply, error) {
	limit := cmp.Or(s.agent.ModelTimeout, limits.ModelTimeout)
	ctx, drop := context.WithCancelCause(ctx)
	defer drop(nil)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	go func() {
		select {
		case <-s.host.runtime.Stopping(ctx):
			drop(errWorkerStopping)
		case <-ctx.Done():
		}
	}()

	var begun atomic.Bool
	onText, said := func(string) { begun.Store(true) }, func() string { return "" }
	if live {
		speaker, announce := s.speak(), sync.OnceFunc(func() { go s.announce(ctx) })
		said, onText = speaker.Close, func(text string) {
			if text != "" {
				begun.Store(true)
				speaker.Say(text)
				announce()
			}
		}
	}
	reply, err := guard(ctx, s.host, func() (*agents.ModelReply, error) { return model.Complete(ctx, request, onText) })
	partial := &agents.ModelReply{Text: said()}
	s.note(ctx, model, request, reply, err, begun.Load())

	switch {
	case err != nil:
	case reply == nil:
		err = errors.New("the model returned neither a reply nor an error")
	case len(reply.ToolCalls) > s.host.Limits.CallsPerReply:
		err = fmt.Errorf("the reply has %d tool calls; the limit is %d", len(reply.ToolCalls), s.host.Limits.CallsPerReply)
	default:
		return reply, nil
	}
	switch known, ok := errors.AsType[*agents.ModelError](err); {
	case outOfTime(ctx):
		return partial, failure(agents.CodeCompletionTimedOut, fmt.Sprintf("the model call passed its time limit of %v", limit))
	case ctx.Err() != nil:
		return partial, context.Cause(ctx)
	case ok:
		return partial, new(*known)
	}
	return partial, failure(agents.CodeCompletionFailedPermanently, err.Error())
}

// note keeps what a request has cost, if the model began to answer it.
func (s *modelStep) note(ctx context.Context, model agents.Model, request *agents.ModelRequest, reply *agents.ModelReply, err error, spoke bool) {
	info := agents.DescribeModel(model, request.Model)
	spent := &journal.Spent{Purpose: s.purpose, Source: journal.Source{Provider: info.Provider, Model: cmp.Or(request.Model, info.Name), At: s.host.runtime.Now().UTC()}}
	switch failed, _ := errors.AsType[*agents.ModelError](err); {
	case err == nil && reply != nil:
		spent.Model, spent.Usage = cmp.Or(reply.Model, spent.Model), reply.Usage
		if s.purpose == agents.PurposeReply {
			s.used = spent
		}
	case failed != nil && (spoke || failed.Begun):
		spent.Usage, spent.Error = failed.Usage, cmp.Or(failed.Code, agents.CodeCompletionFailed)
	case spoke:
		spent.Error = agents.CodeCompletionFailed
	default:
		return
	}
	spent.Cost = costOf(spent, info)
	s.host.Telemetry.Spent(ctx, s.scope, spent)
	spent.Provider, spent.Model = limits.Clip(spent.Provider, 128), limits.Clip(spent.Model, 128)
	s.requests = append(s.requests, spent)
}

// announce has the turn journal the reply's entry, which readers wait for before they show its text.
func (s *modelStep) announce(ctx context.Context) {
	for pause := announceAfter; ; pause = time.Second {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if s.host.runtime.Announce(ctx, s.Step) == nil {
			return
		}
	}
}
