package read

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// persist repeats a call to the server through an outage, for as long as the hub's patience lasts.
func persist[T any](ctx context.Context, h *Hub, call func() (T, error)) (T, error) {
	result, err := call()
	if !history.IsTransient(err) {
		return result, err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: time.Second}
	result, err = backoff.Retry(ctx, func() (T, error) {
		result, err := call()
		if err != nil && !history.IsTransient(err) {
			err = backoff.Permanent(err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(h.patience))
	if history.IsTransient(err) && ctx.Err() == nil {
		err = fmt.Errorf("%w: %w", ErrLost, err)
	}
	return result, err
}

// outlast repeats work through an outage of the archive, for as long as the hub's patience lasts.
func (h *Hub) outlast(ctx context.Context, work func() error) error {
	err := work()
	if !errors.Is(err, archive.ErrUnavailable) {
		return err
	}
	_, err = backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = work(); err != nil && !errors.Is(err, archive.ErrUnavailable) {
			err = backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/4)), backoff.WithMaxElapsedTime(h.patience))
	return err
}

// loader returns a loader of the session's bodies that outlasts an outage.
func (f *Follower) loader(ctx context.Context) journal.Loader {
	return func(hash string) (data []byte, _ error) {
		err := f.hub.outlast(ctx, func() (err error) {
			data, err = f.store.Loader(ctx)(hash)
			return err
		})
		return data, err
	}
}

func (h *Hub) describe(ctx context.Context, at history.Place) (*workflowpb.WorkflowExecutionInfo, error) {
	return persist(ctx, h, func() (*workflowpb.WorkflowExecutionInfo, error) {
		return h.source.Describe(ctx, at.WorkflowID, at.RunID)
	})
}

// poll waits for a stream's next events and applies them in one step, so that
// readers never see half of a workflow task.
func (f *Follower) poll(ctx context.Context, s *stream, apply func(*historypb.HistoryEvent) error) error {
	f.mu.Lock()
	at := s.Place
	f.mu.Unlock()
	var token []byte
	events, err := persist(ctx, f.hub, func() (events []*historypb.HistoryEvent, err error) {
		events, token, err = f.hub.source.Read(ctx, at, true)
		return events, err
	})
	if err != nil {
		return err
	}
	f.update(ctx, func() {
		for _, event := range events {
			if err = apply(event); err != nil {
				return
			}
			s.lastEvent, s.bytes = event.GetEventId(), s.bytes+int64(proto.Size(event))
		}
		s.Token, s.closed = token, len(token) == 0
	})
	return errors.Join(err, ctx.Err())
}

func (f *Follower) fail(ctx context.Context, err error) {
	f.update(ctx, func() { f.err = err })
}

func (f *Follower) followSession(ctx context.Context) {
	for ctx.Err() == nil {
		f.mu.Lock()
		run, at, closed, ended := f.run, f.run.Place, f.run.closed, f.ended()
		f.mu.Unlock()
		var err error
		switch {
		case ended:
			return
		case closed:
			err = f.hub.outlast(ctx, func() error { return f.conclude(ctx) })
		case at.RunID == "":
			err = f.locate(ctx, at)
		default:
			err = f.poll(ctx, run, f.applySession)
			f.update(ctx, func() { f.followSegment(ctx) })
			if history.IsNotFound(err) {
				// Retention deleted the run. Whichever is current carries all that is not sealed.
				f.update(ctx, func() { f.run = &stream{Place: history.Place{WorkflowID: at.WorkflowID}} })
				err = nil
			}
			if errors.Is(err, errReset) {
				err = f.leaveReset(ctx, run, at)
			}
			if _, refused := errors.AsType[*RefusedError](err); refused {
				err = f.restore(ctx, err)
			}
		}
		if err != nil {
			f.fail(ctx, err)
			return
		}
	}
}

func (f *Follower) locate(ctx context.Context, at history.Place) error {
	info, err := f.hub.describe(ctx, at)
	if history.IsNotFound(err) {
		return f.restore(ctx, fmt.Errorf("%w: %q", agents.ErrSessionNotFound, f.id))
	}
	f.update(ctx, func() {
		f.run.RunID, f.run.foundCrowded = info.GetExecution().GetRunId(), crowded(info.GetHistoryLength(), info.GetHistorySizeBytes())
	})
	return err
}

// resetter is who Temporal says has terminated a run that a reset replaced.
const resetter = "history-resetter"

func (f *Follower) applySession(event *historypb.HistoryEvent) error {
	switch e := event.GetAttributes().(type) {
	case *historypb.HistoryEvent_WorkflowExecutionStartedEventAttributes:
		f.acts = []actEvent{{f.run.WorkflowID, event}}
		return f.applyStart(event, e.WorkflowExecutionStartedEventAttributes)
	case *historypb.HistoryEvent_MarkerRecordedEventAttributes:
		batch, err := f.hub.source.Batch(f.run.WorkflowID, event)
		if err != nil || batch == nil {
			return err
		}
		if batch.Resumed {
			f.dropSegment()
		}
		f.merge(batch)
		f.updatedAt, f.format = event.GetEventTime().AsTime(), max(f.format, batch.Format)
		if batch.Session != nil {
			return f.accept(batch.Session)
		}
	case *historypb.HistoryEvent_WorkflowTaskFailedEventAttributes:
		if history.IsReset(event) && !f.run.goesOn {
			return errReset
		}
	case *historypb.HistoryEvent_WorkflowExecutionTerminatedEventAttributes:
		if e.WorkflowExecutionTerminatedEventAttributes.GetIdentity() == resetter {
			f.cutOff = journal.Reset
		}
	case *historypb.HistoryEvent_WorkflowExecutionSignaledEventAttributes:
		if f.noteAct(f.run.WorkflowID, event); f.segment != nil {
			f.hurry()
		}
	case *historypb.HistoryEvent_ChildWorkflowExecutionStartedEventAttributes:
		if started := e.ChildWorkflowExecutionStartedEventAttributes; started.GetWorkflowType().GetName() == signals.TurnWorkflow {
			child := started.GetWorkflowExecution()
			f.dropSegment()
			f.segment = &stream{Place: history.Place{WorkflowID: child.GetWorkflowId(), RunID: child.GetRunId()}}
		}
	case *historypb.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes:
		next := e.WorkflowExecutionContinuedAsNewEventAttributes.GetNewExecutionRunId()
		f.run = &stream{Place: history.Place{WorkflowID: f.run.WorkflowID, RunID: next}}
	case *historypb.HistoryEvent_WorkflowExecutionFailedEventAttributes:
		failure := e.WorkflowExecutionFailedEventAttributes.GetFailure()
		if info := failure.GetApplicationFailureInfo(); info.GetType() == signals.RefusedStart && len(info.GetDetails().GetPayloads()) > 0 {
			refused := &RefusedError{}
			if err := f.hub.source.Decode(f.run.WorkflowID, info.GetDetails().GetPayloads()[0], &refused.Reason); err != nil {
				return err
			}
			return refused
		}
		f.cutOff = journal.Broken
	}
	return nil
}

func (f *Follower) applyStart(event *historypb.HistoryEvent, started *historypb.WorkflowExecutionStartedEventAttributes) error {
	if started.GetWorkflowType().GetName() != signals.SessionWorkflow {
		return fmt.Errorf("%w: workflow %q is not a session", agents.ErrSessionNotFound, f.run.WorkflowID)
	}
	input := started.GetInput().GetPayloads()
	if len(input) > 1 {
		var carried *journal.Carried
		if err := f.hub.source.Decode(f.run.WorkflowID, input[1], &carried); err != nil {
			return err
		}
		if carried != nil && carried.Tail.HasBegun() {
			f.format = max(f.format, carried.Format)
			f.dropSegment()
			f.merge(&journal.Batch{Sealed: carried.Tail.Start, Items: carried.Tail.Items})
			return f.accept(&carried.Session)
		}
	}
	var start signals.Start
	if len(input) > 0 {
		if err := f.hub.source.Decode(f.run.WorkflowID, input[0], &start); err != nil {
			return err
		}
	}
	if !f.accepted {
		f.session = &journal.Session{
			Scope: journal.Scope{ID: f.id, Agent: cmp.Or(start.Agent, journal.AgentOfQueue(started.GetTaskQueue().GetName())), Subagent: start.Subagent, Owner: start.Owner},
			Title: start.Title, Fingerprint: start.Fingerprint, CreatedAt: event.GetEventTime().AsTime(),
		}
	}
	return nil
}

func (f *Follower) accept(session *journal.Session) error {
	if err := f.hub.archive.Expect(session.Archive); err != nil {
		f.err = err // at once, so that no reader goes on with what was merged
		return err
	}
	f.session, f.accepted = session, true
	return nil
}

// patientPause comes before each poll of a turn whose steps nobody watches, since every
// poll slows it. The session's history shows at once that the turn has ended or blocked.
const patientPause = time.Second

// followSegment makes sure that the current segment is being read. Its caller holds the lock.
func (f *Follower) followSegment(ctx context.Context) {
	s := f.segment
	if s == nil || s.closed || s.stop != nil {
		return
	}
	ctx, s.stop = context.WithCancel(ctx)
	apply := func(event *historypb.HistoryEvent) error {
		f.noteAct(s.WorkflowID, event)
		batch, err := f.hub.source.Batch(s.WorkflowID, event)
		if batch != nil && err == nil {
			f.merge(batch)
		}
		return err
	}
	hurried := f.hurried
	go func() {
		for closed := false; !closed && ctx.Err() == nil; {
			select {
			case <-hurried:
			case <-time.After(patientPause):
			case <-ctx.Done():
				return
			}
			err := f.poll(ctx, s, apply)
			f.update(ctx, func() {
				// If the run is gone, its session repeats whatever it had not sealed.
				if s.closed = s.closed || err != nil; err != nil && !history.IsNotFound(err) {
					f.err = err
				}
				closed = s.closed
			})
		}
	}()
}

func (f *Follower) dropSegment() {
	if f.segment != nil && f.segment.stop != nil {
		f.segment.stop()
	}
	f.segment = nil
}
