package activities

import (
	"context"
	"encoding/json"
	"slices"

	historypb "go.temporal.io/api/history/v1"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/history"
)

// recoverTurn rebuilds a segment's state from the markers that it recorded.
func (h *host) recoverTurn(ctx context.Context, lost session.Lost) (out session.Recovered, _ error) {
	out.State = lost.Segment.State
	store, err := h.steps.Store(lost.Segment.Scope)
	if err != nil {
		return out, err
	}
	source, at := h.source(ctx), history.Place{WorkflowID: lost.Segment.WorkflowID(), RunID: lost.RunID}
	var original, latest misdirected
	for event, err := range source.Events(ctx, at) {
		if err != nil && !history.IsNotFound(err) {
			return out, err
		}
		if batch, err := source.Batch(at.WorkflowID, event); err != nil {
			return out, err
		} else if batch != nil {
			out.Replay(batch)
		}
		original.add(source, at.WorkflowID, event)
	}
	// A reset run has the original's signals, and then any that were sent since.
	for event, err := range source.Events(ctx, history.Place{WorkflowID: at.WorkflowID}) {
		if err != nil && !history.IsNotFound(err) {
			return out, err
		}
		latest.add(source, at.WorkflowID, event)
	}
	out.Unsent = original.unsent(latest)
	sealed, err := store.Seal(ctx, &lost.Segment.Scope, out.Tail.Whole())
	out.Tail.Merge(sealed, nil)
	return out, err
}

// misdirected follows the signals for a session that were sent to its turn, which passes them on.
type misdirected struct {
	taken []sentSignal
	// begun holds the names of those that the turn began to pass on, by that event's id, and passed counts those that arrived.
	begun  map[int64]string
	passed map[string]int
}

type sentSignal struct{ name, payload string }

func (m *misdirected) add(source *history.Source, workflowID string, event *historypb.HistoryEvent) {
	if m.begun == nil {
		m.begun, m.passed = map[int64]string{}, map[string]int{}
	}
	if signal := event.GetWorkflowExecutionSignaledEventAttributes(); slices.Contains(turn.SessionSignals(format.Current), signal.GetSignalName()) {
		var payload json.RawMessage
		if input := signal.GetInput().GetPayloads(); len(input) > 0 {
			_ = source.Decode(workflowID, input[0], &payload) // its name alone still tells that it was sent
		}
		m.taken = append(m.taken, sentSignal{signal.GetSignalName(), string(payload)})
	} else if begun := event.GetSignalExternalWorkflowExecutionInitiatedEventAttributes(); begun != nil {
		m.begun[event.GetEventId()] = begun.GetSignalName()
	} else if arrived := event.GetExternalWorkflowExecutionSignaledEventAttributes(); arrived != nil {
		m.passed[m.begun[arrived.GetInitiatedEventId()]]++
	}
}

// mostUnsent keeps the result small.
const mostUnsent = 64

func (m *misdirected) unsent(latest misdirected) (unsent []string) {
	for _, signal := range slices.Concat(m.taken, latest.taken[min(len(m.taken), len(latest.taken)):]) {
		if m.passed[signal.name]--; m.passed[signal.name] < 0 && len(unsent) < mostUnsent {
			unsent = append(unsent, signal.name+" "+limits.Clip(signal.payload, limits.KiB))
		}
	}
	return unsent
}
