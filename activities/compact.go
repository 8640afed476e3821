package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/compaction"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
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

// compact replaces the older part of a context that has grown too large, and reports whether it did.
func (s *step) compact(ctx context.Context) (prepared bool, err error) {
	threshold, t := s.threshold(), s.transcript
	if threshold == 0 || s.Compacted || len(t.Settled) == 0 {
		return false, nil
	}
	request := s.request()
	measured, counted := t.Measured()
	size := max(compaction.RequestTokens(request), measured+compaction.Tokens(request.Messages[counted:]...))
	if size <= threshold && !t.Overflowed {
		return false, nil
	}

	request.Messages, s.compacting = t.FreshMessages(), true
	job := compaction.Job{Request: request, Older: t.Settled, Threshold: threshold, Complete: func(request *agents.ModelRequest) (*agents.ModelReply, error) {
		reply, err := s.complete(ctx, request, false)
		s.result.Usage = s.result.Usage.Add(reply.Usage)
		if known, ok := errors.AsType[*agents.ModelError](err); ok && known.Code == agents.CodeCompletionContextTooLarge {
			known.Retryable = true
		}
		return reply, err
	}}
	summary, settled, err := job.Run()
	if err != nil {
		return false, err
	}

	context := t.Context
	context.Settled, context.Sent = slices.Clip(settled), max(1, len(settled)-(len(t.Settled)-t.Sent))
	compacted := &journal.Compacted{Restart: journal.Restart{Next: s.Tail.Next(), Page: s.Tail.Start}, Usage: s.result.Usage}
	if compacted.Context, err = archive.Keep(ctx, s.store, context, 0); err == nil {
		compacted.Summary, err = archive.Keep(ctx, s.store, summary, limits.InlineBytes)
	}
	if err == nil {
		s.record(journal.Fact{Compacted: compacted})
	}
	return err == nil, err
}
