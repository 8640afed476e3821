package agentstest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// A ReplayedTurn compares a recorded turn with its replay.
type ReplayedTurn struct {
	TurnID string `json:"turn_id"`
	// Skipped says that the recorded turn did not complete, so that there is nothing to compare with.
	Skipped bool `json:"skipped,omitempty"`
	// CallsDiffer says that a call was added, left out, moved to another reply's place or refused anew. The calls of one reply have no order.
	CallsDiffer bool `json:"calls_differ"`
	// OutputDiffers compares a structured output by its values, and a text by its bytes.
	OutputDiffers bool `json:"output_differs"`
	// Unrecorded are the calls that had no recorded result, and ended the replay.
	Unrecorded []agents.ToolCall `json:"unrecorded,omitempty"`
	Recorded   Take              `json:"recorded,omitzero"`
	Replayed   Take              `json:"replayed,omitzero"`
}

// A Take is what an agent made of a turn.
type Take struct {
	// Calls have an Outcome only if they were not run. In a replay, that means refused.
	Calls []agents.ToolCall `json:"calls"`
	// Output is the final answer as JSON. Without one, Ending says why.
	Output json.RawMessage `json:"output,omitempty"`
	Ending string          `json:"ending,omitempty"`
	Usage  agents.Usage    `json:"usage"`
	// Cost is with subagents for a recorded turn, and without for a replay, which runs none.
	Cost agents.Cost `json:"cost"`
}

func (r *ReplayedTurn) compare(recorded *recordedTurn, replayed []*recordedTurn, unrecorded []agents.ToolCall) {
	r.Recorded, r.Replayed, r.Unrecorded = takeOf(recorded), takeOf(replayed...), unrecorded
	r.OutputDiffers = r.Recorded.Ending != r.Replayed.Ending || !bytes.Equal(canonical(r.Recorded.Output), canonical(r.Replayed.Output))
	r.CallsDiffer = len(unrecorded) > 0 || !slices.EqualFunc(r.Recorded.Calls, r.Replayed.Calls, func(was, is agents.ToolCall) bool {
		// A call that a person denied is played back with that result.
		return keyOf(was) == keyOf(is) && (is.Outcome == "" || was.Outcome != "")
	})
}

func takeOf(turns ...*recordedTurn) (take Take) {
	take.Calls, take.Cost = []agents.ToolCall{}, agents.Cost{Amount: "0", Currency: "USD"}
	for _, turn := range turns {
		for _, call := range slices.SortedStableFunc(slices.Values(turn.calls), func(a, b recordedCall) int {
			return cmp.Or(a.step-b.step, cmp.Compare(keyOf(a.ToolCall), keyOf(b.ToolCall)))
		}) {
			if take.Calls = append(take.Calls, agents.ToolCall{Name: call.Name, Arguments: call.Arguments}); call.Outcome == agents.OutcomeNotRun {
				take.Calls[len(take.Calls)-1].Outcome = call.Outcome
			}
		}
		for _, record := range turn.ends {
			take.Usage, take.Cost, take.Output = take.Usage.Add(record.Info().Usage), take.Cost.Add(record.Info().Cost), nil
			switch r := record.(type) {
			case *agents.Completed:
				if take.Output, take.Ending = r.Output, string(r.StopReason); r.InvalidOutput != nil {
					take.Ending = "invalid_output"
				}
			case *agents.Failed:
				take.Ending = r.Error.Message
			}
		}
	}
	return take
}

func keyOf(call agents.ToolCall) string { return call.Name + " " + string(canonical(call.Arguments)) }

// canonical spells equal values alike: keys are sorted, and 5.0 is 5, with no number rounded.
func canonical(text json.RawMessage) []byte {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	sorted, _ := json.Marshal(plainNumbers(value)) // it was decoded from JSON
	return sorted
}

func plainNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if strings.Contains(string(v), ".") && !strings.ContainsAny(string(v), "eE") {
			return json.Number(strings.TrimSuffix(strings.TrimRight(string(v), "0"), "."))
		}
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	}
	return value
}
