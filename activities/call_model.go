package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// A step is one model call with all that it needs.
type step struct {
	*member
	turn.ModelCall
	hooks      *hooks
	transcript *journal.Transcript
	tools      toolbox
	result     turn.ModelResult
	// takes counts the texts that this attempt has streamed.
	takes int
	// purpose is that of the next request. requests holds those that a model began to answer,
	// and used is the one whose reply is the step's.
	purpose  agents.Purpose
	requests []*journal.Spent
	used     *journal.Spent
	// disguise is an HTTP status with which the provider turned out to refuse content.
	disguise int
}

// A halt completes the turn early. Like an [*agents.ModelError], it ends a step's work as an error.
type halt struct {
	reason agents.StopReason
	text   string
}

func (h *halt) Error() string { return string(h.reason) }

func failure(code agents.Code, message string) *agents.ModelError {
	return &agents.ModelError{Failure: agents.Failure{Code: code, Message: message}}
}

func hookFailure(err error) error { return failure(agents.CodeCapabilityFailed, err.Error()) }

// callModel makes one attempt. What the model, its provider or a hook does wrong
// is in the result; an error means that the runtime itself could not do its part.
func (h *host) callModel(ctx context.Context, call turn.ModelCall) (_ turn.ModelResult, err error) {
	work, stop := h.keepAlive(ctx)
	defer stop()
	s := &step{ModelCall: call, purpose: agents.PurposeReply}
	if s.member, err = h.member(ctx, call.Scope); err == nil {
		s.hooks, err = s.loadHooks(ctx, call.Turn, call.Memory.Hooks)
	}
	if err != nil {
		return s.result, s.awaitArchive(err)
	}
	s.spare = limits.BurstBytes
	s.result.Typed = len(s.outputSchema()) > 0
	s.result.Last = s.agent.MaxIterations > 0 && call.Step >= s.agent.MaxIterations
	err = s.run(work)
	halted, isHalt := errors.AsType[*halt](err)
	switch failed, isFailure := errors.AsType[*agents.ModelError](err); {
	case err == nil:
	case isHalt:
		s.result.Stop = halted.reason
		s.result.Said, err = s.keepSaid(work, journal.Said{Text: halted.text})
	case work.Err() != nil, errors.Is(err, errWorkerStopping):
		s.result.Incomplete, s.result.Truncated, s.result.Calls, err = true, false, nil, nil
	case isFailure:
		s.fail(failed)
		err = nil
	}
	states, saveErr := s.hooks.save(work)
	if saveErr == nil {
		s.record(states...)
	}
	err = s.awaitArchive(cmp.Or(err, saveErr))
	s.account()
	return s.result, err
}

func (s *step) fail(failed *agents.ModelError) {
	f := failed.Failure
	f.Message, f.Details.Reason = limits.Clip(f.Message, s.Limits.ErrorBytes), limits.Clip(f.Details.Reason, limits.KiB)
	s.result.Incomplete, s.result.Failure, s.result.RetryAfter = true, &f, failed.RetryAfter
	if !slices.ContainsFunc(s.requests, func(r *journal.Spent) bool { return r.Error != "" || r.Purpose == agents.PurposeRepair }) {
		s.result.Outage, s.result.Patience = agents.PauseModel, cmp.Or(s.agent.OutageLimit, limits.OutageLimit)
	}
}

// awaitArchive has the turn wait out an outage of the archive. It returns any other error.
func (s *step) awaitArchive(err error) error {
	if !errors.Is(err, archive.ErrUnavailable) {
		return err
	}
	failure := &agents.Failure{Code: agents.CodeTurnFailed, Message: limits.Clip(err.Error(), limits.KiB), Retryable: true}
	s.result = turn.ModelResult{Facts: s.result.Facts, Briefs: s.result.Briefs, Outage: agents.PauseArchive, Reply: journal.Reply{Incomplete: true, Failure: failure}}
	return nil
}

// account gives the reply its request's usage, and every other request a fact of its own.
func (s *step) account() {
	for _, request := range s.requests {
		if request == s.used && (!s.result.Incomplete || s.result.Truncated) {
			s.result.Usage, s.result.From = request.Usage, &request.Source
		} else {
			s.record(journal.Fact{Spent: request})
		}
	}
}

func (s *step) run(ctx context.Context) (err error) {
	if s.result.Prepared, err = s.vetImport(ctx); s.result.Prepared || err != nil {
		return err
	}
	if s.transcript, err = s.readTranscript(ctx); err != nil {
		return err
	}
	// What these find is journalled before the model is called, so that it is found only once.
	for _, prepare := range []func(context.Context) (bool, error){s.screen, s.checkBudget, s.gatherTools, s.compact} {
		if prepared, err := prepare(ctx); prepared || err != nil {
			s.result.Prepared = err == nil
			return err
		}
	}
	if decided, err := preModelCall.run(ctx, s.hooks, &agents.HookScope{}); err != nil {
		return hookFailure(err)
	} else if decided.Action == agents.ActionSkip {
		return &halt{agents.StopSkipped, decided.Text}
	}

	// A guardrail must see a reply before anyone else does.
	guarded := postModelCall.isIn(s.agent.Guardrails) || postAgentTurn.isIn(s.agent.Guardrails)
	reply, err := s.complete(ctx, s.request(), !guarded)
	if refusal, ok := errors.AsType[*agents.ModelError](err); ok {
		reply, err = s.recover(ctx, reply, refusal)
	}
	if s.result.Prepared {
		return nil
	} else if err != nil {
		var keepErr error
		s.result.Said, keepErr = s.keepSaid(ctx, journal.Said{Text: reply.Text})
		s.result.HasText = reply.Text != ""
		return cmp.Or(keepErr, err)
	}
	return s.judge(ctx, reply)
}

func (s *step) record(facts ...journal.Fact) { s.result.Facts = append(s.result.Facts, facts...) }

func (s *step) notice(level agents.Level, source, message string, details ...string) {
	s.record(noticeOf(level, source, message, details...))
}

func (s *step) keepSaid(ctx context.Context, said journal.Said) (journal.Body[journal.Said], error) {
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

// tokensLeft returns what is left of the tightest budget, if there is one.
func (s *step) tokensLeft() (left int, bounded bool) {
	turnBudget, sessionBudget := s.agent.TurnBudget, s.agent.SessionBudget
	if sub := s.scope.Subagent; sub != nil {
		turnBudget = tighter(turnBudget, sub.Budget)
	}
	var lefts []int
	if turnBudget > 0 {
		lefts = append(lefts, turnBudget-s.Spent)
	}
	if sessionBudget > 0 {
		lefts = append(lefts, sessionBudget-s.Memory.Tokens)
	}
	if len(lefts) == 0 {
		return 0, false
	}
	left = slices.Min(lefts)
	for _, request := range s.requests {
		left -= request.Usage.Total()
	}
	return left, true
}

func (s *step) checkBudget(context.Context) (prepared bool, _ error) {
	if left, bounded := s.tokensLeft(); bounded && left <= 0 {
		return false, &halt{reason: agents.StopBudgetLimit}
	}
	return false, nil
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

func (s *step) request() *agents.ModelRequest {
	request := s.frame(s.tools)
	request.Messages = s.transcript.Messages()
	return request
}
