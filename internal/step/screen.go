package step

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// screen shows hooks the users' messages that they have not seen.
// One may be left from a turn that was stopped at once.
func (s *modelStep) screen(ctx context.Context) (_ *turn.ModelResult, err error) {
	unseen := slices.DeleteFunc(slices.Clone(s.transcript.Fresh), func(m journal.Unanswered) bool { return !m.Unscreened })
	if len(unseen) == 0 || !preAgentTurn.isIn(s.allHooks()) {
		return nil, nil
	}
	screened := &journal.Screened{}
	s.record(journal.Fact{Screened: screened})
	for _, input := range unseen {
		before := journal.Inline(input.Message)
		message, decided, hookErr := s.hooks.screenMessage(ctx, before, input.Joined)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		rewrite := journal.Rewrite{At: input.At}
		switch {
		case hookErr != nil || decided.Action == agents.ActionSkip:
			screened.Through = input.At
			if screened.Changed = append(screened.Changed, rewrite); input.At.Turn < s.since() {
				continue
			} else if hookErr != nil {
				return nil, hookFailure(hookErr)
			}
			return s.halted(ctx, agents.StopSkipped, decided.Text)
		// One that a resumed turn screens again was journalled as hidden, so it is restated even if it is unchanged.
		case journal.Inline(message).Digest() != before.Digest() || s.Resumes > 0:
			if rewrite.Message, err = archive.Keep(ctx, s.store, message, min(limits.InlineBytes, limits.BurstBytes/len(unseen))); err != nil {
				return nil, err
			}
			screened.Changed = append(screened.Changed, rewrite)
		}
		// Only now, since an interrupt that stops the storing leaves the fact to be journalled.
		screened.Through = input.At
	}
	return prepared(), nil
}

func (h *hooks) screenMessage(ctx context.Context, sent journal.Body[agents.Message], joined bool) (message agents.Message, _ verdict, _ error) {
	// Decoded afresh, so that a hook cannot write into the cached transcript.
	if err := json.Unmarshal(sent.JSON, &message); err != nil {
		return message, verdict{}, err
	}
	hooked := agents.HookedMessage{Content: message.Content, Context: message.Context, Joined: joined}
	decided, err := preAgentTurn.run(ctx, h, &hooked)
	message = agents.Message{Content: hooked.Content, Context: hooked.Context}
	if err == nil && decided.Action == "" {
		if err = cmp.Or(message.Validate(), limits.CheckMessage(message, h.host.Limits)); err != nil {
			err = fmt.Errorf("a hook left a message that cannot be used: %s", limits.Reason(err))
		}
	}
	return message, decided, err
}
