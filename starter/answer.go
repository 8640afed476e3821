package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// AnswerOptions are the optional parts of an answer or an extension.
type AnswerOptions struct {
	// IdempotencyKey makes a repeat of one that counted give the same result
	// again. Empty generates one, which errors that call for a repeat carry.
	IdempotencyKey string
}

func (o *AnswerOptions) key() string {
	return cmp.Or(cmp.Or(o, &AnswerOptions{}).IdempotencyKey, rand.Text())
}

// AnswerStatus says what became of an answer or an extension.
type AnswerStatus string

// The statuses. With the last two, nothing changed.
const (
	Answered       AnswerStatus = "answered"        // this answer settled the callback
	Counted        AnswerStatus = "counted"         // this allow counts, and the quorum needs more
	Extended       AnswerStatus = "extended"        // the deadline was moved
	Reassigned     AnswerStatus = "reassigned"      // the approvers were replaced
	Claimed        AnswerStatus = "claimed"         // the claim was taken, renewed or released
	AlreadySettled AnswerStatus = "already_settled" // another answer, a deadline or the turn's end was first
	NotFound       AnswerStatus = "not_found"       // the session never had the callback, or it was a subagent's and is settled
)

// An AnswerResult is what became of an answer or an extension.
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

// Answer answers a callback of the session or of a subagent under it, from any
// process. Of answers that race, the first counts. One that does not fit fails with
// [agents.ErrInvalidArgument] or [agents.ErrNotApprover], and the callback stays open.
func (s *Session) Answer(ctx context.Context, callbackID string, answer agents.Answer, opts *AnswerOptions) (*AnswerResult, error) {
	payload := signals.Answer{CallbackID: callbackID, Answer: answer, Key: opts.key()}
	if err := s.storeLargeAnswer(ctx, &payload); err != nil {
		return nil, err
	}
	if err := valid.Answer(&payload); err != nil {
		return nil, err
	}
	payload.Fingerprint = fingerprint(payload)
	result, err := s.act(ctx, act{callbackID: callbackID, key: payload.Key, fingerprint: payload.Fingerprint, signal: signals.AnswerSignal, payload: func(n format.Number) any {
		// A session of format 1 has no doubts, and its other answers need not name their kind.
		format.Trim(n, &payload)
		return payload
	}})
	if pending, ok := errors.AsType[*agents.PendingError](err); ok {
		// If this cannot be read, the error still holds.
		if state, _ := s.Callback(ctx, callbackID); state != nil && state.Callback.Background != nil {
			pending.Ahead = ahead(state.Callback, payload.Answer)
		}
	}
	if err == nil && result.Answer == nil && journal.KindOf(callbackID) == journal.ClientTool && answer.Result != nil {
		err = s.returnLate(ctx, callbackID, answer.Result, opts)
	}
	return result, err
}

// returnLate settles the doubt that a client tool opened, if its time ran out or its turn ended before this result came.
func (s *Session) returnLate(ctx context.Context, callbackID string, result *agents.ToolOutput, opts *AnswerOptions) error {
	state, err := s.Callback(ctx, callbackID)
	if state == nil || state.Answer != nil {
		return err
	}
	late := agents.Happened(result)
	late.By = agents.ByLateReturn
	_, err = s.Answer(ctx, journal.WaitID(state.Callback.SessionID, journal.Doubt, state.Callback.ToolCallID, 0), late, opts)
	return err
}

// fingerprint leaves out the revision, which an answer that edits has itself raised by the time of its repeat,
// and the kind, which an earlier release did not send.
func fingerprint(answer signals.Answer) string {
	answer.At, answer.Revision, answer.Kind = time.Time{}, 0, ""
	return journal.Inline(answer).Digest()[:16]
}

// Extend moves the deadline of an open callback later. If that names its approvers, only they may.
func (s *Session) Extend(ctx context.Context, callbackID string, extension agents.Extension, opts *AnswerOptions) (*AnswerResult, error) {
	payload := signals.Extension{CallbackID: callbackID, Extension: extension, Key: opts.key()}
	if err := valid.Extension(&payload); err != nil {
		return nil, err
	}
	return s.act(ctx, act{callbackID: callbackID, key: payload.Key, signal: signals.ExtendSignal, amended: Extended, payload: func(format.Number) any { return payload }})
}

// Reassign hands an open approval or doubt to other people. The audit keeps who did so, and why.
func (s *Session) Reassign(ctx context.Context, callbackID string, to agents.Reassignment, opts *AnswerOptions) (*AnswerResult, error) {
	payload := signals.Reassignment{CallbackID: callbackID, Reassignment: to, Key: opts.key()}
	if err := valid.Reassignment(&payload); err != nil {
		return nil, err
	}
	return s.act(ctx, act{callbackID: callbackID, key: payload.Key, signal: signals.ReassignSignal, amended: Reassigned, payload: func(format.Number) any { return payload }})
}

// Claim reserves a client tool's call for one process, or renews or releases that. Run the tool only after the status
// [Claimed]; [Handlers] do all this themselves. If another process has the call, it fails with [agents.ErrClaimed].
// It takes no idempotency key: a repeat is a renewal, and must not be told of a claim that has lapsed since.
func (s *Session) Claim(ctx context.Context, callbackID string, claim agents.Claim) (*AnswerResult, error) {
	payload := signals.Claim{CallbackID: callbackID, Claim: claim, Key: rand.Text()}
	if err := valid.Claim(&payload); err != nil {
		return nil, err
	}
	return s.act(ctx, act{callbackID: callbackID, key: payload.Key, signal: signals.ClaimSignal, amended: Claimed, payload: func(format.Number) any { return payload }})
}

func (s *Session) storeLargeAnswer(ctx context.Context, payload *signals.Answer) error {
	bulk := agents.Answer{Arguments: payload.Arguments, Result: payload.Result, Error: payload.Error}
	output := *cmp.Or(bulk.Result, &agents.ToolOutput{})
	err := cmp.Or(limits.CheckOutput(output, s.client.limits), limits.CheckOutput(agents.ToolOutput{StructuredContent: bulk.Arguments}, s.client.limits))
	if err != nil {
		return fmt.Errorf("%w: the answer's arguments or result cannot be kept: %w", agents.ErrInvalidArgument, err)
	}
	if valid.KindOf(payload) == "" || len(bulk.Arguments)+len(bulk.Error)+limits.OutputBytes(output) <= limits.InlineBytes && len(output.Content) < 64 {
		return nil
	}
	f, _, err := s.find(ctx)
	if err != nil {
		return s.unreached(payload.Key, err)
	}
	f.Release()
	stored, err := archive.Keep(ctx, s.client.archive.Session(s.id), bulk, 0)
	if err != nil {
		return s.unreached(payload.Key, fmt.Errorf("storing the answer in the archive: %w", err))
	}
	payload.Stored, payload.Arguments, payload.Result, payload.Error = stored.Hash, nil, nil, ""
	return nil
}
