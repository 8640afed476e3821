package journal

import (
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
)

// Record returns the turn's record at the view's position.
func (v *View) Record(sessionID string, load Loader) (agents.Record, error) {
	said, err := v.Text.Load(load)
	if err != nil {
		return nil, err
	}
	info := agents.RecordInfo{
		SessionID: sessionID,
		TurnID:    signals.TurnID(v.At.Turn),
		Cursor:    Cursor{Position: v.At}.Encode(sessionID),
		Text:      said.Text,
		Usage:     v.Usage,
	}
	switch o := v.Outcome; {
	case o == nil && v.Blocked():
		callbacks, err := v.Callbacks(sessionID, load)
		return &agents.Blocked{RecordInfo: info, Callbacks: callbacks}, err
	case o == nil:
		return &agents.Running{RecordInfo: info}, nil
	case o.Kind == Completed:
		calls := make([]agents.ToolCall, len(v.Made))
		for i, made := range v.Made {
			calls[i].Name = made.Tool
			if calls[i].Arguments, err = made.Arguments.Load(load); err != nil {
				return nil, err
			}
		}
		return &agents.Completed{RecordInfo: info, Output: mustEncode(said.Text), StopReason: o.StopReason, ToolCalls: calls}, nil
	case o.Kind == Interrupted:
		return &agents.Interrupted{RecordInfo: info, Cause: o.Cause}, nil
	case o.Kind == Failed && o.Failure != nil:
		return &agents.Failed{RecordInfo: info, Error: *o.Failure}, nil
	default:
		return &agents.UnknownOutcome{RecordInfo: info, Outcome: o.Kind, Raw: mustEncode(o)}, nil
	}
}

// Callbacks returns the open callbacks, in call order.
func (v *View) Callbacks(sessionID string, load Loader) ([]agents.Callback, error) {
	var callbacks []agents.Callback
	for _, call := range v.In(Asking) {
		question, err := call.Question.Load(load)
		if err != nil {
			return nil, err
		}
		callback := agents.Callback{
			ID: CallbackID(call.ID), SessionID: sessionID, TurnID: signals.TurnID(v.At.Turn),
			Kind: question.Kind, Title: question.Title, Tool: question.Tool, ToolCallID: call.ID,
			OpenedAt: v.AskedAt, Deadline: v.Deadline(call),
		}
		if callback.Input, err = call.Arguments.Load(load); err != nil {
			return nil, err
		}
		if question.Kind != agents.CallbackApproval {
			if callback.Raw, err = Body[json.RawMessage](call.Question).Load(load); err != nil {
				return nil, err
			}
		}
		callbacks = append(callbacks, callback)
	}
	return callbacks, nil
}

// Query answers the record query. A workflow cannot reach the archive, so
// stored bodies are left out and the answer says so.
func (v *View) Query(sessionID string) (signals.Record, error) {
	var answer signals.Record
	if !v.Started {
		return answer, nil
	}
	record, err := v.Record(sessionID, func(string) ([]byte, error) {
		answer.Partial = true
		return nil, nil
	})
	if err != nil {
		return answer, err
	}
	if _, completed := record.(*agents.Completed); completed && v.Forgot {
		answer.Partial = true
	}
	answer.Record, err = json.Marshal(record)
	return answer, err
}
