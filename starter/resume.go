package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/signals"
)

// Resume is [Turn.Resume] on the session's latest turn.
func (s *Session) Resume(ctx context.Context, opts *ResumeOptions) (*Turn, error) {
	latest, err := s.LatestTurn(ctx)
	if err != nil {
		return nil, err
	}
	return latest.Resume(ctx, opts)
}

// ResumeOptions are the optional parts of [Turn.Resume].
type ResumeOptions struct {
	// Raise adds that many US dollars to [agents.Agent.SessionCostBudget], for this session.
	Raise agents.Decimal
}

// Resume starts a turn that carries on from where this one failed or spent its budget, with no new message and no tool
// run again. A repeat gives the same new turn, until a message starts another. A turn that ended
// otherwise, or is no longer the latest, gives [agents.ErrNotResumable]; an active one a [*BusyError].
func (t *Turn) Resume(ctx context.Context, opts *ResumeOptions) (*Turn, error) {
	s, payload := t.session, signals.Resume{Raise: cmp.Or(opts, &ResumeOptions{}).Raise, RequestID: rand.Text()}
	if err := cmp.Or(s.onlyForRoot("resume"), valid.Resume(&payload)); err != nil {
		return nil, err
	}
	f, _, err := t.open(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	session, err := f.Found(ctx)
	if err == nil {
		err = s.upgrade(ctx, f, session)
	}
	if err != nil {
		return nil, err
	}
	payload.TurnID = t.id
	receipt, err := s.exchange(ctx, f, session, "", payload.RequestID, s.signal(signals.ResumeSignal, payload))
	if err = cmp.Or(err, s.refusal(receipt, t.id)); err != nil {
		return nil, err
	}
	return &Turn{session: s, id: journal.TurnID(receipt.Turn), started: new(true)}, nil
}

// upgrade has a session of an earlier format taken over, before it is sent what that format would refuse.
func (s *Session) upgrade(ctx context.Context, f *read.Follower, session *journal.Session) error {
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	if err := f.Upgrade(ctx); err != nil {
		return fmt.Errorf("%w of this release has taken over session %q of agent %q, and nothing was sent: %w", agents.ErrNoWorker, s.id, session.Agent, err)
	}
	return nil
}

// FailedOptions narrow a list of failed turns. An empty field keeps all.
type FailedOptions struct {
	Agent string
	Owner string
	// Code must name [agents.CodeRepeatedToolCall] for such turns to be listed, since to resume one repeats its call.
	Code agents.Code
}

func (o FailedOptions) keeps(code agents.Code) bool {
	return code == o.Code || (o.Code == "" && code != agents.CodeRepeatedToolCall)
}

// ListFailed yields the turns that can be resumed: the latest of each open root session, if it
// failed. One that failed a moment ago may be missing. An error is yielded last.
func (c *Client) ListFailed(ctx context.Context, opts *FailedOptions) iter.Seq2[*agents.Failed, error] {
	o := *cmp.Or(opts, &FailedOptions{})
	return func(yield func(*agents.Failed, error) bool) {
		// The list is read whole first, since resuming a session takes it off the list and would move the pages.
		var sessions []*Session
		for info, err := range c.list(ctx, &ListOptions{Agent: o.Agent, Owner: o.Owner}, openWith(signals.StatusFailed, signals.StatusDoubt)) {
			if err != nil {
				yield(nil, err)
				return
			}
			sessions = append(sessions, c.Session(info.ID))
		}
		for _, s := range sessions {
			var record agents.Record
			latest, err := s.LatestTurn(ctx)
			if err == nil {
				record, err = latest.Result(ctx, &ResultOptions{Timeout: new(time.Duration(0))})
			}
			if err != nil && !errors.Is(err, agents.ErrSessionNotFound) && !errors.Is(err, agents.ErrTurnNotFound) {
				yield(nil, err)
				return
			}
			if failed, ok := record.(*agents.Failed); ok && o.keeps(failed.Error.Code) && !yield(failed, nil) {
				return
			}
		}
	}
}
