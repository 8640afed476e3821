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
	"github.com/perdure-run/agents/internal/step/compaction"
)

// threshold returns the size of context, in tokens, past which it is compacted, or 0 for never.
func (m *member) threshold() int {
	if model, ok := m.agent.Model.(agents.ModelDescriber); ok && m.agent.AutoCompactThreshold == 0 {
		return model.Describe(m.settings.Model).ContextWindow * 3 / 4
	}
	return max(0, m.agent.AutoCompactThreshold)
}

func (m *member) checkThreshold() error {
	if threshold, least := m.threshold(), compaction.Least(m.frame(m.ownTools())); threshold > 0 && threshold < least {
		return fmt.Errorf("the compaction threshold of %d tokens is too small: the instructions, the tools and the request for a summary need %d", threshold, least)
	}
	return nil
}

// compact replaces the older part of a context that has grown past the threshold.
func (s *modelStep) compact(ctx context.Context) (*turn.ModelResult, error) {
	threshold := s.threshold()
	if threshold == 0 || s.Compacted {
		return nil, nil
	}
	request := s.request()
	measured, counted := s.transcript.Measured()
	size := max(compaction.RequestTokens(request), measured+compaction.Tokens(request.Messages[counted:]...))
	if size <= threshold || len(s.transcript.Divide(s.since()).Settled) == 0 {
		return nil, nil
	}
	err := s.compactTo(ctx, threshold)
	// The provider may still take the context as it is, and what keeps one turn from compacting must not fail them all.
	if failed, ok := errors.AsType[*agents.ModelError](err); ok && !failed.Retryable && (isRefusal(failed) || failed.Code == s.transcript.Failed) {
		s.notice(agents.LevelWarning, "model", "The context could not be compacted, and is sent whole: "+failed.Message, "code", string(failed.Code))
		return nil, nil
	}
	return prepared(), err
}

// compactTo journals as much as was summarized, also before an error, so that no piece is paid for twice.
func (s *modelStep) compactTo(ctx context.Context, threshold int) error {
	s.purpose = agents.PurposeCompaction
	defer func() { s.purpose = agents.PurposeReply }()
	context, request := s.transcript.Divide(s.since()), s.frame(s.tools)
	request.Messages = context.FreshMessages()
	job := compaction.Job{Request: request, Older: context.Settled, Threshold: threshold, Complete: func(request *agents.ModelRequest) (*agents.ModelReply, error) {
		return s.complete(ctx, request, false)
	}}
	summary, settled, failed := job.Run()
	if settled == nil {
		return failed
	}
	context.Accepted = max(0, len(settled)-(len(context.Settled)-context.Accepted))
	context.Settled = slices.Clip(settled)
	restart, err := s.restart(ctx, context)
	if err != nil {
		return err
	}
	compacted := &journal.Compacted{Restart: restart, Private: s.mayKnowPrivate()}
	if compacted.Summary, err = keep(ctx, s.member, summary, limits.InlineBytes); err != nil {
		return err
	}
	s.record(journal.Fact{Compacted: compacted})
	return failed
}

// restart stores what the model is shown from now on.
func (s *modelStep) restart(ctx context.Context, context journal.Context) (restart journal.Restart, err error) {
	restart = journal.Restart{Next: s.Tail.Next(), Page: s.Tail.Start}
	restart.Context, err = keep(ctx, s.member, context, 0)
	return restart, err
}
