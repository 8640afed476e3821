package a2a

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// replyID names a task's one artifact.
const replyID = "reply"

func infoOf(task guest.Task) a2a.TaskInfo {
	return a2a.TaskInfo{TaskID: a2a.TaskID(task.Name()), ContextID: task.Thread}
}

// describe returns a task with the latest of its messages, or with nil all.
func describe(ctx context.Context, task guest.Task, record agents.Record, messages *int) (*a2a.Task, error) {
	if messages != nil && *messages < 0 {
		return nil, guest.Invalid("historyLength is negative")
	}
	info := infoOf(task)
	described := &a2a.Task{ID: info.TaskID, ContextID: info.ContextID, Status: statusOf(task, record)}
	if artifact := artifactOf(record); artifact != nil {
		described.Artifacts = []*a2a.Artifact{artifact}
	}
	for entry, err := range task.Entries(ctx, nil) {
		if err != nil {
			return nil, err
		} else if at := entry.Info().At; !at.IsZero() {
			described.Status.Timestamp = new(at.UTC())
		}
		if said, ok := entry.(*agents.MessageEntry); ok && said.Text != "" {
			role := a2a.MessageRoleAgent
			if said.Role == agents.RoleUser {
				role = a2a.MessageRoleUser
			}
			described.History = append(described.History, &a2a.Message{ID: said.ID, TaskID: info.TaskID, ContextID: info.ContextID, Role: role, Parts: text(said.Text)})
		}
	}
	if messages != nil {
		described.History = described.History[max(0, len(described.History)-*messages):]
	}
	return described, nil
}

func text(words string) a2a.ContentParts { return a2a.ContentParts{a2a.NewTextPart(words)} }

// stateOf takes a turn that stopped short for one that failed, since a caller acts on the state alone.
func stateOf(record agents.Record) a2a.TaskState {
	switch r := record.(type) {
	case *agents.Running:
		return a2a.TaskStateWorking
	case *agents.Blocked:
		if len(r.Callbacks) > 0 && r.Callbacks[0].Kind == agents.CallbackSignIn {
			return a2a.TaskStateAuthRequired
		}
		return a2a.TaskStateInputRequired
	case *agents.Completed:
		if r.StopReason == agents.StopSkipped || r.StopReason == agents.StopRejected {
			return a2a.TaskStateRejected
		} else if guest.Shortfall(r) == "" {
			return a2a.TaskStateCompleted
		}
	case *agents.Interrupted:
		return a2a.TaskStateCanceled
	}
	return a2a.TaskStateFailed
}

func statusOf(task guest.Task, record agents.Record) a2a.TaskStatus {
	words, callbacks := guest.Waiting(record), record.Info().Doubts
	switch r := record.(type) {
	case *agents.Blocked:
		callbacks = r.Callbacks
	case *agents.Completed:
		words = guest.Shortfall(r)
	case *agents.Failed:
		words = string(r.Error.Code) + ": " + r.Error.Message
	}
	var parts a2a.ContentParts
	if words != "" {
		parts = text(words)
	}
	if len(callbacks) > 0 {
		parts = append(parts, a2a.NewDataPart(map[string][]agents.Callback{"callbacks": callbacks}))
	}
	status := a2a.TaskStatus{State: stateOf(record)}
	if info := infoOf(task); len(parts) > 0 {
		status.Message = &a2a.Message{ID: "status-" + string(record.Position()), TaskID: info.TaskID, ContextID: info.ContextID, Role: a2a.MessageRoleAgent, Parts: parts}
	}
	return status
}

// artifactOf returns nil until there is a final reply.
func artifactOf(record agents.Record) *a2a.Artifact {
	completed, ok := record.(*agents.Completed)
	if !ok {
		return nil
	}
	artifact := &a2a.Artifact{ID: replyID, Parts: text(completed.Text)}
	if output := guest.Structured(completed); len(output) > 0 {
		artifact.Parts = a2a.ContentParts{a2a.NewDataPart(output)}
	}
	return artifact
}
