package journal

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

// A View is the fold of one chapter. It is all of a turn's durable state, and
// the one source of its records, in workflows and in readers alike.
type View struct {
	// At is the position of the last item applied.
	At      Position `json:"at"`
	Started bool     `json:"started,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Taken is the number of the last delivery that took effect.
	Taken int `json:"taken,omitempty"`
	// Unread counts the inputs that no model call has been given.
	Unread int `json:"unread,omitempty"`

	Steps int `json:"steps,omitempty"`
	// Thinking: a model call has begun and not ended. Speaking: its reply was announced.
	Thinking bool `json:"thinking,omitempty"`
	Speaking bool `json:"speaking,omitempty"`
	// Text is the latest reply that had any.
	Text  Body[Said]   `json:"text,omitzero"`
	Usage agents.Usage `json:"usage,omitzero"`
	// UsedTools and LastStep describe the latest reply.
	UsedTools bool `json:"used_tools,omitempty"`
	LastStep  bool `json:"last_step,omitempty"`
	// Truncations counts the latest replies in a row that hit the output cap.
	Truncations int             `json:"truncations,omitempty"`
	Failure     *agents.Failure `json:"failure,omitempty"`

	// Open holds the calls that have no result yet.
	Open    []OpenCall `json:"open,omitempty"`
	AskedAt time.Time  `json:"asked_at,omitzero"`

	// Made lists every call of the turn, unless Forgot is set.
	Made   []MadeCall `json:"made,omitempty"`
	Forgot bool       `json:"forgot,omitempty"`
}

// Stage is how far an open call has come.
type Stage string

// The stages.
const (
	Proposed Stage = ""
	Asking   Stage = "asking"
	Settled  Stage = "settled"
	Running  Stage = "running"
)

// An OpenCall is a call without a result.
type OpenCall struct {
	Call
	Stage Stage `json:"stage,omitempty"`
}

// A MadeCall is what a completed record says of a call.
type MadeCall struct {
	Tool      string                `json:"tool"`
	Arguments Body[json.RawMessage] `json:"arguments"`
}

// Apply folds in the next item. The first item of another chapter starts afresh.
func (v *View) Apply(item *Item) {
	if item.Turn != v.At.Turn {
		*v = View{}
	}
	v.At = item.Position
	v.Taken = max(v.Taken, item.Delivery)
	switch {
	case item.Input != nil:
		v.Started = true
		v.Unread++
	case item.Entry != nil:
		v.Unread++
	case item.Step:
		v.Steps++
		v.Thinking, v.Unread = true, 0
	case item.Speaking:
		v.Speaking = true
	case item.Reply != nil:
		v.applyReply(item.Reply)
	case item.Ask != nil:
		v.AskedAt = item.Ask.At
		for i := range v.Open {
			if !v.Open[i].Question.IsZero() {
				v.Open[i].Stage = Asking
			}
		}
	case item.Resolve != nil:
		v.setStage(item.Resolve.Call, Settled)
	case item.Run != "":
		v.setStage(item.Run, Running)
	case item.Result != nil:
		v.Open = slices.DeleteFunc(v.Open, func(c OpenCall) bool { return c.ID == item.Result.Call })
		if v.Failure == nil {
			v.Failure = item.Result.Failure
		}
	case item.End != nil:
		v.Outcome = item.End
	}
}

func (v *View) applyReply(reply *Reply) {
	v.Thinking, v.Speaking = false, false
	v.UsedTools, v.LastStep = len(reply.Calls) > 0, reply.Last
	v.Usage = v.Usage.Add(reply.Usage)
	v.Failure = reply.Failure
	if reply.HasText {
		v.Text = reply.Said
	}
	if reply.Truncated {
		v.Truncations++
	} else {
		v.Truncations = 0
	}
	for _, call := range reply.Calls {
		v.Open = append(v.Open, OpenCall{Call: call})
		if !v.Forgot {
			v.Made = append(v.Made, MadeCall{Tool: call.Tool, Arguments: call.Arguments})
		}
	}
}

func (v *View) setStage(callID string, stage Stage) {
	if call := v.Call(callID); call != nil {
		call.Stage = stage
	}
}

// Call returns the open call with an id, or nil.
func (v *View) Call(id string) *OpenCall {
	if i := slices.IndexFunc(v.Open, func(c OpenCall) bool { return c.ID == id }); i >= 0 {
		return &v.Open[i]
	}
	return nil
}

// In returns a copy of the open calls that are at a stage.
func (v *View) In(stage Stage) []Call {
	var calls []Call
	for _, c := range v.Open {
		if c.Stage == stage {
			calls = append(calls, c.Call)
		}
	}
	return calls
}

// Deadline returns when the callback of a call expires; zero means never.
func (v *View) Deadline(call Call) time.Time {
	if call.Patience == 0 {
		return time.Time{}
	}
	return v.AskedAt.Add(call.Patience)
}

// Active reports whether the turn has begun and not ended.
func (v *View) Active() bool { return v.Started && v.Outcome == nil }

// Blocked reports whether any callback is open.
func (v *View) Blocked() bool {
	return slices.ContainsFunc(v.Open, func(c OpenCall) bool { return c.Stage == Asking })
}

// Bound forgets the list of calls once it is large, as a workflow's state must not grow with its turn.
func (v *View) Bound() {
	if Size(v.Made) > limits.InlineBytes {
		v.Made, v.Forgot = nil, true
	}
}

// Clone returns a view that shares no mutable memory with v.
func (v *View) Clone() View {
	clone := *v
	clone.Open, clone.Made = slices.Clone(v.Open), slices.Clone(v.Made)
	return clone
}
