package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/step/compaction"
	"github.com/perdure-run/agents/internal/step/repair"
)

// isRefusal reports whether a provider turned a request down for what is in it, or may have.
func isRefusal(err *agents.ModelError) bool {
	return err.Code == agents.CodeCompletionRejected || err.Code == agents.CodeCompletionContextTooLarge
}

// recover answers a refusal by compacting, after which it returns neither a reply nor an error, or by repairing the
// request, which gives the reply. If neither helps, or the failure is no refusal, it returns what it was given.
func (s *modelStep) recover(ctx context.Context, partial *agents.ModelReply, refusal *agents.ModelError) (*agents.ModelReply, error) {
	if s.mayBeDisguised(refusal) {
		if reply, err := s.unmask(ctx, refusal); reply != nil || err != nil {
			return cmp.Or(reply, partial), err
		}
	}
	// A reply that a filter stopped half way is this turn's own fault, unless the last went the same way.
	if !isRefusal(refusal) || ((refusal.Begun || partial.Text != "") && s.transcript.Failed != refusal.Code) {
		return partial, refusal
	}
	if refusal.Code == agents.CodeCompletionContextTooLarge {
		refusal.Retryable = s.Compacted
		err := s.compactAfter(ctx, refusal)
		if err == nil {
			return nil, nil
		} else if failed, ok := errors.AsType[*agents.ModelError](err); !ok || isOutage(failed) {
			return partial, err
		}
	}
	reply, err := s.repair(ctx, refusal)
	if reply == nil {
		return partial, cmp.Or(err, error(refusal))
	}
	return reply, nil
}

func isOutage(err *agents.ModelError) bool { return err.Retryable && !isRefusal(err) }

// compactAfter halves the older part of the context, or fits it to a limit that is known. It returns the overflow if that cannot help.
func (s *modelStep) compactAfter(ctx context.Context, overflow *agents.ModelError) error {
	context, request := s.transcript.Divide(s.since()), s.frame(s.tools)
	request.Messages = context.FreshMessages()
	least, older := compaction.Least(request), compaction.Tokens(context.Settled...)
	fixed := compaction.RequestTokens(request)
	threshold := fixed + older/2
	for _, known := range []int{s.threshold(), overflow.TokenLimit * 3 / 4} {
		if known > least {
			threshold = min(threshold, known)
		}
	}
	if s.agent.AutoCompactThreshold < 0 || threshold < least {
		return overflow
	}
	// If the turn's own message is what does not fit, the conversation must not be summarized away for it.
	if compaction.Tokens(request.Messages...) > older/4 {
		if reply, err := s.try(ctx, request.Messages); reply == nil {
			return cmp.Or(err, error(overflow))
		}
	}
	return s.compactTo(ctx, threshold)
}

// try asks the model with other messages than the step's own, and returns nil if they are refused.
func (s *modelStep) try(ctx context.Context, messages []agents.ModelMessage) (*agents.ModelReply, error) {
	s.purpose = agents.PurposeRepair
	defer func() { s.purpose = agents.PurposeReply }()
	request := s.frame(s.tools)
	request.Messages = messages
	reply, err := s.complete(ctx, request, false)
	if failed, ok := errors.AsType[*agents.ModelError](err); ok && (isRefusal(failed) || (s.disguise != 0 && failed.Details.Status == s.disguise)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return reply, nil
}

// repair looks for a context that the provider takes, and returns the reply to it, or nil. Nothing
// is changed unless one is taken, so a refused setting or a refused new message costs the context nothing.
func (s *modelStep) repair(ctx context.Context, refusal *agents.ModelError) (reply *agents.ModelReply, _ error) {
	context := s.transcript.Divide(s.since())
	job := repair.Job{Older: context.Settled, Accepted: context.Accepted, Fresh: context.FreshMessages(), Takes: func(messages []agents.ModelMessage) (bool, error) {
		taken, err := s.try(ctx, messages)
		if taken != nil {
			reply = taken
		}
		return taken != nil, err
	}}
	repaired, err := job.Run()
	if repaired == nil {
		return nil, err
	}
	s.useLast()
	if repaired.Summary == "" {
		return reply, nil // it took the same request after all
	}
	context.Settled, context.Accepted = repaired.Older, len(repaired.Older)
	restart, err := s.restart(ctx, context)
	if err != nil {
		return nil, err
	}
	s.transcript.Context = context
	s.record(journal.Fact{Repaired: &restart})
	s.notice(agents.LevelWarning, "model",
		fmt.Sprintf("The provider refused the conversation, so the model is now shown it with %s. The history is whole. The provider said: %s", repaired.Summary, limits.Clip(refusal.Message, limits.KiB/4)),
		"code", string(refusal.Code))
	return reply, nil
}

// useLast makes the reply to the latest trial the step's own.
func (s *modelStep) useLast() {
	s.used = s.requests[len(s.requests)-1]
	s.used.Purpose = agents.PurposeReply
}
