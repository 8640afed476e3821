package read

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	historypb "go.temporal.io/api/history/v1"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/history"
)

// A Request is an act, such as an answer, that Temporal has accepted.
type Request struct {
	turn.Delivery
	Accepted time.Time
}

// An actEvent is a signal about a callback, or the start of a run, which may carry some from the run before.
type actEvent struct {
	workflowID string
	*historypb.HistoryEvent
}

func (f *Follower) noteAct(workflowID string, event *historypb.HistoryEvent) {
	if turn.VerbOf(format.Current, event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName()).IsAct() {
		f.acts = append(f.acts, actEvent{workflowID, event})
	}
}

// Queued returns the requests about one of the session's open callbacks that it has yet to take, oldest first.
// They may have been sent to it, to its turn or to a session above it. The follower must be in sync.
func (f *Follower) Queued(ctx context.Context, callbackID string) ([]Request, error) {
	queued, err := f.requests(ctx, callbackID)
	if err != nil || len(queued) == 0 {
		return nil, err
	}
	slices.SortStableFunc(queued, func(a, b Request) int { return a.Accepted.Compare(b.Accepted) })
	// One that is passed on is in several histories.
	seen := map[string]bool{}
	queued = slices.DeleteFunc(queued, func(r Request) (again bool) {
		again, seen[r.Digest()] = seen[r.Digest()], true
		return again
	})
	from := max(1, journal.CallbackTurn(callbackID))
	if journal.CallbackSession(f.id, callbackID) != f.id {
		from = 1 // it is a subagent's doubt, whose id has that subagent's turn
	}
	reader := f.Read(from, journal.Cursor{})
	for item, err := range reader.Items(ctx, false) {
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(queued, func(r Request) bool { return r.ledTo(item) }); i >= 0 {
			queued = slices.Delete(queued, i, i+1)
		}
	}
	wait := reader.View().Wait(callbackID)
	return slices.DeleteFunc(queued, func(r Request) bool { return wait == nil || r.Accepted.Before(wait.OpenedAt) }), nil
}

// ledTo reports whether an item that leaves the callback open can be what became of the request.
func (r Request) ledTo(item *journal.Item) bool {
	own := r.Act()
	switch u := item.Update; {
	case item.Refusal != nil:
		return item.Refusal.Callback == own.Callback && item.Refusal.Key == own.Key && item.Refusal.By == own.By
	case u == nil || u.Callback != own.Callback || u.Key != own.Key:
		return false
	case u.Answer != nil:
		return r.Answer != nil && r.Answer.Decision == u.Answer.Decision && u.Answer.By == own.By
	default:
		by, _ := u.Note()
		return u.Change == own.Change && by == own.By
	}
}

func (f *Follower) requests(ctx context.Context, callbackID string) ([]Request, error) {
	start, err := f.Found(ctx)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	acts := slices.Clip(f.acts)
	f.mu.Unlock()
	own, err := f.hub.requestsIn(ctx, acts, callbackID)
	if err != nil || start.Subagent == nil {
		return own, err
	}
	parent := f.hub.Hold(start.Parent())
	defer parent.Release()
	if err := parent.Sync(ctx); err != nil {
		return nil, err
	}
	above, err := parent.requests(ctx, callbackID)
	return append(own, above...), err
}

func (h *Hub) requestsIn(ctx context.Context, events []actEvent, callbackID string) (requests []Request, _ error) {
	isAbout := func(d turn.Delivery) bool { return d.Act() != nil && d.Act().Callback == callbackID }
	for _, event := range events {
		signal, started := event.GetWorkflowExecutionSignaledEventAttributes(), event.GetWorkflowExecutionStartedEventAttributes()
		// What cannot be decoded here, the session refuses.
		var raw json.RawMessage
		verb := turn.VerbOf(format.Current, signal.GetSignalName())
		if input := signal.GetInput().GetPayloads(); verb.IsAct() && len(input) > 0 && h.source.Decode(event.workflowID, input[0], &raw) == nil {
			if act, err := verb.Parse(format.Current, raw); err == nil && isAbout(act) {
				requests = append(requests, Request{act, event.GetEventTime().AsTime()})
			}
		}
		var carried session.Queues
		if input := started.GetInput().GetPayloads(); len(input) > 1 && h.source.Decode(event.workflowID, input[1], &carried) == nil &&
			slices.ContainsFunc(carried.Outbox, func(o session.Outgoing) bool { return isAbout(o.Delivery) }) {
			earlier, err := h.requestsOfRun(ctx, history.Place{WorkflowID: event.workflowID, RunID: started.GetContinuedExecutionRunId()}, callbackID)
			if err != nil {
				return nil, err
			}
			requests = append(requests, earlier...)
		}
	}
	return requests, nil
}

func (h *Hub) requestsOfRun(ctx context.Context, run history.Place, callbackID string) ([]Request, error) {
	var events []actEvent
	for event, err := range h.source.Events(ctx, run) {
		if history.IsNotFound(err) {
			break
		} else if err != nil {
			return nil, err
		}
		events = append(events, actEvent{run.WorkflowID, event})
	}
	return h.requestsIn(ctx, events, callbackID)
}
