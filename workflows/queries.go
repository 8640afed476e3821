package workflows

import (
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/signals"
)

// serveQueries is given the record as the workflow knows it.
func (h host) serveQueries(ctx workflow.Context, sessionID string, turn int, own func() (signals.Record, error)) error {
	info := workflow.GetInfo(ctx)
	subject := func() activities.Subject {
		return activities.Subject{
			Namespace: info.Namespace, TaskQueue: info.TaskQueueName, WorkflowID: info.WorkflowExecution.ID, RunID: info.WorkflowExecution.RunID, SessionID: sessionID, Turn: turn,
		}
	}
	// A client says isOpen, since it has Temporal refuse the query otherwise.
	record := func(isOpen bool) (signals.Record, error) {
		if !isOpen && h.Inspector != nil {
			if record, err := h.Inspector.IfTerminated(subject()); err != nil {
				return signals.Record{}, err
			} else if record != nil {
				return *record, nil
			}
		}
		return own()
	}
	conversation := func(turn *int) (signals.Conversation, error) {
		return h.Inspector.Conversation(subject(), turn)
	}
	call := func(id string) (signals.Call, error) {
		return h.Inspector.Call(subject(), id)
	}
	serve := func(name, description string, handler any) error {
		return workflow.SetQueryHandlerWithOptions(ctx, name, handler, workflow.QueryHandlerOptions{Description: description})
	}
	return errors.Join(
		serve(signals.RecordQuery, "How the latest turn stands. It needs no argument.", record),
		serve(signals.ConversationQuery, "What was said lately, or in the turn whose number is given.", conversation),
		serve(signals.CallQuery, `The arguments and result of a call. Give its id or that of its callback, such as "call-1-1-1".`, call),
	)
}
