package step

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

func prepared() *turn.ModelResult { return &turn.ModelResult{End: turn.ModelPrepared} }

// replied returns a reply that has nothing in it yet.
func (s *modelStep) replied() *turn.ModelResult {
	isLast := s.agent.MaxIterations > 0 && s.Step >= s.agent.MaxIterations
	return &turn.ModelResult{End: turn.ModelReplied, Reply: journal.Reply{Typed: len(s.outputSchema()) > 0, Last: isLast}}
}

// halted completes the turn early.
func (s *modelStep) halted(ctx context.Context, reason agents.StopReason, text string) (_ *turn.ModelResult, err error) {
	result := s.replied()
	result.Stop = reason
	result.Said, err = s.keepSaid(ctx, journal.Said{Text: text})
	return result, err
}

func failure(code agents.Code, message string) *agents.ModelError {
	return &agents.ModelError{Failure: agents.Failure{Code: code, Message: message}}
}

func hookFailure(err error) error { return failure(agents.CodeCapabilityFailed, err.Error()) }

// failed makes a result of an error that is not the runtime's own, and keeps the text so far.
func (s *modelStep) failed(ctx context.Context, partial *turn.ModelResult, err error) (*turn.ModelResult, error) {
	result := turn.ModelFailure(nil)
	if partial != nil {
		result.Said, result.HasText = partial.Said, partial.HasText
	}
	failed, ok := errors.AsType[*agents.ModelError](err)
	if ctx.Err() != nil || errors.Is(err, errWorkerStopping) {
		return &result, nil //nolint:nilerr // the turn decides whether to call again
	} else if !ok {
		return nil, err
	}
	result.Failure, result.RetryAfter = new(failed.Failure), failed.RetryAfter
	result.Failure.Message, result.Failure.Details.Reason = limits.Clip(failed.Message, s.host.Limits.ErrorBytes), limits.Clip(failed.Details.Reason, limits.KiB)
	if !slices.ContainsFunc(s.requests, func(r *journal.Spent) bool { return r.Error != "" || r.Purpose == agents.PurposeRepair }) {
		result.Outage, result.Patience = agents.PauseModel, cmp.Or(s.agent.OutageLimit, limits.OutageLimit)
	}
	return &result, nil
}

// logFailure tells of a failed attempt. Of those in a long outage, it tells of fewer and fewer.
func (h *Host) logFailure(ctx context.Context, call turn.ModelCall, result *turn.ModelResult) {
	if result == nil || result.Failure == nil || bits.OnesCount(uint(call.Attempt)) > 1 {
		return
	}
	cause := result.Failure.Message
	if result.Outage != agents.PauseArchive {
		cause = h.Loggable(&agents.ModelError{Failure: *result.Failure})
	}
	h.runtime.Logger(ctx).Warn("A model call failed.", "session", call.Scope.ID, "attempt", call.Attempt, "code", result.Failure.Code, "error", limits.Clip(cause, limits.KiB))
}

// awaitArchive has the turn wait out an outage of the archive. It returns any other error.
func awaitArchive(err error) (*turn.ModelResult, error) {
	if !errors.Is(err, archive.ErrUnavailable) {
		return nil, err
	}
	result := turn.ModelFailure(&agents.Failure{Code: agents.CodeTurnFailed, Message: limits.Clip(err.Error(), limits.KiB), Retryable: true})
	result.Outage = agents.PauseArchive
	return &result, nil
}

// account gives the reply its request's usage, and every other request a fact of its own.
func (s *modelStep) account(result *turn.ModelResult) {
	for _, request := range s.requests {
		if request == s.used && result.End == turn.ModelReplied {
			result.Usage, result.From = request.Usage, &request.Source
		} else {
			s.record(journal.Fact{Spent: request})
		}
	}
}
