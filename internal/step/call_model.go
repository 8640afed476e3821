package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

// A modelStep is one attempt at a model call, with all that it needs.
type modelStep struct {
	*member
	turn.ModelCall
	hooks      *hooks
	transcript *journal.Transcript
	tools      toolbox
	// facts and briefs are journalled however the attempt ends.
	facts  []journal.Fact
	briefs []agents.Context
	// takes counts the texts that this attempt has streamed.
	takes int
	// purpose is that of the next request. requests holds those that a model began to answer,
	// and used is the one whose reply is the step's.
	purpose  agents.Purpose
	requests []*journal.Spent
	used     *journal.Spent
	// disguise is an HTTP status with which the provider turned out to refuse content.
	disguise int
	// passed is the gate that the attempt has a permit for, and made counts its requests there. wanted is one that it lacks a permit for.
	passed, wanted *gate
	made           int
}

// CallModel makes one attempt. What the model, its provider or a hook does wrong
// is in the result; an error means that the runtime itself could not do its part.
func (h *Host) CallModel(ctx context.Context, call turn.ModelCall) (result *turn.ModelResult, err error) {
	defer func() { h.logFailure(ctx, call, result) }()
	s := &modelStep{ModelCall: call, purpose: agents.PurposeReply}
	if s.member, err = h.member(ctx, call.Scope); err == nil {
		s.hooks, err = s.loadHooks(ctx, call.Turn, call.Memory.Hooks)
	}
	if err != nil {
		return awaitArchive(err)
	}
	s.spare = limits.BurstBytes
	leave := s.holdPermit(ctx)
	result, err = s.run(ctx)
	if leave(err == nil && result.End == turn.ModelPrepared && s.made == 0); errors.Is(err, errQueued) {
		result, err = s.queue(ctx)
	} else if err != nil {
		result, err = s.failed(ctx, result, err)
	}
	states, saveErr := s.hooks.save(ctx)
	if saveErr == nil {
		s.record(states...)
	}
	if err = cmp.Or(err, saveErr); err != nil {
		if result, err = awaitArchive(err); err != nil {
			return nil, err
		}
	}
	s.account(result)
	result.PermitUsed = s.made > 0
	result.Facts, result.Briefs = s.facts, s.briefs
	return result, nil
}

// run goes through the stages in order. A stage returns a result to end the attempt, and nil to let it go on.
// What the early ones find is journalled before the model is called, so that it is found only once.
func (s *modelStep) run(ctx context.Context) (result *turn.ModelResult, err error) {
	for _, stage := range []func(context.Context) (*turn.ModelResult, error){
		s.vetImport, s.loadTranscript, s.screen, s.checkBudget, s.awaitTurn, s.gatherTools, s.compact, s.askHooks, s.askModel,
	} {
		if result, err = stage(ctx); result != nil || err != nil {
			break
		}
	}
	return result, err
}

func (s *modelStep) loadTranscript(ctx context.Context) (_ *turn.ModelResult, err error) {
	s.transcript, err = s.readTranscript(ctx)
	return nil, err
}

func (s *modelStep) askHooks(ctx context.Context) (*turn.ModelResult, error) {
	if decided, err := preModelCall.run(ctx, s.hooks, &agents.HookScope{}); err != nil {
		return nil, hookFailure(err)
	} else if decided.Action == agents.ActionSkip {
		return s.halted(ctx, agents.StopSkipped, decided.Text)
	}
	return nil, nil
}

// askModel returns the text so far beside an error.
func (s *modelStep) askModel(ctx context.Context) (*turn.ModelResult, error) {
	// A guardrail must see a reply before anyone else does.
	guarded := postModelCall.isIn(s.agent.Guardrails) || postAgentTurn.isIn(s.agent.Guardrails)
	reply, err := s.complete(ctx, s.request(), !guarded)
	if refusal, ok := errors.AsType[*agents.ModelError](err); ok {
		if reply, err = s.recover(ctx, reply, refusal); reply == nil && err == nil {
			return prepared(), nil
		}
	}
	if err == nil {
		return s.judge(ctx, reply)
	}
	said, keepErr := s.keepSaid(ctx, journal.Said{Text: reply.Text})
	return &turn.ModelResult{Reply: journal.Reply{Said: said, HasText: reply.Text != ""}}, cmp.Or(keepErr, err)
}

func (s *modelStep) record(facts ...journal.Fact) { s.facts = append(s.facts, facts...) }

func (s *modelStep) notice(level agents.Level, source, message string, details ...string) {
	s.record(noticeOf(level, source, message, details...))
}

func (s *modelStep) keepSaid(ctx context.Context, said journal.Said) (journal.Body[journal.Said], error) {
	if said == (journal.Said{}) {
		return journal.Body[journal.Said]{}, nil
	}
	inline := journal.Inline(said)
	if len(inline.JSON) <= limits.InlineReplyBytes {
		return inline, nil
	}
	if len(inline.JSON) > limits.InlineBytes {
		return keep(ctx, s.member, said, limits.InlineBytes)
	}
	// A reply that a history can hold is not worth a wait for the archive.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), smallBodyTimeout)
	defer cancel()
	if hash, err := s.store.PutBody(ctx, inline.JSON); err == nil {
		return journal.Body[journal.Said]{Hash: hash}, nil
	}
	return inline, nil
}

func (m *member) outputSchema() json.RawMessage {
	if len(m.settings.OutputSchema) == 0 && m.agent.OutputType != nil {
		return m.agent.OutputType.Schema
	}
	return m.settings.OutputSchema
}

// frame returns a request that lacks only its messages.
func (m *member) frame(tools toolbox) *agents.ModelRequest {
	instructions := m.agent.Instructions
	if m.settings.Instructions != "" {
		instructions = strings.TrimLeft(instructions+"\n\n"+m.settings.Instructions, "\n")
	}
	return &agents.ModelRequest{
		SessionID:       m.scope.ID,
		Model:           m.settings.Model,
		Instructions:    instructions,
		Tools:           tools.catalogue(),
		OutputSchema:    m.outputSchema(),
		ReasoningEffort: cmp.Or(m.settings.ReasoningEffort, m.agent.ReasoningEffort),
		Temperature:     m.agent.Temperature,
		MaxOutputTokens: m.agent.MaxOutputTokens,
	}
}

func (s *modelStep) request() *agents.ModelRequest {
	request := s.frame(s.tools)
	request.Messages = s.transcript.Messages()
	return request
}
