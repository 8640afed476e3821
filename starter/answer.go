package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/follow"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// AnswerOptions are the optional parts of an answer.
type AnswerOptions struct {
	// IdempotencyKey makes a repeat of an answer that counted give [Answered]
	// again. Empty generates one, which errors that call for a repeat carry.
	IdempotencyKey string
}

// AnswerStatus says what became of an answer.
type AnswerStatus string

// The statuses. With the last two, nothing changed.
const (
	Answered       AnswerStatus = "answered"        // this answer settled the callback
	AlreadySettled AnswerStatus = "already_settled" // another answer, a deadline or the turn's end was first
	NotFound       AnswerStatus = "not_found"       // the session never had the callback
)

// An AnswerResult is what became of an answer.
type AnswerResult struct {
	Status     AnswerStatus      `json:"type"`
	Resolution agents.Resolution `json:"resolution,omitempty"`
	// Answer is the answer that counted, whoever gave it, or nil if none did.
	Answer *agents.Answer `json:"answer,omitempty"`
}

// Answer is [Session.Answer] on the turn's session.
func (t *Turn) Answer(ctx context.Context, callbackID string, answer agents.Answer, opts *AnswerOptions) (*AnswerResult, error) {
	return t.session.Answer(ctx, callbackID, answer, opts)
}

// Answer settles a callback, from any process. Of answers that race, the first counts.
func (s *Session) Answer(ctx context.Context, callbackID string, answer agents.Answer, opts *AnswerOptions) (*AnswerResult, error) {
	payload := signals.Answer{CallbackID: callbackID, Answer: answer, Key: cmp.Or(cmp.Or(opts, &AnswerOptions{}).IdempotencyKey, rand.Text())}
	if err := payload.Normalize(); err != nil {
		return nil, err
	}
	f, session, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}

	// The journal is the receipt: every callback that opens is resolved there, once.
	reader := f.Read(max(1, journal.CallbackTurn(callbackID)), journal.Cursor{})
	reader.Silent = true
	resolve, err := findResolve(ctx, reader, callbackID, false)
	open := slices.ContainsFunc(reader.View().In(journal.Asking), func(c journal.Call) bool { return journal.CallbackID(c.ID) == callbackID })
	if err == nil && open {
		err = s.request(ctx, session, payload.Key, s.signal(signals.AnswerSignal, payload), func(ctx context.Context) (err error) {
			resolve, err = findResolve(ctx, reader, callbackID, true)
			return err
		})
	}
	switch {
	case err != nil:
		return nil, err
	case resolve == nil:
		return &AnswerResult{Status: NotFound}, nil
	}
	result := &AnswerResult{Status: AlreadySettled, Resolution: resolve.Resolution}
	if resolve.Answer != nil {
		result.Answer = new(*resolve.Answer)
		if resolve.Key == payload.Key && resolve.Answer.Decision == answer.Decision {
			result.Status = Answered
		}
	}
	return result, nil
}

// findResolve reads on to a callback's resolution, within its turn. Without wait it stops at the head.
func findResolve(ctx context.Context, r *follow.Reader, callbackID string, wait bool) (*journal.Resolve, error) {
	for r.View().Outcome == nil {
		_, more, err := r.Next(ctx)
		switch item := r.Item(); {
		case err != nil:
			return nil, err
		case more && item.Resolve != nil && journal.CallbackID(item.Resolve.Call) == callbackID:
			return item.Resolve, nil
		case !more && !wait:
			return nil, nil
		case !more:
			select {
			case <-r.Changed():
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
	}
	return nil, nil
}
