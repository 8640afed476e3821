package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/host/telemetry"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// SendOptions are the optional parts of sending a message or an event.
type SendOptions struct {
	// IdempotencyKey makes a repeat with the same message apply nothing and give
	// the turn that took the first. It holds for the session's life. Empty
	// generates one, which errors that call for a repeat carry.
	IdempotencyKey string
}

// A BusyError reports a start that was refused because a turn is active. The
// message left no trace, and its idempotency key is unused.
type BusyError struct {
	SessionID    string
	ActiveTurnID string
	// Turn is the active turn.
	Turn *Turn
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("session %q is busy with %s", e.SessionID, e.ActiveTurnID)
}

// StartTurn starts a turn and returns without waiting for it. While a turn is
// active it fails with a [*BusyError].
func (s *Session) StartTurn(ctx context.Context, message agents.Message, opts *SendOptions) (*Turn, error) {
	return s.send(ctx, signals.ModeStart, "", message, opts)
}

// SendMessage adds a message to the active turn, or starts a turn with it if
// none is active. [Turn.Started] tells which.
func (s *Session) SendMessage(ctx context.Context, message agents.Message, opts *SendOptions) (*Turn, error) {
	return s.send(ctx, signals.ModeSend, "", message, opts)
}

// Steer adds a message to this turn, which the model reads at its next call. If
// the turn is no longer active it fails with an [*agents.TurnConflictError].
func (t *Turn) Steer(ctx context.Context, message agents.Message, opts *SendOptions) error {
	if journal.TurnNumber(t.id) == 0 {
		return t.notFound()
	}
	_, err := t.session.send(ctx, signals.ModeSteer, t.id, message, opts)
	if errors.Is(err, agents.ErrSessionTerminated) {
		err = fmt.Errorf("%w: %w", &agents.TurnConflictError{SessionID: t.session.id, ExpectedTurnID: t.id}, err)
	}
	return t.explain(ctx, err)
}

func (s *Session) send(ctx context.Context, mode signals.Mode, turnID string, message agents.Message, opts *SendOptions) (*Turn, error) {
	if err := s.onlyForRoot("send to"); err != nil {
		return nil, err
	}
	payload, err := s.client.newMessage(ctx, mode, turnID, message, cmp.Or(opts, &SendOptions{}).IdempotencyKey)
	if err != nil {
		return nil, err
	}
	f, session, err := s.find(ctx)
	if err != nil {
		return nil, s.unreached(payload.Key, err)
	}
	defer f.Release()
	if err := s.spare(ctx, f); err != nil {
		return nil, s.unreached(payload.Key, err)
	}
	format.Trim(f.Format(), &payload)
	digest, err := s.storeIfLarge(ctx, &payload)
	if err != nil {
		return nil, s.unreached(payload.Key, err)
	}

	receipt, err := s.exchange(ctx, f, session, payload.Key, payload.RequestID, s.signal(signals.MessageSignal, payload))
	if err != nil {
		return nil, err
	}
	if receipt, err = afterEnd(ctx, f, receipt, payload.Key, digest); err != nil {
		return nil, s.unreached(payload.Key, err)
	}
	if err := s.refusal(receipt, turnID); err != nil {
		return nil, err
	}
	return &Turn{session: s, id: journal.TurnID(receipt.Turn), started: new(receipt.Verdict == journal.Started)}, nil
}

// afterEnd answers a repeat even after the session's end, when no workflow is left to do it.
func afterEnd(ctx context.Context, f *read.Follower, receipt journal.Receipt, key, digest string) (journal.Receipt, error) {
	if receipt.Verdict != journal.Terminated {
		return receipt, nil
	}
	prior, err := f.FindKey(ctx, key)
	if prior != nil {
		receipt = prior.Repeat(digest)
	}
	return receipt, err
}

func (c *Client) newMessage(ctx context.Context, mode signals.Mode, turnID string, message agents.Message, key string) (signals.Message, error) {
	payload := signals.Message{
		Content: message.Content, Context: message.Context, ClientTools: message.ClientTools, Mode: mode, TurnID: turnID, By: c.person,
		Key: cmp.Or(key, rand.Text()), RequestID: rand.Text(), Traceparent: telemetry.Traceparent(ctx),
	}
	if err := limits.CheckMessage(message, c.limits); err != nil {
		return payload, err
	}
	err := valid.Message(&payload)
	return payload, err
}

// spare keeps a flood of messages from filling a history, which would leave no room for an answer or an interrupt.
func (s *Session) spare(ctx context.Context, f *read.Follower) error {
	if !f.Crowded() {
		return nil
	}
	if err := f.Sync(ctx); err != nil || !f.Crowded() {
		return err
	}
	return fmt.Errorf("%w: %q has had thousands of requests during one call, or with no worker; it takes more once that is over", agents.ErrSessionBusy, s.id)
}

// storeIfLarge returns the message's digest.
func (s *Session) storeIfLarge(ctx context.Context, payload *signals.Message) (string, error) {
	body, err := archive.Keep(ctx, s.client.archive.Session(s.id), valid.Content(payload), limits.InlineBytes)
	if err != nil {
		return "", fmt.Errorf("storing the message in the archive: %w", err)
	}
	if body.Hash != "" {
		payload.Stored, payload.Content, payload.Context, payload.ClientTools = body.Hash, nil, nil, nil
	}
	return body.Digest(), nil
}

// TurnOf returns the turn that took the message with an idempotency key, or nil if none has. It sends nothing.
func (s *Session) TurnOf(ctx context.Context, key string) (*Turn, error) {
	f, err := s.sync(ctx)
	if err != nil {
		return nil, s.unread("", err)
	}
	defer f.Release()
	use, err := f.FindKey(ctx, key)
	if use == nil || use.Turn == 0 {
		return nil, s.unread("", err)
	}
	return s.Turn(journal.TurnID(use.Turn)), nil
}
