package starter

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// A Session is a handle to one conversation.
type Session struct {
	client *Client
	id     string
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Turn returns a handle to a turn of the session. A wrong id is reported on first use.
func (s *Session) Turn(id string) *Turn { return &Turn{session: s, id: id} }

// LatestTurn returns the active turn, or else the last one that ended.
func (s *Session) LatestTurn(ctx context.Context) (*Turn, error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	latest, err := f.LatestTurn(ctx)
	if err != nil {
		return nil, s.unread("", err)
	} else if latest == 0 {
		return nil, fmt.Errorf("%w: session %q has had no turn yet", agents.ErrTurnNotFound, s.id)
	}
	return s.Turn(journal.TurnID(latest)), nil
}

// Info returns the session's present state. Unlike a list, it never lags.
func (s *Session) Info(ctx context.Context) (*agents.SessionInfo, error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	info, err := f.Info(ctx)
	return info, s.unread("", err)
}

// CancelOptions are the optional parts of [Session.Cancel].
type CancelOptions struct {
	// NoWait returns as soon as Temporal has stored the request, which needs no worker.
	NoWait bool
}

// Cancel ends the session for good, and returns once it has ended. An active
// turn is interrupted, with its subagents. Cancelling an ended session changes nothing.
func (s *Session) Cancel(ctx context.Context, opts *CancelOptions) error {
	if err := s.onlyForRoot("interrupt its turn, or cancel"); err != nil {
		return err
	}
	f, session, err := s.find(ctx)
	if err != nil {
		return s.unreached("", err)
	}
	defer f.Release()
	if _, ended := f.Head(); ended {
		return nil
	}
	cancel := func(ctx context.Context) error {
		return s.client.temporal.CancelWorkflow(ctx, signals.SessionWorkflowID(s.id), "")
	}
	if opts != nil && opts.NoWait {
		return s.deliver(ctx, "", cancel)
	}
	return s.request(ctx, session, "", cancel, f.Ended)
}

// hold returns the session's follower, for the caller to release.
func (s *Session) hold() (*read.Follower, error) {
	if err := valid.SessionID(s.id); err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrSessionNotFound, err)
	}
	return s.client.hub.Hold(s.id), nil
}

// find holds the follower of a session that exists. Any request sent from now on is seen by it.
func (s *Session) find(ctx context.Context) (*read.Follower, *journal.Session, error) {
	f, err := s.hold()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	session, err := f.Found(ctx)
	if err != nil {
		f.Release()
		if errors.Is(err, errSlow) {
			err = fmt.Errorf("%w: %w; nothing was sent", read.ErrLost, err)
		}
		return nil, nil, err
	}
	return f, session, nil
}

func isOutage(err error) bool {
	return errors.Is(err, read.ErrLost) || errors.Is(err, archive.ErrUnavailable)
}

// unreached gives a request that met an outage before it was sent the same error as one that met it after.
func (s *Session) unreached(key string, err error) error {
	if isOutage(err) && !errors.Is(err, agents.ErrUnconfirmed) {
		return &agents.UnconfirmedError{SessionID: s.id, Key: key, Err: err}
	}
	return err
}

// unread gives a read that met an outage before it began the same error as one that met it later.
func (s *Session) unread(after agents.Cursor, err error) error {
	if isOutage(err) && !errors.Is(err, agents.ErrObservationLost) && !errors.Is(err, agents.ErrUnconfirmed) {
		return s.lost(after, err)
	}
	return err
}

// read is sync for a call that only reads.
func (s *Session) read(ctx context.Context) (*read.Follower, error) {
	f, err := s.sync(ctx)
	return f, s.unread("", err)
}

// walk visits the items of the session's turns so far, until visit reports false.
func (s *Session) walk(ctx context.Context, visit func(*journal.Item) bool) error {
	f, err := s.read(ctx)
	if err != nil {
		return err
	}
	defer f.Release()
	for item, err := range s.reader(f, 1, journal.Cursor{}).Items(ctx, false) {
		if err != nil || !visit(item) {
			return s.unread("", err)
		}
	}
	return nil
}

