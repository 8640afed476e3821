package guest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A Task is a turn of a thread.
type Task struct {
	*starter.Turn
	Thread string
}

// Name returns the id by which [FindTask] finds it.
func (t Task) Name() string { return t.ID() + "@" + t.Thread }

// FindTask fails with [agents.ErrTurnNotFound] for one that the caller does not reach.
func FindTask(ctx context.Context, host Host, name string) (Task, agents.Record, error) {
	turnID, thread, _ := strings.Cut(name, "@")
	session, err := host.Find(ctx, thread)
	if err != nil {
		return Task{}, nil, err
	} else if session == nil || turnID == "" {
		return Task{}, nil, fmt.Errorf("%w: you have no task %.200q", agents.ErrTurnNotFound, name)
	}
	task := Task{session.Turn(turnID), thread}
	record, err := task.Get(ctx)
	return task, record, err
}

// Send hands a message to a thread. With no thread it begins one, which a repeat with the same key finds again.
func Send(ctx context.Context, host Host, thread, key string, message agents.Message) (Task, error) {
	if err := message.Validate(); err != nil {
		return Task{}, err
	}
	begins := thread == ""
	if begins {
		thread = key
	}
	session, err := host.Open(ctx, thread, Title(agents.JoinText(message.Content)), nil)
	if err != nil {
		return Task{}, err
	} else if begins {
		thread = session.ID()
	}
	turn, err := session.SendMessage(ctx, message, &starter.SendOptions{IdempotencyKey: key})
	return Task{turn, thread}, err
}

// Waiting says in words what a turn waits for.
func Waiting(record agents.Record) string {
	var lines []string
	var waits []agents.Wait
	switch r := record.(type) {
	case *agents.Running:
		waits = r.Waits
	case *agents.Blocked:
		waits = r.Waits
		for _, callback := range r.Callbacks {
			if callback.Kind != agents.CallbackQuestion {
				lines = append(lines, fmt.Sprintf("Waiting for an answer to %s: %s", callback.ID, callback.Title))
			} else if lines = append(lines, callback.Question); len(callback.Choices) > 0 {
				lines = append(lines, "Choices: "+strings.Join(callback.Choices, ", "))
			}
		}
	}
	for _, wait := range waits {
		lines = append(lines, wait.Title)
	}
	return strings.Join(lines, "\n")
}

// IsActive reports whether a turn has yet to end.
func IsActive(record agents.Record) bool {
	_, running := record.(*agents.Running)
	_, blocked := record.(*agents.Blocked)
	return running || blocked
}

// Structured returns a turn's output if that is more than its text, or nil.
func Structured(completed *agents.Completed) json.RawMessage {
	if bytes.HasPrefix(completed.Output, []byte(`"`)) {
		return nil
	}
	return completed.Output
}

// Shortfall says why a turn that completed has no proper answer, and is empty if it has one.
func Shortfall(completed *agents.Completed) string {
	if completed.StopReason != "" {
		return "The agent stopped early: " + string(completed.StopReason) + "."
	} else if completed.InvalidOutput != nil {
		return "The agent's answer does not fit its output type."
	}
	return ""
}

// ErrSettled reports an answer that came too late.
var ErrSettled = Invalid("the callback was settled before this answer arrived")

// Answer answers a callback of a task as the caller, and fails unless that counts or has counted under the same key.
func Answer(ctx context.Context, host Host, task Task, callbackID string, answer agents.Answer, key string) error {
	state, err := task.Session().Callback(ctx, callbackID)
	if state == nil {
		return cmp.Or(err, Invalid("the task has no callback %.200q", callbackID))
	}
	// Only the session that asked knows a repeat once a subagent's callback is settled.
	asker := task.Session()
	if state.Resolution != "" {
		asker = host.Session(state.Callback.SessionID)
	}
	if answer.By, answer.At = host.Caller(), (time.Time{}); answer.By == agents.ByLateReturn || answer.By == agents.ByReconciler {
		return Invalid("only the runtime answers as %s", answer.By)
	}
	result, err := asker.Answer(ctx, callbackID, answer, &starter.AnswerOptions{IdempotencyKey: host.Key(key)})
	if err == nil && result.Status != starter.Answered && result.Status != starter.Counted {
		return ErrSettled
	}
	return err
}
