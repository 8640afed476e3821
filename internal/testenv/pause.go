package testenv

import (
	"encoding/json"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/signals"
)

// longestPause is above any pause between two attempts at a model call.
const longestPause = 5 * time.Minute

// pausesToRetry reports whether a new timer is a turn's pause before it calls
// the model again, which passes without a Skip. A turn has one kind of timer for
// pauses and deadlines alike, but it journals a notice just before it pauses.
func (r *run) pausesToRetry(d time.Duration) bool {
	if r.workflowType != signals.TurnWorkflow || d > longestPause {
		return false
	}
	for _, event := range slices.Backward(r.events) {
		switch event.GetEventType() {
		case enumspb.EVENT_TYPE_TIMER_STARTED, enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED, enumspb.EVENT_TYPE_ACTIVITY_TASK_FAILED:
			return false
		case enumspb.EVENT_TYPE_MARKER_RECORDED:
			var batch journal.Batch
			data := event.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads()[0].GetData()
			if json.Unmarshal(data, &batch) == nil && slices.ContainsFunc(batch.Items, isModelNotice) {
				return true
			}
		}
	}
	return false
}

func isModelNotice(item journal.Item) bool {
	return item.Notice != nil && item.Notice.Source == "model"
}
