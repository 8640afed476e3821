package step

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limiter"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// errQueued ends an attempt that must wait for a permit. The turn does that waiting, so that it holds no worker.
var errQueued = errors.New("the model call waits its turn")

// A gate is the limit of one of the agent's models: 0 is its own, and its fallbacks count from 1.
type gate struct {
	fallback  int
	limiterID string
	limit     agents.ModelLimit
}

func (m *member) models() []agents.Model {
	return append([]agents.Model{m.agent.Model}, m.agent.Fallbacks...)
}

// describe gives the session's choice of a name only to the agent's own model.
func (m *member) describeModel(fallback int) agents.ModelInfo {
	if fallback > 0 {
		return agents.DescribeModel(m.agent.Fallbacks[fallback-1], "")
	}
	return agents.DescribeModel(m.agent.Model, m.settings.Model)
}

func (m *member) gate(fallback int) gate {
	info := m.describeModel(fallback)
	return gate{fallback, signals.LimitPrefix + limits.Clip(info.Provider+"/"+info.Name, 200), info.Limit}
}

func (s *modelStep) tell(ctx context.Context, g gate, request limiter.Request, asks bool) error {
	request.Caller, request.Fallback, request.Limit = journal.Hash([]byte(s.scope.ID))[:16], g.fallback, g.limit
	if s.scope.Owner != "" {
		request.Party = s.host.Archive.Tags(names.FoldPerson(s.scope.Owner))[0][:16]
	}
	return s.host.runtime.TellLimiter(ctx, g.limiterID, request, asks)
}

// holdPermit keeps the place of a permit that is still good, until the attempt ends. Leave tells the limiter how that went.
func (s *modelStep) holdPermit(ctx context.Context) (leave func(keeps bool)) {
	p := s.Permit
	if p == nil || p.Fallback > len(s.agent.Fallbacks) || s.gate(p.Fallback).limiterID != p.Limiter || s.host.runtime.Now().After(p.Until) {
		return func(bool) {}
	}
	g := s.gate(p.Fallback)
	s.passed = &g
	holding, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for g.limit.Concurrent > 0 {
			select {
			case <-holding.Done():
				return
			case <-time.After(limiter.RenewEvery):
				_ = s.tell(holding, g, limiter.Request{Holds: true}, false) // the lease outlasts several of these
			}
		}
	}()
	return func(keeps bool) {
		stop()
		<-stopped
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), smallBodyTimeout)
		defer cancel()
		if extra := max(0, s.made-1); (g.limit.Concurrent > 0 && !keeps) || extra > 0 {
			_ = s.tell(leaving, g, limiter.Request{Extra: extra}, false) // failing that, the lease runs out
		}
	}
}

// pass counts a request that may be made now, or else returns [errQueued].
func (s *modelStep) pass(fallback int) error {
	switch g := s.gate(fallback); {
	case g.limit == agents.ModelLimit{}:
	case s.passed == nil || s.passed.limiterID != g.limiterID:
		s.wanted = &g
		return errQueued
	default:
		s.made++
	}
	return nil
}

// awaitTurn comes before hooks and tool sources, so that they do not run twice for one request.
func (s *modelStep) awaitTurn(context.Context) (*turn.ModelResult, error) {
	if g := s.gate(0); s.passed == nil && g.limit != (agents.ModelLimit{}) {
		s.wanted = &g
		return nil, errQueued
	}
	return nil, nil
}

func (s *modelStep) queue(ctx context.Context) (*turn.ModelResult, error) {
	result := &turn.ModelResult{End: turn.ModelQueued}
	if s.wanted.fallback > 0 {
		result.Failure = &agents.Failure{Code: agents.CodeCompletionUnavailable}
	}
	if err := s.tell(ctx, *s.wanted, limiter.Request{}, true); err != nil {
		return s.failed(ctx, nil, &agents.ModelError{Failure: agents.Failure{Code: agents.CodeCompletionUnavailable, Message: "asking for a turn under the model's limit: " + err.Error(), Retryable: true}})
	}
	return result, nil
}
