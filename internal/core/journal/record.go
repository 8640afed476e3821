package journal

import (
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/internal/core/limits"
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
		TurnID:    TurnID(v.At.Turn),
		Cursor:    Cursor{Position: v.At}.Encode(sessionID),
		Text:      said.Text,
		Usage:     v.Usage,
		Models:    slices.Clone(v.Models),
		Cost:      v.Cost(),
	}
	if info.Doubts, err = callbacks(v.Doubts(), sessionID, load); err != nil {
		return nil, err
	}
	if info.ToolCalls, err = v.toolCalls(load); err != nil {
		return nil, err
	}
	switch o := v.Outcome; {
	case o == nil && v.Blocked():
		asked, err := callbacks(v.Blockers(), sessionID, load)
		return &agents.Blocked{RecordInfo: info, Callbacks: asked, Waits: v.publicWaits(sessionID)}, err
	case o == nil:
		return &agents.Running{RecordInfo: info, Waits: v.publicWaits(sessionID), Dormant: v.Dormant()}, nil
	case o.Kind == Completed:
		completed := &agents.Completed{RecordInfo: info, StopReason: o.StopReason}
		switch {
		case !v.Typed:
			completed.Output = mustEncode(said.Text)
		case o.StopReason != "":
		case v.Invalid != "":
			completed.InvalidOutput = &agents.InvalidOutput{Raw: said.Text, Message: v.Invalid}
		default:
			completed.Output = schema.Unwrap(said.Text)
		}
		return completed, nil
	case o.Kind == Interrupted:
		return &agents.Interrupted{RecordInfo: info, Cause: o.Cause}, nil
	case o.Kind == Failed && o.Failure != nil:
		return &agents.Failed{RecordInfo: info, Error: *o.Failure}, nil
	default:
		return &agents.UnknownRecord{RecordInfo: info, Outcome: o.Kind, Raw: mustEncode(o)}, nil
	}
}

func (v *View) toolCalls(load Loader) (_ []agents.ToolCall, err error) {
	calls := make([]agents.ToolCall, len(v.Made))
	for i, made := range v.Made {
		call := &calls[i]
		*call = agents.ToolCall{ID: made.ID, Name: made.Tool, Outcome: made.Outcome, IsError: made.IsError, ApprovedBy: slices.Clone(made.ApprovedBy), Private: made.Private}
		if call.Arguments, err = made.Arguments.Load(load); err == nil && !made.Edited.IsZero() {
			call.Unedited = call.Arguments
			call.Arguments, err = made.Edited.Load(load)
		}
		if err != nil {
			return nil, err
		}
	}
	return calls, nil
}

func callbacks(waits []Wait, sessionID string, load Loader) (all []agents.Callback, _ error) {
	for _, wait := range waits {
		callback, err := wait.Callback(sessionID, load)
		if err != nil {
			return nil, err
		}
		all = append(all, callback)
	}
	return all, nil
}

func (v *View) publicWaits(sessionID string) (all []agents.Wait) {
	for _, wait := range v.Waits {
		if !wait.Kind.Rules().Inbox {
			all = append(all, wait.Public(sessionID))
		}
	}
	return all
}

// A Fetcher loads a body of any session.
type Fetcher func(sessionID, hash string) ([]byte, error)

// Query answers the record query. Of the stored bodies it fetches only the reply,
// which may be left out too, as the answer then says. Fetch may be nil.
func (v *View) Query(sessionID string, fetch Fetcher) (signals.Record, error) {
	var answer signals.Record
	if !v.Started {
		return answer, nil
	}
	record, err := v.Record(sessionID, func(hash string) ([]byte, error) {
		if hash == v.Text.Hash && fetch != nil {
			if data, err := fetch(sessionID, hash); err == nil && len(data) <= limits.QueriedReplyBytes {
				return data, nil
			}
		}
		answer.Partial = true
		return nil, nil
	})
	if err != nil {
		return answer, err
	}
	// A run of format 1 hands its calls on without their ids and outcomes.
	if v.Forgot || slices.ContainsFunc(v.Made, func(made MadeCall) bool { return made.ID == "" }) {
		answer.Partial = true
	}
	answer.Record, err = json.Marshal(record)
	return answer, err
}
