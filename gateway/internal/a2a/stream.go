package a2a

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

var errLeft = errors.New("the reader has left")

// events makes a sequence of what a function emits, and then of its error.
func events(produce func(emit func(a2a.Event) error) error) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		err := produce(func(event a2a.Event) error {
			if !yield(event, nil) {
				return errLeft
			}
			return nil
		})
		if err != nil && !errors.Is(err, errLeft) {
			yield(nil, err)
		}
	}
}

func (s *server) SendStreamingMessage(ctx context.Context, req *a2a.SendMessageRequest) iter.Seq2[a2a.Event, error] {
	return events(func(emit func(a2a.Event) error) error {
		task, err := s.deliver(ctx, req)
		if err != nil {
			return err
		}
		record, err := task.Get(ctx)
		if err != nil {
			return err
		}
		first, err := describe(ctx, task, record, cmp.Or(req.Config, &a2a.SendMessageConfig{}).HistoryLength)
		if err != nil {
			return err
		}
		// A stream has the same events however quick the turn was.
		first.Status, first.Artifacts = a2a.TaskStatus{State: a2a.TaskStateWorking, Timestamp: first.Status.Timestamp}, nil
		if err := emit(first); err != nil {
			return err
		}
		_, err = follow(ctx, task, nil, emit)
		return err
	})
}

// SubscribeToTask stays through any wait for a person, until the task ends.
func (s *server) SubscribeToTask(ctx context.Context, req *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return events(func(emit func(a2a.Event) error) error {
		task, record, err := guest.FindTask(ctx, s.host, string(req.ID))
		if err != nil {
			return err
		} else if !guest.IsActive(record) {
			return a2a.NewError(a2a.ErrUnsupportedOperation, "the task has ended; get it instead")
		}
		first, err := describe(ctx, task, record, nil)
		if err == nil {
			err = emit(first)
		}
		for err == nil && guest.IsActive(record) {
			record, err = follow(ctx, task, record, emit)
		}
		return err
	})
}

// follow emits the reply as it is written, until the turn ends or newly needs an answer. Each of the model's replies and attempts replaces the one before.
func follow(ctx context.Context, task guest.Task, after agents.Record, emit func(a2a.Event) error) (agents.Record, error) {
	info, writing := infoOf(task), ""
	update := func(status a2a.TaskStatus) error {
		return emit(&a2a.TaskStatusUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Status: status})
	}
	record, err := task.Result(ctx, &starter.ResultOptions{After: after, OnEvent: func(event agents.Event) error {
		switch e := event.(type) {
		case *agents.TextDelta:
			goesOn := writing == e.EntryID && !e.Reset
			writing = e.EntryID
			return emit(&a2a.TaskArtifactUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, Append: goesOn, Artifact: &a2a.Artifact{ID: replyID, Parts: text(e.Text)}})
		case *agents.TurnUpdated:
			if after != nil && e.Status == agents.TurnRunning {
				return update(a2a.TaskStatus{State: a2a.TaskStateWorking})
			}
		}
		return nil
	}})
	if artifact := artifactOf(record); artifact != nil {
		err = emit(&a2a.TaskArtifactUpdateEvent{TaskID: info.TaskID, ContextID: info.ContextID, LastChunk: true, Artifact: artifact})
	}
	if err != nil {
		return nil, err
	}
	return record, update(statusOf(task, record))
}