// reader returns one that shows only what the client's person may read.
func (s *Session) reader(f *read.Follower, turn int, after journal.Cursor) *read.Reader {
	r := f.Read(turn, after)
	r.Viewer = s.client.person
	return r
}

// sync holds a follower that has all that happened before the call.
func (s *Session) sync(ctx context.Context) (*read.Follower, error) {
	f, err := s.hold()
	if err != nil {
		return nil, err
	}
	if err := f.Sync(ctx); err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

// deliver sends something to the session's workflow. It and request are
// the one place where Temporal's errors become the ones that callers handle.
func (s *Session) deliver(ctx context.Context, key string, send func(context.Context) error) error {
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	switch err := send(ctx); {
	case err == nil, history.IsNotFound(err):
		return nil // a workflow that has closed shows as the end of the journal
	case history.IsOverloaded(err):
		return fmt.Errorf("%w: %w", agents.ErrSessionBusy, err)
	default:
		return &agents.UnconfirmedError{SessionID: s.id, Key: key, Err: err}
	}
}

// request delivers something and awaits its effect.
func (s *Session) request(ctx context.Context, session *journal.Session, key string, send, await func(context.Context) error) error {
	if err := s.deliver(ctx, key, send); err != nil {
		return err
	}
	waiting, cancel := s.client.bounded(ctx)
	defer cancel()
	switch err := await(waiting); {
	case err == nil:
		return nil
	case errors.Is(context.Cause(waiting), errSlow):
		return &agents.PendingError{SessionID: s.id, Agent: session.Agent, Key: key}
	default:
		return &agents.UnconfirmedError{SessionID: s.id, Key: key, Err: err}
	}
}

func (s *Session) signal(name string, payload any) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := s.client.archive.UseKey(ctx); err != nil {
			return err
		}
		return s.client.temporal.SignalWorkflow(ctx, signals.SessionWorkflowID(s.id), "", name, payload)
	}
}

// exchange sends a signal that has a request id, and returns its receipt.
func (s *Session) exchange(ctx context.Context, f *read.Follower, session *journal.Session, key, requestID string, send func(context.Context) error) (receipt journal.Receipt, err error) {
	wait, forget := f.Expect(requestID)
	defer forget()
	if _, ended := f.Head(); ended {
		return wait(ctx)
	}
	err = s.request(ctx, session, key, send, func(ctx context.Context) (err error) {
		receipt, err = wait(ctx)
		return err
	})
	return receipt, err
}

// refusal returns the error that a receipt stands for, or nil.
func (s *Session) refusal(receipt journal.Receipt, expectedTurnID string) error {
	turnID := journal.TurnID(receipt.Turn)
	switch receipt.Verdict {
	case journal.Started, journal.Joined, journal.Stopped, journal.Received:
		return nil
	case journal.Busy:
		return &BusyError{SessionID: s.id, ActiveTurnID: turnID, Turn: s.Turn(turnID)}
	case journal.Conflict:
		return &agents.TurnConflictError{SessionID: s.id, ExpectedTurnID: expectedTurnID, ActiveTurnID: turnID}
	case journal.KeyConflict:
		return fmt.Errorf("%w: %s of session %q took another message with it; use a new key", agents.ErrIdempotencyConflict, turnID, s.id)
	case journal.Overloaded:
		return fmt.Errorf("%w: %s", agents.ErrSessionBusy, receipt.Reason)
	case journal.Unresumable:
		return fmt.Errorf("%w: session %q: %s", agents.ErrNotResumable, s.id, receipt.Reason)
	case journal.Invalid:
		return fmt.Errorf("%w: %s", agents.ErrInvalidArgument, receipt.Reason)
	case journal.Terminated:
		return fmt.Errorf("%w: %q takes no more messages; start a new one", agents.ErrSessionTerminated, s.id)
	}
	return fmt.Errorf("%w: session %q answered %q: %s", agents.ErrUnsupported, s.id, receipt.Verdict, receipt.Reason)
}
