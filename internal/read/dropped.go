package read

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	historypb "go.temporal.io/api/history/v1"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// An intake holds the messages and events that one run was given, and has not been seen to decide.
type intake struct {
	// from is the position of the first item that the run wrote.
	from     journal.Position
	requests []session.Request
}

// dropped returns the messages and events that a run had been given, and had not decided when it was cut off.
func (f *Follower) dropped(ctx context.Context, run history.Place, tail *journal.Tail) (dropped []journal.Input, _ error) {
	in, err := persist(ctx, f.hub, func() (*intake, error) { return f.readIntake(ctx, run) })
	if err != nil || len(in.requests) == 0 {
		return nil, err
	}
	if err := f.walk(ctx, journal.ChapterStart(in.from.Turn), tail, func(item *journal.Item) {
		if (item.Input != nil || item.Arrival != nil) && !item.Before(in.from) {
			in.remove(func(r session.Request) bool { return r.Key == item.Key() && r.Digest() == item.KeyUse().Digest })
		}
	}); err != nil {
		return nil, err
	}
	for _, request := range in.requests {
		var prior *journal.KeyUse
		if _, err = request.Message.Load(f.store.Loader(ctx)); err == nil && request.Key != "" {
			prior, err = f.FindKey(ctx, request.Key)
		}
		switch {
		case errors.Is(err, archive.ErrUnavailable) || ctx.Err() != nil:
			return nil, errors.Join(err, ctx.Err())
		case err == nil && (prior == nil || prior.Digest != request.Digest()):
			dropped = append(dropped, journal.Input{Message: request.Message, Key: request.Key})
		}
	}
	return dropped, nil
}

func (f *Follower) readIntake(ctx context.Context, run history.Place) (*intake, error) {
	in, source := &intake{from: journal.ChapterStart(1)}, f.hub.source
	for event, err := range source.Events(ctx, history.Place{WorkflowID: run.WorkflowID, RunID: run.RunID}) {
		if err != nil {
			return nil, err
		}
		// What cannot be decoded here is no message: the follower has read this history before.
		if batch, _ := source.Batch(run.WorkflowID, event); batch != nil {
			for _, receipt := range batch.Receipts {
				in.remove(func(r session.Request) bool { return r.RequestID == receipt.RequestID })
			}
		}
		in.add(source, run.WorkflowID, event)
	}
	return in, nil
}

func (in *intake) add(source *history.Source, workflowID string, event *historypb.HistoryEvent) {
	var carried session.State
	if input := event.GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads(); len(input) > 1 && source.Decode(workflowID, input[1], &carried) == nil && carried.Tail.HasBegun() {
		in.from, in.requests = carried.Tail.Next(), carried.Undecided()
	}
	signal := event.GetWorkflowExecutionSignaledEventAttributes()
	input := signal.GetInput().GetPayloads()
	var raw json.RawMessage
	var message signals.Message
	var outside signals.Event
	switch name := signal.GetSignalName(); {
	case (name != signals.MessageSignal && name != signals.EventSignal) || len(input) == 0 || source.Decode(workflowID, input[0], &raw) != nil:
	case name == signals.MessageSignal && json.Unmarshal(raw, &message) == nil && valid.Message(&message) == nil:
		in.requests = append(in.requests, session.NewRequest(message))
	case name == signals.EventSignal && json.Unmarshal(raw, &outside) == nil && valid.Event(&outside) == nil:
		in.requests = append(in.requests, session.NewEventRequest(outside))
	}
}

func (in *intake) remove(matches func(session.Request) bool) {
	if i := slices.IndexFunc(in.requests, matches); i >= 0 {
		in.requests = slices.Delete(in.requests, i, i+1)
	}
}
