package workflows

import (
	"encoding/json"
	"fmt"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/store/history"
)

// A payload that this worker cannot decode, as when it lacks a key, is no fault
// of the session's. A panic fails only the workflow task, which Temporal offers
// again until a worker can read it. The SDK by itself would drop such a signal.

func mustDecode(err error) {
	if err != nil {
		panic(fmt.Sprintf("this worker cannot decode a payload; nothing is lost, and the workflow waits for one that can: %v", err))
	}
}

// result returns what a future gave, or why its work failed.
func result[T any](l *loop, future workflow.Future) (value T, err error) {
	if err := future.Get(l.ctx, nil); err != nil {
		return value, err
	}
	mustDecode(future.Get(l.ctx, &value))
	format.Trim(l.tuning.Format, &value)
	return value, nil
}

// receive returns the JSON of the next signal of a channel that has one.
func receive(channel workflow.ReceiveChannel) []byte {
	var raw converter.RawValue
	if left := channel.Len() - 1; !channel.ReceiveAsync(&raw) || channel.Len() != left {
		mustDecode(fmt.Errorf("the data converter refused a signal %q", channel.Name()))
	}
	return plain(raw)
}

// plain returns the JSON of a payload, which is empty if there is none.
func plain(raw converter.RawValue) []byte {
	mustDecode(history.Locked(raw.Payload()))
	return raw.Payload().GetData()
}

// argument decodes a workflow's argument. Left to the SDK, one that this worker cannot decrypt would fail the workflow.
func argument[T any](raw converter.RawValue) (value T, err error) {
	if data := plain(raw); len(data) > 0 {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// drain takes the runtime's own signals. One that is malformed is not the runtime's.
func drain[T any](l *loop, channel workflow.ReceiveChannel, take func(T)) {
	for channel.Len() > 0 {
		var value T
		if json.Unmarshal(receive(channel), &value) == nil {
			format.Trim(l.tuning.Format, &value)
			take(value)
		}
	}
}
