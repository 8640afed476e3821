package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/signals"
)

// A Turn is a handle to the work done in reply to one message.
type Turn struct {
	session *Session
	id      string
	started *bool
}

// ID returns the turn's id, which is unique in its session.
func (t *Turn) ID() string { return t.id }

// Session returns the turn's session.
func (t *Turn) Session() *Session { return t.session }

// Started reports whether the send that returned this handle began the turn or
// joined it. On any other handle, known is false.
func (t *Turn) Started() (started, known bool) {
	return t.started != nil && *t.started, t.started != nil
}

// InterruptOptions are the optional parts of [Turn.Interrupt].
type InterruptOptions struct {
	// NoWait returns as soon as Temporal has stored the request, which needs no worker.
	// It then does not say whether the turn was still active.
	NoWait bool
}

// Interrupt stops the turn, and returns once it has ended. If the turn is no
// longer active it fails with an [*agents.TurnConflictError].
func (t *Turn) Interrupt(ctx context.Context, opts *InterruptOptions) error {
	if journal.TurnNumber(t.id) == 0 {
		return t.notFound()
	}
	s := t.session
	f, session, err := s.find(ctx)
	if err != nil {
		return s.unreached("", err)
	}
	defer f.Release()
	payload := signals.Interrupt{TurnID: t.id, RequestID: rand.Text()}
	send := s.signal(signals.InterruptSignal, payload)
	if opts != nil && opts.NoWait {
		return t.interruptLater(ctx, send)
	}
	receipt, err := s.exchange(ctx, f, session, "", payload.RequestID, send)
	if err != nil {
		return err
	}
	if receipt.Verdict == journal.Terminated {
		receipt.Verdict = journal.Conflict
	}
	return t.explain(ctx, s.refusal(receipt, t.id))
}

// interruptLater checks that the turn has begun, or the request could stop one that its sender never saw.
func (t *Turn) interruptLater(ctx context.Context, send func(context.Context) error) error {
	f, _, err := t.open(ctx, nil)
	if err != nil {
		return t.session.unreached("", err)
	}
	f.Release()
	return t.session.deliver(ctx, "", send)
}

// queryTimeout is how long Get waits for a worker before it reads the journal itself.
const queryTimeout = time.Second

// Get returns the turn's current record without waiting for the turn.
func (t *Turn) Get(ctx context.Context) (agents.Record, error) {
	// The queries cost the same however long the turn is. They cannot answer for
	// an earlier turn, for large bodies or without a worker.
	if record := t.query(ctx); record != nil && record.Info().TurnID == t.id {
		return record, nil
	}
	return t.Result(ctx, &ResultOptions{Timeout: new(time.Duration(0))})
}

func (t *Turn) query(ctx context.Context) agents.Record {
	if t.session.client.person != "" {
		return nil // a query hides nothing
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var answer signals.Record
	for workflowID := signals.SessionWorkflowID(t.session.id); workflowID != ""; workflowID = answer.Ask {
		response, err := t.session.client.temporal.QueryWorkflowWithOptions(ctx, &client.QueryWorkflowWithOptionsRequest{
			WorkflowID: workflowID, QueryType: signals.RecordQuery, Args: []any{true},
			// A workflow that was terminated would answer as if it still ran. The argument says that it cannot be one.
			QueryRejectCondition: enumspb.QUERY_REJECT_CONDITION_NOT_OPEN,
		})
		answer = signals.Record{}
		if err != nil || response.QueryRejected != nil || response.QueryResult.Get(&answer) != nil || answer.Partial {
			return nil
		}
	}
	record, err := agents.UnmarshalRecord(answer.Record)
	if err != nil {
		return nil
	}
	return record
}

// open holds a follower that is in sync, and checks the turn and the position to read after.
func (t *Turn) open(ctx context.Context, after agents.Position) (*read.Follower, journal.Cursor, error) {
	f, cursor, err := t.session.open(ctx, after)
	if err != nil {
		return nil, cursor, err
	}
	latest, err := f.LatestTurn(ctx)
	if number := journal.TurnNumber(t.id); err == nil && (number == 0 || number > latest) {
		err = t.notFound()
	}
	if err != nil {
		f.Release()
		return nil, cursor, t.session.unread(position(after), err)
	}
	return f, cursor, nil
}

// explain tells a turn that never was from one that is no longer active.
func (t *Turn) explain(ctx context.Context, refusal error) error {
	if _, ok := errors.AsType[*agents.TurnConflictError](refusal); ok {
		f, _, err := t.open(ctx, nil)
		if errors.Is(err, agents.ErrTurnNotFound) {
			return err
		} else if err == nil {
			f.Release()
		}
	}
	return refusal
}

func (t *Turn) notFound() error {
	return fmt.Errorf("%w: session %q has no turn %.80q", agents.ErrTurnNotFound, t.session.id, t.id)
}
